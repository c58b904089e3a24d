"""Chooses where to cut a long recording, so that clips are 2 to 12 s long, end in pauses and lose no speech."""

import itertools
import math

import numpy as np
from scipy import ndimage

from engine.audio.analysis.activity import Span
from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples

MIN_CLIP_S, MAX_CLIP_S = 2.0, 12.0
_MARGIN_S = 0.3  # The detector is late for soft consonants, and early to let go of them.
_CLEAR_PAUSE_S = 0.5
_BEST_S = 7.0
_FRAME_S = LEVEL_FRAME / SAMPLE_RATE
_SLACK_S = 0.001  # Keeps rounding to whole samples inside the limits.


def choose_clips(samples: Samples, speech: list[Span]) -> list[Span]:
    """Find the cheapest way to group the stretches of speech into clips, by dynamic programming."""
    spans = [part for span in speech for part in _split_unbroken(samples, span)]
    pauses = [*(later[0] - earlier[1] for earlier, later in itertools.pairwise(spans)), math.inf]
    middles = [0.0, *(span[1] + pause / 2 for span, pause in zip(spans, pauses[:-1], strict=False))]
    middles.append(len(samples) / SAMPLE_RATE)
    best: list[tuple[float, int, Span]] = [(0.0, 0, (0.0, 0.0))]
    for end in range(1, len(spans) + 1):
        ways = []
        for first in reversed(range(end)):
            start_s, end_s = _padded((spans[first][0], spans[end - 1][1]), middles[first], middles[end])
            if end_s - start_s > MAX_CLIP_S - _SLACK_S:
                break
            cost = (
                ((end_s - start_s - _BEST_S) / 5) ** 2
                + 12 * max(0.0, _CLEAR_PAUSE_S - pauses[end - 1])
                + sum(4 * max(0.0, pause - 1.0) for pause in pauses[first : end - 1])
                + 1000 * (end_s - start_s < MIN_CLIP_S)
            )
            ways.append((best[first][0] + cost, first, (start_s, end_s)))
        best.append(min(ways))
    clips, end = [], len(spans)
    while end:
        _, end, clip = best[end]
        clips.append(clip)
    return clips[::-1]


def _padded(span: Span, earliest: float, latest: float) -> Span:
    """Add margins, and more of the surrounding silence if the clip is short."""
    start, end = max(earliest, span[0] - _MARGIN_S), min(latest, span[1] + _MARGIN_S)
    needed = MIN_CLIP_S + _SLACK_S
    start = max(earliest, start - max(0.0, needed - (end - start)) / 2)
    end = min(latest, max(end, start + needed))
    return max(earliest, min(start, end - needed)), end


def _split_unbroken(samples: Samples, span: Span) -> list[Span]:
    """Where speech runs on for longer than a clip, cut it at its quietest moments."""
    start, end = span
    longest = MAX_CLIP_S - 2 * _MARGIN_S - MIN_CLIP_S  # Leaves room for a short neighbour to join it.
    parts = []
    while end - start > longest:
        low, high = start + MIN_CLIP_S, min(start + longest, end - MIN_CLIP_S)
        levels = ndimage.uniform_filter1d(frame_levels_db(samples[to_samples(low) : to_samples(high)])[:-1], 5)
        cut = low + (int(levels.argmin()) + 0.5) * _FRAME_S
        parts.append((start, cut))
        start = cut
    return [*parts, (start, end)]


def headroom_gain(samples: Samples, peak: float = 0.89) -> np.float32:
    """Decoding and resampling can overshoot full scale, so a loud recording is turned down as a whole."""
    return np.float32(min(1.0, peak / max(float(samples.max()), -float(samples.min()), 1e-9)))
