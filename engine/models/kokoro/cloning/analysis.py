"""Speech as the timbre filters see it, and the regression that they share."""

from dataclasses import dataclass

import torch
import torchaudio
from torch import Tensor

from engine.audio.analysis.measures import at_level
from engine.audio.spec import Samples
from engine.models.kokoro.cloning import envelope

_NUM_CEPSTRA = 20
_OFFSETS = (-2, 0, 2)  # Frames of context.
NUM_SOUND_FEATURES = len(_OFFSETS) * _NUM_CEPSTRA + 1


@dataclass(frozen=True, eq=False)
class Analysis:
    """Speech at the level that envelopes are compared at, frame by frame."""

    frames: Tensor  # complex [frames, bins]
    pitch_hz: Tensor  # [frames], filled in where unvoiced
    envelopes: Tensor  # [frames, bands]
    num_samples: int

    @classmethod
    def of(cls, samples: Samples, pitch_hz: Tensor) -> "Analysis":
        return cls.of_levelled(torch.from_numpy(at_level(samples, envelope.LEVEL_DB)), pitch_hz)

    @classmethod
    def of_levelled(cls, samples: Tensor, pitch_hz: Tensor) -> "Analysis":
        frames = envelope.frames_of(samples)
        pitch_hz = at_length(pitch_hz, len(frames))
        return cls(frames, pitch_hz, envelope.envelope(frames, pitch_hz), len(samples))

    def sound_features(self) -> Tensor:
        """Return cepstra with their context, then the log of the pitch: [frames, features]."""
        cepstra = self.envelopes @ torchaudio.functional.create_dct(_NUM_CEPSTRA, envelope.NUM_BANDS, "ortho")
        frames = torch.arange(len(cepstra))
        context = [cepstra[(frames + offset).clamp(0, len(cepstra) - 1)] for offset in _OFFSETS]
        return torch.cat([*context, self.pitch_hz[:, None].log()], dim=1)

    def with_gain(self, log_gain: Tensor) -> Tensor:
        """Return the samples, after a gain for each frame and bin."""
        return envelope.samples_of(self.frames * log_gain.exp(), self.num_samples)


def at_length(rows: Tensor, num_frames: int) -> Tensor:
    """Cut rows to a number of frames, or repeat the last."""
    return rows[torch.arange(num_frames).clamp(max=len(rows) - 1)]


def smoothed(rows: Tensor, num_passes: int) -> Tensor:
    """Smooth rows [frames, values] over time, by passes of a window of three frames."""
    for _ in range(num_passes):
        padded = torch.cat([rows[:1], rows, rows[-1:]])
        rows = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
    return rows


def share_above(crossover_hz: float) -> Tensor:
    """Return a weight for each band, which rises smoothly from 0 to 1 at the crossover."""
    return torch.sigmoid(3 * (envelope.band_centres_hz() / crossover_hz).log2())


def gaussian_kernel(first: Tensor, second: Tensor) -> Tensor:
    """Return the Gaussian kernel between two sets of rows."""
    centre = second.mean(dim=0)  # Distances by matrix product lose precision far from the origin.
    return torch.exp(-0.5 * torch.cdist(first - centre, second - centre).square())
