"""Cuts speech into pieces that are short enough to hold one voice."""

import numpy as np
from scipy import ndimage

from engine.audio.analysis.activity import Span
from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples

_MAX_PIECE_S = 2.0
_MIN_CUT_S = 0.7


def split_speech(samples: Samples, speech: list[Span]) -> list[Span]:
    """Cut each long span at its quietest moments, where one person is likeliest to give way to another."""
    pieces = []
    for start, end in speech:
        while end - start > _MAX_PIECE_S:
            cut = _quietest_s(samples, start + _MIN_CUT_S, min(start + _MAX_PIECE_S, end - _MIN_CUT_S))
            pieces.append((start, cut))
            start = cut
        pieces.append((start, end))
    return pieces


def _quietest_s(samples: Samples, start_s: float, end_s: float) -> float:
    levels = ndimage.uniform_filter1d(frame_levels_db(samples[to_samples(start_s) : to_samples(end_s)])[:-1], 5)
    return start_s + (int(np.argmin(levels)) + 0.5) * LEVEL_FRAME / SAMPLE_RATE
