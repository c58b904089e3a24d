"""The one audio format that the engine works in."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import soxr

SAMPLE_RATE = 24_000
RECOGNITION_RATE = 16_000  # What Whisper, wav2vec2 and the VAD and the pitch tracker take.

Samples = npt.NDArray[np.float32]


@dataclass(frozen=True)
class Recording:
    """A decoded file, with what decoding showed of its faults."""

    samples: Samples
    sample_rate: int
    clipped_fraction: float  # Share of samples that sit on the file's peak, before any mixing or resampling.
    truncated: bool  # The file holds less than its header promises.

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate


def resample(samples: Samples, from_rate: int, to_rate: int) -> Samples:
    if from_rate == to_rate:
        return samples
    return soxr.resample(samples, from_rate, to_rate).astype(np.float32)


def to_samples(seconds: float) -> int:
    """Return the number of samples in so many seconds."""
    return round(seconds * SAMPLE_RATE)
