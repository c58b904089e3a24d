"""Chooses where to cut a long recording, so that clips are 2 to 12 s long, end in pauses and lose no speech."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from engine.audio.analysis.activity import Span
from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples

MIN_CLIP_S = 2.0
MAX_CLIP_S = 12.0
_MARGIN_S = 0.3  # The detector is late for soft consonants, and early to let go of them.
_CLEAR_PAUSE_S = 0.5
_BEST_S = 7.0
_FRAME_S = LEVEL_FRAME / SAMPLE_RATE
_SLACK_S = 0.001  # Keeps rounding to whole samples inside the limits.


class _Grouping(NamedTuple):
    """A way to group the first so many stretches of speech into clips."""

    cost: float
    first: int  # The stretch that its last clip starts with.
    last_clip: Span


def choose_clips(samples: Samples, speech: list[Span]) -> list[Span]:
    """Find the cheapest way to group the stretches of speech into clips, by dynamic programming."""
    spans = []
    for span in speech:
        spans += _split_unbroken(samples, span)
    pauses_s = [later[0] - earlier[1] for earlier, later in itertools.pairwise(spans)]
    middles_s = [span[1] + pause_s / 2 for span, pause_s in zip(spans, pauses_s, strict=False)]
    bounds_s = [0.0, *middles_s, len(samples) / SAMPLE_RATE]  # A clip's margins reach no further than these.
    pauses_s.append(math.inf)

    best = [_Grouping(0.0, 0, (0.0, 0.0))]  # By the number of stretches grouped.
    for end in range(1, len(spans) + 1):
        groupings = []
        for first in reversed(range(end)):
            start_s, end_s = _padded((spans[first][0], spans[end - 1][1]), bounds_s[first], bounds_s[end])
            if end_s - start_s > MAX_CLIP_S - _SLACK_S:
                break
            cost = _cost(end_s - start_s, pauses_s[first : end - 1], pauses_s[end - 1])
            groupings.append(_Grouping(best[first].cost + cost, first, (start_s, end_s)))
        best.append(min(groupings))

    clips = []
    end = len(spans)
    while end:
        clips.append(best[end].last_clip)
        end = best[end].first
    return clips[::-1]


def _cost(duration_s: float, inner_pauses_s: list[float], pause_after_s: float) -> float:
    """Price a clip by its distance from the best length, a short pause at its end, and long pauses inside it."""
    cost = ((duration_s - _BEST_S) / 5) ** 2
    cost += 12 * max(0.0, _CLEAR_PAUSE_S - pause_after_s)
    cost += sum(4 * max(0.0, pause_s - 1.0) for pause_s in inner_pauses_s)
    if duration_s < MIN_CLIP_S:
        cost += 1000
    return cost


def _padded(span: Span, earliest: float, latest: float) -> Span:
    """Add margins, and more of the surrounding silence if the clip is short."""
    start = max(earliest, span[0] - _MARGIN_S)
    end = min(latest, span[1] + _MARGIN_S)
    needed = MIN_CLIP_S + _SLACK_S
    start = max(earliest, start - max(0.0, needed - (end - start)) / 2)
    end = min(latest, max(end, start + needed))
    return max(earliest, min(start, end - needed)), end


def _split_unbroken(samples: Samples, span: Span) -> list[Span]:
    """Cut speech that runs on for longer than a clip at its quietest moments."""
    start, end = span
    longest = MAX_CLIP_S - 2 * _MARGIN_S - MIN_CLIP_S  # Leaves room for a short neighbour to join it.
    parts = []
    while end - start > longest:
        low = start + MIN_CLIP_S
        high = min(start + longest, end - MIN_CLIP_S)
        levels = ndimage.uniform_filter1d(frame_levels_db(samples[to_samples(low) : to_samples(high)])[:-1], 5)
        cut = low + (int(levels.argmin()) + 0.5) * _FRAME_S
        parts.append((start, cut))
        start = cut
    return [*parts, (start, end)]


def headroom_gain(samples: Samples, peak: float = 0.89) -> np.float32:
    """Return the gain that turns a loud recording down to `peak`. Decoding and resampling can overshoot."""
    return np.float32(min(1.0, peak / max(float(samples.max()), -float(samples.min()), 1e-9)))
