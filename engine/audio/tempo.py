"""Changes the pace of finished audio, and keeps its pitch."""

import numpy as np

from engine.audio.filtering import filtered
from engine.audio.spec import SAMPLE_RATE, Samples

_SLOWEST = 0.5  # That FFmpeg's filter takes in one pass.


def at_tempo(samples: Samples, tempo: float) -> Samples:
    """Return the audio `tempo` times as fast."""
    if tempo < _SLOWEST:
        return at_tempo(at_tempo(samples, _SLOWEST), tempo / _SLOWEST)
    padded = np.pad(samples, (0, SAMPLE_RATE // 5))
    stretched = np.concatenate(list(filtered([padded], SAMPLE_RATE, [f"atempo={tempo}"])))
    return stretched[: round(len(samples) / tempo)]
