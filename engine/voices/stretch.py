"""Selects the best 30 s of a recording to clone from, by its VAD spans, and shortens its long pauses."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.audio.analysis.activity import Span, total_s
from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db
from engine.audio.finishing import fade_edges
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.recognition.matching import transcribe_letters

MAX_REFERENCE_S = 30.0
_MARGIN_S = 0.22  # Kept on each side of speech, for soft consonants and breath.
_SEARCH_S = 4.0  # How far back from a forced cut to look for a gap between words.


@dataclass(frozen=True, eq=False)
class Stretch:
    samples: Samples
    start_s: float
    end_s: float
    is_whole: bool  # No speech was left out.


def best_stretch(samples: Samples, speech: list[Span], barred: Sequence[Span]) -> Stretch:
    """Return at most 30 s that starts and ends between words. No margin reaches into what is `barred`."""
    spans = _with_margins(speech, len(samples) / SAMPLE_RATE)
    spans = _clear_of(spans, speech, barred)
    is_whole = total_s(spans) <= MAX_REFERENCE_S
    if not is_whole:
        spans = _best_run(samples, spans, speech)
    if spans[0][1] - spans[0][0] > MAX_REFERENCE_S:
        spans = [(spans[0][0], _last_word_gap_s(samples, spans[0][0] + MAX_REFERENCE_S))]
    pieces = [fade_edges(samples[to_samples(start) : to_samples(end)]) for start, end in _merged(spans)]
    return Stretch(np.concatenate(pieces)[: to_samples(MAX_REFERENCE_S)], spans[0][0], spans[-1][1], is_whole)


def _with_margins(speech: list[Span], duration_s: float) -> list[Span]:
    """Widen each span of speech, as far as the middle of the pause beside it."""
    middles = [0.0, *((speech[i][1] + speech[i + 1][0]) / 2 for i in range(len(speech) - 1)), duration_s]
    return [
        (max(start - _MARGIN_S, middles[i]), min(end + _MARGIN_S, middles[i + 1]))
        for i, (start, end) in enumerate(speech)
    ]


def _clear_of(spans: list[Span], speech: list[Span], barred: Sequence[Span]) -> list[Span]:
    """Shorten the margins that `spans` add to `speech`, where they reach into a barred span."""
    starts = sorted([*(start for start, _ in barred), math.inf])
    ends = sorted([-math.inf, *(end for _, end in barred)])
    cleared = []
    for (start, end), (speech_start, speech_end) in zip(spans, speech, strict=True):
        earliest = ends[bisect.bisect_right(ends, speech_start) - 1]
        latest = starts[bisect.bisect_left(starts, speech_end)]
        cleared.append((max(start, earliest), min(end, latest)))
    return cleared


def without(speech: list[Span], barred: Sequence[Span]) -> list[Span]:
    """Return what is left of `speech` outside the `barred` spans."""
    barred = _merged(sorted(barred))
    ends = [end for _, end in barred]
    left = []
    for start, end in speech:
        for barred_start, barred_end in barred[bisect.bisect_right(ends, start) :]:
            if barred_start >= end:
                break
            if barred_start > start:
                left.append((start, barred_start))
            start = barred_end
        if start < end:
            left.append((start, end))
    return left


def _merged(spans: list[Span]) -> list[Span]:
    """Join the spans that touch."""
    merged: list[Span] = []
    for start, end in spans:
        if merged and merged[-1][1] >= start:
            start = merged.pop()[0]
        merged.append((start, end))
    return merged


def _best_run(samples: Samples, spans: list[Span], speech: list[Span]) -> list[Span]:
    """Return the run of spans that fits and has the most clean speech and real pauses at its ends."""
    lengths = np.array([end - start for start, end in spans])
    worth = np.concatenate([[0], np.cumsum(np.minimum(lengths, MAX_REFERENCE_S) * _cleanness(samples, spans))])
    elapsed = np.concatenate([[0], np.cumsum(lengths)])
    pauses = np.minimum([1.0, *(speech[i + 1][0] - speech[i][1] for i in range(len(speech) - 1)), 1.0], 0.4)
    candidates = []
    for first in range(len(spans)):
        furthest = max(first + 1, int(np.searchsorted(elapsed, elapsed[first] + MAX_REFERENCE_S, "right")) - 1)
        for last in range(max(first + 1, furthest - 3), furthest + 1):
            candidates.append((worth[last] - worth[first] + 12 * (pauses[first] + pauses[last]), first, last))
    _, first, last = max(candidates)
    return spans[first:last]


def _cleanness(samples: Samples, spans: list[Span]) -> np.ndarray:
    """Score each span from 0 to 1, lower for a poor SNR, for clipping and for being quiet."""
    levels = frame_levels_db(samples)
    usual = np.quantile(levels, 0.9)
    peak = np.abs(samples).max()
    frames_per_s = SAMPLE_RATE / LEVEL_FRAME
    scores = []
    for start, end in spans:
        level = np.quantile(levels[int(start * frames_per_s) : int(end * frames_per_s) + 1], 0.9)
        floor = np.quantile(levels[int(max(0, start - 1) * frames_per_s) : int((end + 1) * frames_per_s)], 0.05)
        clipped = np.mean(np.abs(samples[to_samples(start) : to_samples(end)]) > 0.7 * peak)
        audible = np.clip(1 - (usual - level - 6) / 20, 0.1, 1)
        scores.append(np.clip((level - floor) / 40, 0.1, 1) * audible / (1 + 50 * clipped))
    return np.array(scores)


def _last_word_gap_s(samples: Samples, limit_s: float) -> float:
    """Return the last time before `limit_s` at which one word gives way to another, for speech that never pauses."""
    start_s = limit_s - _SEARCH_S
    transcription = transcribe_letters(samples[to_samples(start_s) : to_samples(limit_s)])
    gap = transcription.letters.rstrip().rfind(" ")
    return start_s + float(transcription.times_s[gap]) if gap >= 0 else limit_s
