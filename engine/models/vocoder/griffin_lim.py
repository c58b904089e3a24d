"""The vocoder that needs no training: fast Griffin-Lim, held to the mel bands and not to a guessed spectrum."""

import functools

import torch
from torch import Tensor

from engine.audio.analysis.levelled_mel import SETTINGS, magnitudes
from engine.audio.analysis.mel import mel_filters, spectrum

_NUM_ITERATIONS = 40
_MOMENTUM = 0.95


@functools.cache
def _filters() -> tuple[Tensor, Tensor]:
    """Return the filters [bins, mels], and what spreads a value for each band back over its bins [mels, bins]."""
    filters = mel_filters(SETTINGS.fft_size, SETTINGS.num_mels)
    return filters, (filters / filters.sum(dim=1, keepdim=True).clamp(min=1e-9)).T


def rough_spectrum(mels: Tensor) -> Tensor:
    """Return magnitudes [..., frames, bins] that have nearly these mels [..., frames, mels]."""
    filters, spread = (matrix.to(mels.device) for matrix in _filters())
    wanted = magnitudes(mels)
    found = wanted / filters.sum(dim=0) @ spread
    for _ in range(3):
        found = found * (wanted / (found @ filters).clamp(min=1e-9) @ spread)
    return found


def waveform(frames: Tensor) -> Tensor:
    """Invert a spectrum: complex [..., frames, bins] -> [..., hop * (frames - 1)]."""
    window = torch.hann_window(SETTINGS.fft_size, device=frames.device)
    return torch.istft(frames.mT, SETTINGS.fft_size, SETTINGS.hop, window=window)


def griffin_lim(mels: Tensor, generator: torch.Generator) -> Tensor:
    """Return a waveform that has these mels.

    Within a band the spectrum is left free, so it can settle into the harmonics that a consistent signal has.
    """
    filters, spread = _filters()
    wanted = magnitudes(mels)
    start = rough_spectrum(mels)
    frames = torch.polar(start, 2 * torch.pi * torch.rand(start.shape, generator=generator))
    previous = frames
    for _ in range(_NUM_ITERATIONS):
        consistent = spectrum(waveform(frames), SETTINGS.fft_size, SETTINGS.hop)
        ahead = consistent + _MOMENTUM * (consistent - previous)
        previous = consistent
        size = (ahead.abs() * start).sqrt()
        frames = ahead.sgn() * size * (wanted / (size @ filters).clamp(min=1e-9) @ spread)
    return waveform(frames)
