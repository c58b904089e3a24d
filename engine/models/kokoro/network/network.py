"""Kokoro-82M, a StyleTTS 2 model: its prosody predictor, and all its parts joined into one module.

    tokens -> PL-BERT (albert) -> prosody predictor -> durations, F0 and energy
    tokens -> text encoder (phoneme_encoder) -> with those, the trunk -> iSTFTNet generator -> waveform

The names of the modules' attributes are stored, in the cached weights and in every adapted voice.
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.models.kokoro.network import layers
from engine.models.kokoro.network.decoder import Generator, Prosody, Trunk
from engine.models.kokoro.network.encoders import HIDDEN_SIZE, PLBert, TextEncoder
from engine.models.kokoro.network.layers import STYLE_SIZE, pad_batch, regulate_length, upsampled_mask

_MAX_TOKEN_FRAMES = 50


def _with_style(x: Tensor, style: Tensor) -> Tensor:
    return torch.cat([x, style[:, None].expand(-1, x.shape[1], -1)], dim=2)


class ContourHead(nn.Module):
    """Predicts F0 or energy: [batch, frames, 512] -> [batch, 2 * frames]."""

    def __init__(self) -> None:
        super().__init__()
        half = HIDDEN_SIZE // 2
        sizes = [(HIDDEN_SIZE, HIDDEN_SIZE, False), (HIDDEN_SIZE, half, True), (half, half, False)]
        self.blocks = nn.ModuleList(layers.AdaINResBlock(*size) for size in sizes)
        self.output = layers.Conv(half, 1, 1)

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        first, upsampling, last = self.blocks
        x = upsampling(first(x, style, mask), style, mask)
        return self.output(last(x, style, upsampled_mask(mask, 2))).squeeze(2)


class ProsodyPredictor(nn.Module):
    """Predicts each phoneme's duration, and then each frame's F0 and energy. Its `style` is [batch, 128]."""

    def __init__(self, depth: int = 3) -> None:
        super().__init__()
        styled_size = HIDDEN_SIZE + STYLE_SIZE
        self.context_lstms = nn.ModuleList(layers.BiLSTM(styled_size, HIDDEN_SIZE) for _ in range(depth))
        self.context_styles = nn.ModuleList(nn.Linear(STYLE_SIZE, 2 * HIDDEN_SIZE) for _ in range(depth))
        self.duration_lstm = layers.BiLSTM(styled_size, HIDDEN_SIZE)
        self.duration_output = nn.Linear(HIDDEN_SIZE, _MAX_TOKEN_FRAMES)
        self.contour_lstm = layers.BiLSTM(styled_size, HIDDEN_SIZE)
        self.pitch = ContourHead()
        self.energy = ContourHead()

    def context(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        """Run the duration encoder, BiLSTMs with AdaLN, on PL-BERT's output: [batch, tokens, 512] -> [..., 640]."""
        for lstm, fc in zip(self.context_lstms, self.context_styles, strict=True):
            scale, shift = fc(style)[:, None].chunk(2, dim=2)
            x = torch.addcmul(
                shift, functional.layer_norm(lstm(_with_style(x, style), mask), (HIDDEN_SIZE,)), 1 + scale
            )
        return _with_style(x, style)

    def durations(self, context: Tensor, mask: Tensor | None) -> Tensor:
        """Return each token's length in frames (40 a second), not yet rounded: [batch, tokens]."""
        return self.duration_output(self.duration_lstm(context, mask)).sigmoid().sum(dim=2)

    def contours(self, context: Tensor, durations: Sequence[Tensor], style: Tensor) -> tuple[Tensor, Tensor]:
        """Return F0 in Hz and log energy, 80 values a second: [batch, 2 * frames]. `durations` are on the CPU."""
        x, mask = regulate_length(context, durations)
        x = self.contour_lstm(x, mask)
        return self.pitch(x, style, mask), self.energy(x, style, mask)


class _Cached(nn.Module):
    """An encoder that runs once for each batch of tokens."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.outputs: dict[str, Tensor] = {}

    def forward(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        key = str(tokens.tolist())
        if key not in self.outputs:
            self.outputs[key] = self.encoder(tokens, mask)
        return self.outputs[key]


class KokoroNetwork(nn.Module):
    """Its methods take tokens on the CPU, and styles [batch, 256]: the decoder's 128, then prosody's."""

    def __init__(self) -> None:
        super().__init__()
        self.albert = PLBert()
        self.prosody = ProsodyPredictor()
        self.phoneme_encoder = TextEncoder()
        self.trunk = Trunk()
        self.generator = Generator()
        # The kernel's 8-bit products add less to the waveform than another seed does. In prosody they change durations.
        for part in (self.trunk, self.generator.ups, self.generator.noise_res, self.generator.resblocks):
            for layer in part.modules():
                if isinstance(layer, layers.Conv | layers.Upsample):
                    layer.bits = 8

    @property
    def device(self) -> torch.device:
        return self.prosody.duration_output.weight.device

    def with_cached_encoders(self) -> "KokoroNetwork":
        """Return this network with encoders that keep all their outputs, for reading one text in several ways."""
        twin = copy.copy(self)
        twin._modules = dict(self.named_children())
        for name in ("albert", "phoneme_encoder"):
            twin.add_module(name, _Cached(getattr(self, name)))
        return twin

    def predict_durations(self, utterances: Sequence[Tensor], styles: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the predictor's context [batch, tokens, 640], and each row's unrounded durations on the CPU."""
        tokens, mask = pad_batch(utterances, self.device)
        context = self.prosody.context(self.albert(tokens, mask), styles[:, STYLE_SIZE:], mask)
        durations = self.prosody.durations(context, mask).cpu()
        return context, [row[: len(own)] for row, own in zip(durations, utterances, strict=True)]

    def predict_contours(self, context: Tensor, durations: Sequence[Tensor], styles: Tensor) -> list[Prosody]:
        """Return each row's prosody, given its whole durations."""
        contours = torch.stack(self.prosody.contours(context, durations, styles[:, STYLE_SIZE:]), dim=1).cpu()
        return [Prosody(own, *row[:, : 2 * int(own.sum())]) for row, own in zip(contours, durations, strict=True)]

    def decoder_features(self, utterances: Sequence[Tensor], prosodies: Sequence[Prosody], styles: Tensor) -> Tensor:
        """Return the trunk's output, which the generator takes: [batch, 2 * frames, 512]."""
        return self.trunk(self.phoneme_encoder(*pad_batch(utterances, self.device)), prosodies, styles[:, :STYLE_SIZE])
