"""Mel spectrograms."""

import functools
from dataclasses import dataclass

import torch
import torchaudio
from torch import Tensor

from engine.audio.spec import SAMPLE_RATE


@dataclass(frozen=True)
class MelSettings:
    """Magnitudes (not powers) on Slaney's scale, with centred frames."""

    num_mels: int = 80
    fft_size: int = 1024
    hop: int = 256
    floor: float = 1e-5


@functools.cache
def mel_filters(fft_size: int, num_mels: int) -> Tensor:
    """Return the mel filter bank: [bins, mels]."""
    return torchaudio.functional.melscale_fbanks(
        fft_size // 2 + 1, 0.0, SAMPLE_RATE / 2, num_mels, SAMPLE_RATE, norm="slaney", mel_scale="slaney"
    )


def spectrum(samples: Tensor, fft_size: int, hop: int, window_size: int | None = None) -> Tensor:
    """Return the short-time Fourier transform: [samples] -> complex [samples // hop + 1, bins]."""
    window = torch.hann_window(window_size or fft_size, device=samples.device)
    return torch.stft(samples, fft_size, hop, len(window), window, pad_mode="constant", return_complex=True).mT


def log_mel(samples: Tensor, settings: MelSettings) -> Tensor:
    """Return the natural log of the mel magnitudes: [samples] -> [frames, mels]."""
    filters = mel_filters(settings.fft_size, settings.num_mels).to(samples.device)
    magnitudes = spectrum(samples, settings.fft_size, settings.hop).abs()
    return (magnitudes @ filters).clamp(min=settings.floor).log()
