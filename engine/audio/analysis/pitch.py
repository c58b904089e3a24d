"""Pitch (F0) tracking with SwiftF0, with a voiced/unvoiced decision, at any hop."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample

MIN_HZ = 50.0
MAX_HZ = 700.0
_MIN_CONFIDENCE = 0.5
_PIECE_SAMPLES = 8 * RECOGNITION_RATE  # More at once would not fit a core's cache. The result is the same.


@dataclass(frozen=True)
class Pitch:
    hz: Samples  # [frames], interpolated through unvoiced frames; zero throughout if none is voiced
    voiced: npt.NDArray[np.bool_]  # [frames]

    @property
    def median_hz(self) -> float | None:
        return float(np.median(self.hz[self.voiced])) if self.voiced.any() else None


@functools.cache
def _detector() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(threads=1, spin=False)


def _detect(samples: Samples) -> Any:
    from swift_f0 import concat

    stream = _detector().stream(MIN_HZ, MAX_HZ)
    pieces = np.array_split(samples, 1 + len(samples) // _PIECE_SAMPLES)
    return concat([*(stream.push(piece, RECOGNITION_RATE) for piece in pieces), stream.flush()])


def track_pitch(samples: Samples, hop: int) -> Pitch:
    """Return F0 in `len(samples) // hop + 1` frames, the first centred on the first sample."""
    times_s = np.arange(len(samples) // hop + 1) * hop / SAMPLE_RATE
    unvoiced = Pitch(np.zeros(len(times_s), np.float32), np.zeros(len(times_s), bool))
    if len(samples) < hop or not samples.any():
        return unvoiced
    found = _detect(resample(samples * (0.5 / np.abs(samples).max()), SAMPLE_RATE, RECOGNITION_RATE))
    is_confident = found.confidence >= _MIN_CONFIDENCE
    if not is_confident.any():
        return unvoiced
    log_hz = np.interp(times_s, found.timestamps[is_confident], np.log(found.pitch_hz[is_confident]))
    confidence = np.interp(times_s, found.timestamps, found.confidence)
    return Pitch(np.exp(log_hz).astype(np.float32), confidence >= _MIN_CONFIDENCE)
