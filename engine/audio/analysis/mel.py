"""The STFT and log-mel spectrograms.

The flow model and the vocoders share "levelled" mels: log-mels at one loudness, with about zero mean and unit variance.
A flow model is trained on one of two mel filter banks: Swara's own, or that of the Vocos vocoder.
"""

import functools
from collections.abc import Callable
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


SETTINGS = MelSettings()
# In nats, against the level of speech.
_FLOOR = -9.0
_MEAN = -5.5
_STD = 2.2
SILENCE = (_FLOOR - _MEAN) / _STD
_VOCOS_MELS = 100
_VOCOS_FLOOR = 1e-7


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
    return mel_of_magnitudes(spectrum(samples, settings.fft_size, settings.hop).abs(), settings)


def mel_of_magnitudes(magnitudes: Tensor, settings: MelSettings) -> Tensor:
    """Return the log-mels of STFT magnitudes: [frames, bins] -> [frames, mels]."""
    filters = mel_filters(settings.fft_size, settings.num_mels).to(magnitudes.device)
    return (magnitudes @ filters).clamp(min=settings.floor).log()


def mel_level(log_mels: Tensor) -> Tensor:
    """Return the log magnitude of the louder half of the frames. 0 is about -23 dBFS."""
    frames = 0.5 * (2 * log_mels).logsumexp(dim=1)
    return frames[frames >= frames.median()].mean()


def levelled(log_mels: Tensor) -> Tensor:
    """Remove the level of log mels, and standardise them: [frames, mels] -> [frames, mels]."""
    return ((log_mels - mel_level(log_mels)).clamp(min=_FLOOR) - _MEAN) / _STD


def levelled_mel(samples: Tensor) -> Tensor:
    """Return the levelled mels of audio: [samples] -> [frames, mels]."""
    return levelled(log_mel(samples, SETTINGS))


def magnitudes(mels: Tensor) -> Tensor:
    """Turn levelled mels back into mel magnitudes. What was clamped at the floor becomes nearly silent."""
    log_mels = (mels * _STD + _MEAN).clamp(max=4)
    return (log_mels.exp() - 0.9 * torch.e**_FLOOR).clamp(min=SETTINGS.floor)


@dataclass(frozen=True)
class MelBands:
    """A mel filter bank for `SETTINGS`. Each filter has unit area, so one scale of levels suits every bank."""

    num_mels: int
    filters: Callable[[], Tensor]  # -> [bins, mels]
    log_mel: Callable[[Tensor], Tensor]  # [samples] -> [frames, mels]


def vocos_log_mel(samples: Tensor) -> Tensor:
    """Return Vocos's log-mels, on the HTK scale with filters of unit height: [samples] -> [frames, 100]."""
    window = torch.hann_window(SETTINGS.fft_size, device=samples.device)
    pad_mode = "reflect" if len(samples) > SETTINGS.fft_size // 2 else "constant"
    frames = torch.stft(samples, SETTINGS.fft_size, SETTINGS.hop, window=window, pad_mode=pad_mode, return_complex=True)
    return (frames.mT.abs() @ _vocos_filters().to(samples.device)).clamp(min=_VOCOS_FLOOR).log()


@functools.cache
def vocos_areas() -> Tensor:
    """Return the area of each of Vocos's filters, in Hz: [100]."""
    return _vocos_filters().sum(dim=0) * SAMPLE_RATE / SETTINGS.fft_size


@functools.cache
def _vocos_filters() -> Tensor:
    num_bins = SETTINGS.fft_size // 2 + 1
    return torchaudio.functional.melscale_fbanks(num_bins, 0.0, SAMPLE_RATE / 2, _VOCOS_MELS, SAMPLE_RATE, None, "htk")


OWN_BANDS = MelBands(
    SETTINGS.num_mels,
    lambda: mel_filters(SETTINGS.fft_size, SETTINGS.num_mels),
    lambda samples: log_mel(samples, SETTINGS),
)
VOCOS_BANDS = MelBands(
    _VOCOS_MELS,
    lambda: _vocos_filters() / vocos_areas(),
    lambda samples: vocos_log_mel(samples) - vocos_areas().log().to(samples.device),
)
