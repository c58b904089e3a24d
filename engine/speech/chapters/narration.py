"""Speaks the sentences that a chapter lacks, checks them, and retakes one."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Generator, Iterable, Sequence

import numpy as np
import torch

from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.protocol import Rendered, TimedWord
from engine.models.registry import load_model, model_of
from engine.models.voice import Voice
from engine.recognition.alignment import align_words
from engine.runtime.device import choose_device
from engine.runtime.progress import Forecast, Progress, progress_span
from engine.speech.chapters.corrections import apply_corrections
from engine.speech.chapters.plan import Plan
from engine.speech.chapters.planning import as_one
from engine.speech.chapters.proofing import proof
from engine.speech.chapters.store import Chapter, Notes
from engine.speech.synthesis import Take, plan_take
from engine.text.prepare import Chunk, PreparedText

# Kokoro's seed changes only its noise, so a retake changes the pace a little too.
_PACES = (1.0, 0.95, 1.04, 0.91, 0.98, 1.07)
_NUM_RETAKES = 2
MAX_WORKERS = 4  # Each holds the signals of one sentence in memory.
_MIN_LINES_PER_WORKER = 6  # With fewer, workers would stand idle during the last sentences.


def narrate(
    chapter: Chapter,
    progress: Progress,
    numbers: Iterable[int] | None = None,
    on_kept: Callable[[int], None] | None = None,
) -> int:
    """Speak the sentences that have no take yet, a voice at a time, and return how many those were.

    With `numbers`, only those sentences are looked at. `on_kept` is given each one's number once its take is stored.
    """
    lines = chapter.plan.lines
    wanted = range(len(lines)) if numbers is None else list(numbers)
    notes = {number: chapter.notes(number) if chapter.is_intact(number) else None for number in wanted}
    if chapter.plan.check:
        _check_earlier_takes(chapter, [n for n, found in notes.items() if found and found.heard is None], progress)
    missing = sorted((number for number in wanted if notes[number] is None), key=lambda number: lines[number].voice)
    forecast = Forecast(sum(len(lines[number].chunk.spoken) for number in missing))
    num_done = len(wanted) - len(missing)
    for voice_number, group in itertools.groupby(missing, lambda number: lines[number].voice):
        own = list(group)
        voice = chapter.voice(voice_number)
        chunks = [lines[number].chunk for number in own]
        speaking = _speak(chunks, voice, chapter.plan.controls, 0, progress, _num_workers(chapter.plan, voice))
        with contextlib.closing(speaking) as first_takes:
            for number in own:
                here = progress_span(progress, num_done / len(wanted), num_done / len(wanted))
                here(0.0, forecast.added_to(f"Speaking part {num_done + 1:,} of {len(wanted):,}"))
                _keep_best(chapter, number, voice, next(first_takes), here)
                forecast.advance(len(lines[number].chunk.spoken))
                num_done += 1
                if on_kept:
                    on_kept(number)
    return len(missing)


def _num_workers(plan: Plan, voice: Voice) -> int:
    """Return how many sentences to make at once.

    Rounding differs with a sentence's threads, so this goes by the plan and not by what is missing: a chapter that
    was stopped ends as it would have. Checking needs all the cores between two sentences.
    """
    if plan.check or not model_of(voice.base).speaks_side_by_side or choose_device().type != "cpu":
        return 1
    most = min(MAX_WORKERS, len(plan.lines) // _MIN_LINES_PER_WORKER)
    return max((count for count in range(2, most + 1) if torch.get_num_threads() % count == 0), default=1)


def _check_earlier_takes(chapter: Chapter, numbers: Sequence[int], progress: Progress) -> None:
    """Check the takes that were made before checking was asked for."""
    for index, number in enumerate(numbers):
        here = progress_span(progress, index / len(numbers), index / len(numbers))
        here(0.0, f"Checking part {index + 1:,} of {len(numbers):,}")
        samples, notes = chapter.take(number)
        heard, lost = proof(_chunk_of_take(chapter, number, notes), samples, here)
        if lost and not notes.attempt and not notes.is_acted:
            voice = chapter.voice(chapter.plan.lines[number].voice)
            _keep_best(chapter, number, voice, Rendered(samples, notes.words, notes.doubt), here)
        else:
            chapter.keep(number, samples, dataclasses.replace(notes, heard=heard, lost=lost))


def _keep_best(chapter: Chapter, number: int, voice: Voice, first: Rendered, progress: Progress) -> None:
    """Store a sentence's first take. If it is checked and has lost words, store the best of a few."""
    plan = chapter.plan
    chunk = plan.lines[number].chunk
    best = first
    best_notes = notes_on(chunk, best, 0, plan.check, progress)
    for attempt in range(1, 1 + _NUM_RETAKES):
        if not best_notes.lost:
            break
        progress(0.0, f"Retaking sentence {number + 1:,}")
        rendered = next(_speak([chunk], voice, plan.controls, attempt, progress))
        notes = notes_on(chunk, rendered, attempt, True, progress)
        if len(notes.lost) < len(best_notes.lost):
            best = rendered
            best_notes = notes
    chapter.keep(number, best.samples, best_notes)


def retake(chapter: Chapter, number: int, wording: str, progress: Progress) -> Chapter:
    """Speak one sentence another way, or as it is respelled in `wording`, and return the chapter as it then is.

    The pronunciation list is followed as it is now. The subtitle stays as it was written.
    """
    notes = chapter.required_notes(number)
    line = chapter.plan.lines[number]
    voice = chapter.voice(line.voice)
    controls = chapter.plan.controls
    if wording.split() == notes.spoken.split() == line.chunk.spoken.split():
        chapter = apply_corrections(chapter, only=number)
        chunk = chapter.plan.lines[number].chunk
    else:
        chunk = _reworded(line.chunk, wording, voice, progress)
    progress(0.0, f"Retaking sentence {number + 1}")
    rendered = next(_speak([chunk], voice, controls, notes.attempt + 1, progress))
    chapter.keep(number, rendered.samples, notes_on(chunk, rendered, notes.attempt + 1, chapter.plan.check, progress))
    return chapter


def _reworded(chunk: Chunk, wording: str, voice: Voice, progress: Progress) -> Chunk:
    """Return a chunk that says `wording` in the place of another."""
    take = plan_take(wording, voice, chunk.language, Controls(), progress)
    chunk = as_one(take.text.chunks, chunk)
    if len(chunk.spoken) > 2 * take.model.max_chunk_chars:
        raise SwaraError(f"A retake may have {2 * take.model.max_chunk_chars} characters. Make it shorter.")
    return chunk


def speak_faster(chapter: Chapter, number: int, haste: float, progress: Progress) -> None:
    """Speak a sentence again with the same words, at `haste` times the chapter's speed."""
    notes = chapter.required_notes(number)
    plan = chapter.plan
    chunk = _chunk_of_take(chapter, number, notes)
    controls = dataclasses.replace(plan.controls, speed=min(2.0, plan.controls.speed * haste))
    rendered = next(_speak([chunk], chapter.voice(plan.lines[number].voice), controls, 0, progress))
    faster = notes_on(chunk, rendered, notes.attempt, plan.check, progress)
    chapter.keep(number, rendered.samples, dataclasses.replace(faster, haste=haste))


def _chunk_of_take(chapter: Chapter, number: int, notes: Notes) -> Chunk:
    """Return what a sentence's take says, which a retake may have respelled."""
    chunk = chapter.plan.lines[number].chunk
    if notes.spoken == chunk.spoken:
        return chunk
    return dataclasses.replace(chunk, spoken=notes.spoken, directions=())


def notes_on(chunk: Chunk, rendered: Rendered, attempt: int, check: bool, progress: Progress) -> Notes:
    """Time a take's words, and with `check` transcribe it."""
    words = rendered.words or _aligned_words(chunk, rendered.samples, progress)
    if not check:
        return Notes(chunk.spoken, attempt, words, doubt=rendered.doubt)
    transcription, lost = proof(chunk, rendered.samples, progress)
    return Notes(chunk.spoken, attempt, words, transcription, lost, rendered.doubt)


def _speak(
    chunks: list[Chunk], voice: Voice, controls: Controls, attempt: int, progress: Progress, num_workers: int = 1
) -> Generator[Rendered, None, None]:
    """Yield finished takes. Each attempt has its own seed and pace."""
    speed = float(np.clip(controls.speed * _PACES[attempt % len(_PACES)], 0.5, 2.0))
    controls = dataclasses.replace(controls, speed=speed, seed=(controls.seed + attempt) % 2**32)
    text = PreparedText(tuple(chunks), (), ())
    return Take(text, voice, controls, load_model(voice.base, progress), num_workers=num_workers).finished()


def _aligned_words(chunk: Chunk, samples: Samples, progress: Progress) -> tuple[TimedWord, ...]:
    """Time the words of a take whose model does not."""
    words = chunk.spoken.split()
    spans = align_words(samples, words, chunk.language, progress)
    return tuple(TimedWord(word, *span) for word, span in zip(words, spans, strict=True))
