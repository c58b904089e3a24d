"""The one audio format that the engine works in."""

import numpy as np
import numpy.typing as npt
import soxr

SAMPLE_RATE = 24_000
RECOGNITION_RATE = 16_000  # What Whisper, wav2vec2 and the VAD and the pitch tracker take.

Samples = npt.NDArray[np.float32]


def resample(samples: Samples, from_rate: int, to_rate: int) -> Samples:
    if from_rate == to_rate:
        return samples
    return soxr.resample(samples, from_rate, to_rate).astype(np.float32)


def to_samples(seconds: float) -> int:
    """Return the number of samples in so many seconds."""
    return round(seconds * SAMPLE_RATE)
