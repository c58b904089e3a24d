"""The vocoders of the flow model, which turn levelled log-mels [frames, mels] into samples.

Fast Griffin-Lim needs no training. The neural vocoder is Swara's own, like Vocos: ConvNeXt blocks at the frame rate,
and an iSTFT head. Vocos itself is pretrained. A checkpoint carries the weights of the one that it uses.
"""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis import mel
from engine.audio.analysis.mel import OWN_BANDS, SETTINGS, VOCOS_BANDS, MelBands
from engine.layers import ConvStack, TimeConv, constant, zeroed
from engine.models.vocos import VOCOS_PREFIX, Vocos
from engine.runtime.device import full_precision

_NUM_ITERATIONS = 40
_MOMENTUM = 0.95


def _filters(device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the mel filters [bins, mels], and what spreads each band's value back over its bins [mels, bins]."""
    filters = constant(device, mel.mel_filters, SETTINGS.fft_size, SETTINGS.num_mels)
    return filters, (filters / filters.sum(dim=1, keepdim=True).clamp(min=1e-9)).T


def rough_spectrum(mels: Tensor) -> Tensor:
    """Return magnitudes [..., frames, bins] that have nearly these mels [..., frames, mels]."""
    filters, spread = _filters(mels.device)
    wanted = mel.magnitudes(mels)
    found = wanted / filters.sum(dim=0) @ spread
    for _ in range(3):
        found = found * (wanted / (found @ filters).clamp(min=1e-9) @ spread)
    return found


def waveform(frames: Tensor) -> Tensor:
    """Take the inverse STFT: complex [..., frames, bins] -> [..., hop * (frames - 1)]."""
    window = torch.hann_window(SETTINGS.fft_size, device=frames.device)
    if frames.is_cpu:
        return torch.istft(frames.mT, SETTINGS.fft_size, SETTINGS.hop, window=window)
    windowed = torch.fft.irfft(frames) * window  # `torch.istft` waits for the device, to check its window.
    return overlap_add(windowed) / overlap_add(window.square().expand(windowed.shape[-2:]))


def overlap_add(frames: Tensor) -> Tensor:
    """Add up centred frames that lie a hop apart: [..., frames, FFT size] -> [..., hop * (frames - 1)]."""
    hops = frames.unflatten(-1, (-1, SETTINGS.hop)).unbind(dim=-2)
    total = torch.stack([functional.pad(x, (0, 0, index, len(hops) - 1 - index)) for index, x in enumerate(hops)]).sum(
        0
    )
    return total.flatten(-2)[..., SETTINGS.fft_size // 2 : -SETTINGS.fft_size // 2]


def griffin_lim(mels: Tensor, generator: torch.Generator) -> Tensor:
    """Return a waveform that has these mels.

    Within a band the spectrum is left free, so it can settle into the harmonics that a consistent signal has.
    """
    filters, spread = _filters(mels.device)
    wanted = mel.magnitudes(mels)
    start = rough_spectrum(mels)
    frames = torch.polar(start, 2 * torch.pi * torch.rand(start.shape, generator=generator))
    previous = frames
    for _ in range(_NUM_ITERATIONS):
        consistent = mel.spectrum(waveform(frames), SETTINGS.fft_size, SETTINGS.hop)
        ahead = consistent + _MOMENTUM * (consistent - previous)
        previous = consistent
        size = (ahead.abs() * start).sqrt()
        frames = ahead.sgn() * size * (wanted / (size @ filters).clamp(min=1e-9) @ spread)
    return waveform(frames)


_NUM_BINS = SETTINGS.fft_size // 2 + 1


class NeuralVocoder(nn.Module):
    """Predicts each STFT bin's phase, and a gain on the magnitude that the mels imply."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.input_proj = TimeConv(SETTINGS.num_mels, width, 5)
        self.body = ConvStack(width, depth, kernel_size=7, expansion=3)
        self.gain = zeroed(nn.Linear(width, _NUM_BINS))
        self.phase = nn.Linear(width, _NUM_BINS)
        # With the same phase in every bin, a frame's energy would lie at its ends, where the window removes it.
        self.phase.bias.data = 2 * torch.pi * torch.rand(_NUM_BINS)

    def forward(self, mels: Tensor) -> Tensor:
        """Turn mels [batch, frames, mels] into [batch, hop * (frames - 1)], correcting the magnitudes they imply."""
        everywhere = mels.new_ones(mels.shape[:2])
        x = self.body(self.input_proj(mels, everywhere), everywhere)
        with full_precision(mels.device):
            size = rough_spectrum(mels) * self.gain(x.float()).clamp(max=4).exp()
            return waveform(torch.polar(size + 1e-7, self.phase(x.float())))


Vocode = Callable[[Tensor, torch.Generator], Tensor]
"""Levelled mels [frames, mels] -> samples on the CPU."""

PREFIX = "vocoder."
DISTANCES = "vocoder_distances"  # From the held-out recordings: the neural vocoder's, then Griffin-Lim's.


def with_prefix(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Return the tensors whose names begin with `prefix`, without it."""
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def neural_is_better(tensors: Mapping[str, Tensor]) -> bool:
    return DISTANCES in tensors and bool(tensors[DISTANCES][0] < tensors[DISTANCES][1])


def bands_of(about: Mapping[str, Any]) -> MelBands:
    """Return the mel bands of a flow checkpoint, which are those of its vocoder."""
    return VOCOS_BANDS if about.get("vocos") else OWN_BANDS


def load_neural(about: Mapping[str, Any], tensors: Mapping[str, Tensor], device: torch.device) -> Vocode:
    return _as_vocode(NeuralVocoder(**about["vocoder"]), with_prefix(tensors, PREFIX), device)


def _as_vocode(network: nn.Module, weights: Mapping[str, Tensor], device: torch.device) -> Vocode:
    network.load_state_dict(weights)
    network.requires_grad_(False).eval().to(device)
    return lambda mels, _: network(mels[None].to(device))[0].cpu()


def load_vocoder(about: Mapping[str, Any], tensors: Mapping[str, Tensor], device: torch.device) -> Vocode:
    """Return the checkpoint's Vocos, or else its neural vocoder if that beat Griffin-Lim, or else Griffin-Lim."""
    if about.get("vocos"):
        vocode = _as_vocode(Vocos(**about["vocos"]), with_prefix(tensors, VOCOS_PREFIX), device)
        return lambda mels, generator: vocode((mel.magnitudes(mels.cpu()) * mel.vocos_areas()).log(), generator)
    if neural_is_better(tensors):
        return load_neural(about, tensors, device)
    return lambda mels, generator: griffin_lim(mels.cpu(), generator)
