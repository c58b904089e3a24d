"""The loudness of audio of any length, measured a piece at a time."""

import math
from collections.abc import Iterable

import numpy as np

from engine.audio.filtering import filtered_frames
from engine.audio.spec import Samples

SILENT_DB = -70.0  # What both measures give for silence.


def loudness_lufs(pieces: Iterable[Samples], sample_rate: int) -> float:
    """Return the integrated loudness of ITU-R BS.1770. Under 0.4 s of audio counts as silence."""
    loudness = SILENT_DB
    for frame in filtered_frames(pieces, sample_rate, ["ebur128=metadata=1"]):
        loudness = float(frame.metadata.get("lavfi.r128.I", loudness))
    return loudness


def rms_db(pieces: Iterable[Samples]) -> float:
    """Return the level of all the samples, pauses included, in dB relative to full scale."""
    energy = 0.0
    num_samples = 0
    for piece in pieces:
        energy += float(np.square(piece, dtype=np.float64).sum())
        num_samples += piece.size
    if not energy:
        return SILENT_DB
    return max(SILENT_DB, 10 * math.log10(energy / num_samples))
