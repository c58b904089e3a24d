"""Pitch with voicing (SwiftF0), on any frame grid."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from engine.audio.spec import SAMPLE_RATE, Samples

MIN_HZ, MAX_HZ = 50.0, 700.0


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


def track_pitch(samples: Samples, hop: int) -> Pitch:
    """Return `len(samples) // hop + 1` frames, the first centred on the first sample."""
    times = np.arange(len(samples) // hop + 1) * hop / SAMPLE_RATE
    if len(samples) >= hop and samples.any():
        found = _detector().detect(samples * (0.5 / np.abs(samples).max()), SAMPLE_RATE, MIN_HZ, MAX_HZ)
        sure = found.confidence >= 0.5
        if sure.any():
            hz = np.exp(np.interp(times, found.timestamps[sure], np.log(found.pitch_hz[sure])))
            return Pitch(hz.astype(np.float32), np.interp(times, found.timestamps, found.confidence) >= 0.5)
    return Pitch(np.zeros(len(times), np.float32), np.zeros(len(times), bool))
