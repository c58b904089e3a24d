"""Joins a chapter's takes into audio and subtitles, holding one take at a time."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine.audio.io.encode import deliver_speech
from engine.audio.io.labels import NO_LABELS, Labels
from engine.audio.presets import Delivery
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.runtime.progress import Progress
from engine.speech.chapters.store import Chapter
from engine.speech.chapters.subtitles import Cue, cues_of, write_subtitles


def write_lines(
    chapter: Chapter,
    numbers: range,
    path: Path,
    delivery: Delivery,
    progress: Progress,
    labels: Labels = NO_LABELS,
    lead_s: float = 0.0,
) -> float:
    """Write some sentences end to end, each with its pause, after `lead_s` of silence. Return the length in seconds."""
    source = functools.partial(_pieces, chapter, numbers, lead_s + _lead_s(chapter, numbers), f"Writing {path.name}")
    return deliver_speech(path, source, delivery, progress, labels)


def write_chapter_audio(
    chapter: Chapter, audio: Path, subtitles: Path | None, delivery: Delivery, progress: Progress
) -> float:
    """Write all of a chapter as one file, and its subtitles if asked. Return the length in seconds."""
    duration_s = write_lines(chapter, range(len(chapter.plan.lines)), audio, delivery, progress)
    if subtitles:
        write_subtitles(subtitles, _cues(chapter, delivery.lead_s))
    return duration_s


def duration_of(chapter: Chapter, numbers: range) -> float:
    """Return how long `write_lines` makes some sentences, without reading their sound."""
    num_samples = to_samples(_lead_s(chapter, numbers))
    for number in numbers:
        num_samples += chapter.num_samples(number) + to_samples(chapter.plan.lines[number].pause_s)
    return num_samples / SAMPLE_RATE


def _lead_s(chapter: Chapter, numbers: range) -> float:
    return chapter.plan.lead_s if numbers.start == 0 else 0.0


def _pieces(chapter: Chapter, numbers: range, lead_s: float, message: str, progress: Progress) -> Iterator[Samples]:
    yield np.zeros(to_samples(lead_s), np.float32)
    for index, number in enumerate(numbers):
        progress(index / len(numbers), message)
        samples, _ = chapter.take(number)
        yield np.pad(samples, (0, to_samples(chapter.plan.lines[number].pause_s)))


def _cues(chapter: Chapter, offset_s: float) -> Iterator[Cue]:
    position = to_samples(chapter.plan.lead_s)
    for number, line in enumerate(chapter.plan.lines):
        samples, notes = chapter.take(number)
        yield from cues_of(line, samples, notes.words, offset_s + position / SAMPLE_RATE)
        position += len(samples) + to_samples(line.pause_s)
