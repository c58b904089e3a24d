"""The spectral envelope of speech: its shape in each frame, with most of the harmonic ripple taken out."""

import functools

import torch
import torchaudio
from torch import Tensor

from engine.audio.analysis.mel import spectrum
from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.network.decoder import CONTOUR_HOP

FFT_SIZE = 1024
NUM_BANDS = 80
LEVEL_DB = -25.0  # Envelopes are compared at this speech level.
_BIN_HZ = SAMPLE_RATE / FFT_SIZE
_POWER_FLOOR = 1e-6
_SPEECH_RANGE = 5.0  # Nats of amplitude, or 43 dB.
# With no smoothing the filter chases harmonics and sounds rough. A whole harmonic's width blurs the likeness away.
_SMOOTHING_HARMONICS = 0.85


@functools.cache
def _bands() -> Tensor:
    """Return the mel filters, each band summing to one: [bins, bands]."""
    filters = torchaudio.functional.melscale_fbanks(FFT_SIZE // 2 + 1, 0.0, SAMPLE_RATE / 2, NUM_BANDS, SAMPLE_RATE)
    return filters / filters.sum(dim=0)


def band_centres_hz() -> Tensor:
    return torch.arange(FFT_SIZE // 2 + 1) * _BIN_HZ @ _bands()


def frames_of(samples: Tensor) -> Tensor:
    """Return the short-time spectrum: [samples] -> complex [frames, bins]."""
    return spectrum(samples, FFT_SIZE, CONTOUR_HOP)


def samples_of(frames: Tensor, length: int) -> Tensor:
    """Invert `frames_of`."""
    return torch.istft(frames.T, FFT_SIZE, CONTOUR_HOP, window=torch.hann_window(FFT_SIZE), length=length)


def envelope(frames: Tensor, pitch_hz: Tensor) -> Tensor:
    """Smooth a spectrum [frames, bins] over the harmonics of its pitch, giving log amplitudes [frames, bands]."""
    half_width = (_SMOOTHING_HARMONICS / 2 * pitch_hz / _BIN_HZ).clamp(min=0.5)[:, None].double()
    below = torch.nn.functional.pad((frames.real.square() + frames.imag.square()).double().cumsum(dim=1), (1, 0))
    centres = torch.arange(frames.shape[1]) + 0.5
    power = (_read_at(below, centres + half_width) - _read_at(below, centres - half_width)) / (2 * half_width)
    return 0.5 * (power.float().clamp(min=0) @ _bands() + _POWER_FLOOR).log()


def speech_share(envelopes: Tensor) -> Tensor:
    """Return 1 for frames with speech, falling to 0 in pauses: [frames]."""
    level = 0.5 * (2 * envelopes).logsumexp(dim=1)
    return (level - level.quantile(0.95) + _SPEECH_RANGE + 1).clamp(0, 1)


def spread_over_bins(values: Tensor) -> Tensor:
    """Interpolate linearly between the bands' centres: [frames, bands] -> [frames, bins]."""
    return values @ _spreading()


@functools.cache
def _spreading() -> Tensor:
    """Return each band's share in each bin: [bands, bins]."""
    centres = band_centres_hz()
    frequencies = torch.arange(FFT_SIZE // 2 + 1) * _BIN_HZ
    upper = torch.searchsorted(centres, frequencies).clamp(1, NUM_BANDS - 1)
    share = ((frequencies - centres[upper - 1]) / (centres[upper] - centres[upper - 1])).clamp(0, 1)
    bands = torch.eye(NUM_BANDS)
    return torch.lerp(bands[:, upper - 1], bands[:, upper], share)


def _read_at(table: Tensor, positions: Tensor) -> Tensor:
    """Read each row of `table` at fractional positions."""
    positions = positions.clamp(0, table.shape[1] - 1)
    left = positions.long().clamp(max=table.shape[1] - 2)
    return torch.lerp(table.gather(1, left), table.gather(1, left + 1), positions - left)
