"""Spectral envelopes, and the analysis and resynthesis that the two timbre filters share.

An envelope is a log mel spectrum [frames, 80] that is smoothed over the harmonics of F0, at 80 frames a second.
"""

from dataclasses import dataclass

import torch
import torchaudio
from torch import Tensor

from engine.audio.analysis.measures import at_level
from engine.audio.analysis.mel import spectrum
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.layers import constant
from engine.models.kokoro.network.decoder import CONTOUR_HOP

_FFT_SIZE = 1024
_NUM_BINS = _FFT_SIZE // 2 + 1
NUM_BANDS = 80
_LEVEL_DB = -25.0  # Envelopes are compared at this speech level.
_BIN_HZ = SAMPLE_RATE / _FFT_SIZE
_POWER_FLOOR = 1e-6
_SPEECH_RANGE = 5.0  # Nats of amplitude, or 43 dB.
# With no smoothing the filter chases harmonics and sounds rough. A whole harmonic's width blurs the likeness away.
_SMOOTHING_HARMONICS = 0.85
_NUM_CEPSTRA = 20
_OFFSETS = (-2, 0, 2)  # Frames of context.
NUM_SOUND_FEATURES = len(_OFFSETS) * _NUM_CEPSTRA + 1


def _bands() -> Tensor:
    """Return the mel filters, each band summing to one: [bins, bands]."""
    filters = torchaudio.functional.melscale_fbanks(_NUM_BINS, 0.0, SAMPLE_RATE / 2, NUM_BANDS, SAMPLE_RATE)
    return filters / filters.sum(dim=0)


def band_centres_hz() -> Tensor:
    return torch.arange(_NUM_BINS) * _BIN_HZ @ _bands()


def dct_basis(envelopes: Tensor, num_cepstra: int | None = None) -> Tensor:
    """Return the orthonormal DCT that takes envelopes to their cepstra: [bands, cepstra]."""
    num_bands = envelopes.shape[1]
    return constant(envelopes.device, torchaudio.functional.create_dct, num_cepstra or num_bands, num_bands, "ortho")


def _envelope(frames: Tensor, pitch_hz: Tensor) -> Tensor:
    """Smooth a spectrum [frames, bins] over the harmonics of its pitch, giving log amplitudes [frames, bands]."""
    half_width = (_SMOOTHING_HARMONICS / 2 * pitch_hz / _BIN_HZ).clamp(min=0.5)[:, None].double()
    below = torch.nn.functional.pad((frames.real.square() + frames.imag.square()).double().cumsum(dim=1), (1, 0))
    centres = torch.arange(_NUM_BINS, device=frames.device) + 0.5
    power = (_interpolate(below, centres + half_width) - _interpolate(below, centres - half_width)) / (2 * half_width)
    return 0.5 * (power.float().clamp(min=0) @ constant(frames.device, _bands) + _POWER_FLOOR).log()


def speech_share(envelopes: Tensor) -> Tensor:
    """Return 1 for frames with speech, falling to 0 in pauses: [frames]."""
    level = 0.5 * (2 * envelopes).logsumexp(dim=1)
    return (level - level.quantile(0.95) + _SPEECH_RANGE + 1).clamp(0, 1)


def spread_over_bins(values: Tensor) -> Tensor:
    """Interpolate linearly between the bands' centres: [frames, bands] -> [frames, bins]."""
    return values @ constant(values.device, _band_to_bin_weights)


def _band_to_bin_weights() -> Tensor:
    """Return each band's share in each bin: [bands, bins]."""
    centres = band_centres_hz()
    frequencies = torch.arange(_NUM_BINS) * _BIN_HZ
    upper = torch.searchsorted(centres, frequencies).clamp(1, NUM_BANDS - 1)
    share = ((frequencies - centres[upper - 1]) / (centres[upper] - centres[upper - 1])).clamp(0, 1)
    bands = torch.eye(NUM_BANDS)
    return torch.lerp(bands[:, upper - 1], bands[:, upper], share)


def _interpolate(table: Tensor, positions: Tensor) -> Tensor:
    """Read each row of `table` at fractional positions."""
    positions = positions.clamp(0, table.shape[1] - 1)
    left = positions.long().clamp(max=table.shape[1] - 2)
    return torch.lerp(table.gather(1, left), table.gather(1, left + 1), positions - left)


@dataclass(frozen=True, eq=False)
class Analysis:
    """The STFT, F0 and spectral envelopes of speech, at the level that envelopes are compared at."""

    frames: Tensor  # complex [frames, bins]
    pitch_hz: Tensor  # [frames], filled in where unvoiced
    envelopes: Tensor  # [frames, bands]
    num_samples: int

    @classmethod
    def of(cls, samples: Samples, pitch_hz: Tensor, device: torch.device) -> "Analysis":
        return cls.of_levelled(torch.from_numpy(at_level(samples, _LEVEL_DB)).to(device), pitch_hz.to(device))

    @classmethod
    def of_levelled(cls, samples: Tensor, pitch_hz: Tensor) -> "Analysis":
        frames = spectrum(samples, _FFT_SIZE, CONTOUR_HOP)
        pitch_hz = at_length(pitch_hz, len(frames))
        return cls(frames, pitch_hz, _envelope(frames, pitch_hz), len(samples))

    def sound_features(self) -> Tensor:
        """Return MFCCs with their context, then log F0: [frames, features]."""
        cepstra = self.envelopes @ dct_basis(self.envelopes, _NUM_CEPSTRA)
        frames = torch.arange(len(cepstra), device=cepstra.device)
        context = [cepstra[(frames + offset).clamp(0, len(cepstra) - 1)] for offset in _OFFSETS]
        return torch.cat([*context, self.pitch_hz[:, None].log()], dim=1)

    def with_gain(self, log_gain: Tensor) -> Tensor:
        """Apply a gain [frames, bins] to the STFT, and return the samples."""
        window = torch.hann_window(_FFT_SIZE, device=log_gain.device)
        frames = self.frames * log_gain.exp()
        return torch.istft(frames.T, _FFT_SIZE, CONTOUR_HOP, window=window, length=self.num_samples)


def at_length(rows: Tensor, num_frames: int) -> Tensor:
    """Cut rows to a number of frames, or repeat the last."""
    return rows[torch.arange(num_frames, device=rows.device).clamp(max=len(rows) - 1)]


def smoothed(rows: Tensor, num_passes: int) -> Tensor:
    """Smooth rows [frames, values] over time, by passes of a window of three frames."""
    for _ in range(num_passes):
        padded = torch.cat([rows[:1], rows, rows[-1:]])
        rows = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
    return rows


def share_above(crossover_hz: float, device: torch.device) -> Tensor:
    """Return a weight for each band, which rises smoothly from 0 to 1 at the crossover."""
    return torch.sigmoid(3 * (constant(device, band_centres_hz) / crossover_hz).log2())


def gaussian_kernel(first: Tensor, second: Tensor) -> Tensor:
    """Return the Gaussian (RBF) kernel: [rows, features] and [other rows, features] -> [rows, other rows]."""
    centre = second.mean(dim=0)  # Distances by matrix product lose precision far from the origin.
    return torch.exp(-0.5 * torch.cdist(first - centre, second - centre).square())
