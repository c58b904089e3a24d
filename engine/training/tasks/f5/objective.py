"""F5-TTS's training batches and its loss: conditional flow matching over a masked span of each clip (infilling)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from engine.audio.analysis.mel import SETTINGS, vocos_areas
from engine.corpus.loading.batches import Batch, batch_to_device
from engine.models.attention import Packing
from engine.models.f5.lora import LoraLinear
from engine.models.f5.network import FILLER, F5Network
from engine.models.f5.prompt import LEVEL_RMS
from engine.models.f5.sizes import HEAD_SIZE
from engine.training.task import Objective

# As in F5-TTS's recipe, but drawn for each item and not for each batch.
_MIN_SPAN = 0.7  # Of a clip.
_AUDIO_DROPOUT = 0.3
_CFG_DROPOUT = 0.2  # Of both the audio and the text.
# The squared norm of a frame's spectrum over its samples' mean square: half the FFT, times a Hann window's energy.
_PARSEVAL = SETTINGS.fft_size / 2 * 3 * SETTINGS.fft_size / 8


class F5Batch(NamedTuple):
    mels: Tensor  # [batch, frames, mels]
    tokens: Tensor  # [batch, frames], with filler after the text
    mask: Tensor  # [batch, frames]
    span: Tensor  # [batch, frames], true where the model is to fill in
    noise: Tensor
    time: Tensor  # [batch]
    has_audio: Tensor  # [batch]
    has_text: Tensor
    packing: Packing


def f5_batch(batch: Batch, tokens: Sequence[Tensor]) -> F5Batch:
    """Bring each clip to the level of a prompt, and draw its span, its noise and what it loses for guidance."""
    items = []
    for index, (clip_tokens, seed) in enumerate(zip(tokens, batch.seeds, strict=True)):
        mels = _prompt_mels(batch.features["mel"].item(index), batch.features["energy"].item(index))
        generator = torch.Generator().manual_seed(seed)
        share, place, time, audio_chance, text_chance = torch.rand(5, generator=generator)
        frames = torch.arange(len(mels))
        span_frames = int((_MIN_SPAN + (1 - _MIN_SPAN) * share) * len(mels))
        start = int(place * (len(mels) - span_frames))
        span = (frames >= start) & (frames < start + span_frames)
        has_text = text_chance >= _CFG_DROPOUT
        filled = functional.pad(clip_tokens, (0, len(mels) - len(clip_tokens)), value=FILLER)
        noise = torch.randn(mels.shape, generator=generator)
        has_audio = has_text & (audio_chance >= _AUDIO_DROPOUT)
        items.append((mels, filled, frames >= 0, span, noise, time, has_audio, has_text))
    columns = list(zip(*items, strict=True))
    mels, filled, mask, span, noise = (pad_sequence(list(column), batch_first=True) for column in columns[:5])
    time, has_audio, has_text = (torch.stack(column) for column in columns[5:])
    return F5Batch(mels, filled, mask, span, noise, time, has_audio, has_text, Packing.of(mask))


def _prompt_mels(cached: Tensor, energy: Tensor) -> Tensor:
    """Turn a clip's cached mels [frames, mels] into those that a prompt of it would have."""
    rms = ((2 * energy).exp().mean() / _PARSEVAL).sqrt()
    gain = (LEVEL_RMS / rms).clamp(min=1)
    return (cached.exp() * vocos_areas() * gain).clamp(min=SETTINGS.floor).log()


class F5Objective(Objective):
    """The squared error of the velocity, in each item's span."""

    def __init__(self, network: F5Network) -> None:
        super().__init__()
        self.network = network
        self.flash_attention = False

    def sizes(self, batch: F5Batch) -> dict[str, float]:
        return {"flow": float(batch.span.count_nonzero())}

    def flops(self, batch: F5Batch) -> float:
        """Count 6 for each of the blocks' weights and each frame, or 4 if it is frozen, and the attention's."""
        sizes = self.network.sizes
        block = self.network.blocks[0]
        layers = [layer for name, layer in block.named_children() if name != "adaln_proj"]
        weights = sum(layer.weight.numel() for layer in layers if isinstance(layer, nn.Linear | LoraLinear))
        per_weight = 4 if isinstance(block.qkv, LoraLinear) else 6
        lengths = batch.mask.sum(dim=1).double()
        attention = 12 * sizes.num_heads * HEAD_SIZE * lengths.square().sum()
        return float(sizes.depth * (per_weight * weights * lengths.sum() + attention))

    def forward(self, batch: F5Batch, step: int) -> dict[str, Tensor]:
        network = self.network
        batch = batch_to_device(batch, network.text_encoder.embedding.weight.device)
        noisy = torch.lerp(batch.noise, batch.mels, batch.time[:, None, None])
        known = batch.mels * (~batch.span & batch.has_audio[:, None])[..., None]
        text = network.encode_text(batch.tokens, batch.mask, batch.has_text)
        velocity = network(noisy, known, text, batch.mask, batch.time, batch.packing if self.flash_attention else None)
        return {"flow": ((velocity - (batch.mels - batch.noise)).square().mean(dim=2) * batch.span).sum()}
