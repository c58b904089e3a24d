"""Plans a chapter, speaks what it lacks, and joins its takes into audio and subtitles."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from engine.audio.io.encode import write_speech
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import Cancelled, SwaraError
from engine.models.controls import Controls
from engine.models.protocol import Rendered, TimedWord
from engine.models.record import ModelRecord
from engine.models.registry import load_model
from engine.models.voice import Voice
from engine.recognition.alignment import align_words
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.proofing import proof
from engine.speech.chapters.scripts import Turn
from engine.speech.chapters.store import Chapter, Line, Notes, Plan
from engine.speech.chapters.subtitles import Cue, cues_of, write_subtitles
from engine.speech.synthesis import END_S, Take, plan_take
from engine.text.directing.direction import PLAIN, Direction
from engine.text.prepare import Chunk, PreparedText

_TURN_S = 0.35  # Between two speakers.
# Kokoro's seed changes only its noise, so a retake changes the pace a little too.
_PACES = (1.0, 0.95, 1.04, 0.91, 0.98, 1.07)
_NUM_RETAKES = 2

Planned = tuple[Plan, dict[int, Voice]]


def plan_chapter(
    turns: list[Turn],
    cast: Mapping[str, Voice | None],
    language: str | None,
    controls: Controls,
    check: bool,
    progress: Progress,
    default_model: ModelRecord | None = None,
) -> Planned:
    """Split a script into sentences, each with its voice and the pause after it.

    A speaker whose voice is None gets the voice of `default_model` for the language of their first words.
    """
    lead_s = 0.0
    chosen = dict(cast)
    voices: list[Voice] = []
    lines: list[Line] = []
    warnings: list[str] = []
    loading = progress_span(progress, 0.0, 0.0)
    for turn in turns:
        try:
            take = plan_take(turn.text, chosen[turn.speaker], language, controls, loading, default_model=default_model)
        except SwaraError as error:
            if len(turns) == 1 or isinstance(error, Cancelled):
                raise
            raise SwaraError(f"Line {turn.line}: {error}") from error
        chosen[turn.speaker] = take.voice
        if take.voice not in voices:
            voices.append(take.voice)
        if not lines:
            lead_s = take.text.lead_s
        elif take.text.lead_s:  # It takes the place of the usual gap between speakers.
            lines[-1] = dataclasses.replace(lines[-1], pause_s=(lines[-1].chunk.pause_s or 0) + take.text.lead_s)
        pauses_s = [take.pause_after(chunk) for chunk in take.text.chunks[:-1]]
        pauses_s.append(take.pause_after(take.text.chunks[-1], END_S if turn is turns[-1] else _TURN_S))
        for chunk, pause_s in zip(take.text.chunks, pauses_s, strict=True):
            lines.append(Line(chunk, turn.speaker, voices.index(take.voice), pause_s))
        warnings += take.warnings
    plan = Plan(tuple(lines), controls, check, lead_s, tuple(dict.fromkeys(warnings)))
    return plan, dict(enumerate(voices))


def narrate(chapter: Chapter, progress: Progress) -> None:
    """Speak the sentences that have no take yet, a voice at a time. A checked take that loses words is made again."""
    plan = chapter.plan
    lines = plan.lines
    missing = [number for number in range(len(lines)) if chapter.notes(number) is None]
    missing.sort(key=lambda number: lines[number].voice)
    num_done = len(lines) - len(missing)
    for voice_number, group in itertools.groupby(missing, lambda number: lines[number].voice):
        numbers = list(group)
        voice = chapter.voice(voice_number)
        first_takes = _speak([lines[number].chunk for number in numbers], voice, plan.controls, 0, progress)
        for number in numbers:
            here = progress_span(progress, num_done / len(lines), num_done / len(lines))
            here(0.0, f"Speaking part {num_done + 1} of {len(lines)}")
            chunk = lines[number].chunk
            best = next(first_takes)
            best_notes = _notes(chunk, best, 0, plan.check, here)
            for attempt in range(1, 1 + _NUM_RETAKES):
                if not best_notes.lost:
                    break
                here(0.0, f"Retaking part {num_done + 1} of {len(lines)}")
                rendered = next(_speak([chunk], voice, plan.controls, attempt, here))
                notes = _notes(chunk, rendered, attempt, True, here)
                if len(notes.lost) < len(best_notes.lost):
                    best = rendered
                    best_notes = notes
            chapter.keep(number, best.samples, best_notes)
            num_done += 1


def retake(chapter: Chapter, number: int, wording: str, progress: Progress) -> None:
    """Speak one sentence another way, or as it is respelled in `wording`. Its subtitle stays as it was written."""
    line = chapter.plan.lines[number]
    _, notes = chapter.take(number)
    controls = chapter.plan.controls
    voice = chapter.voice(line.voice)
    chunk = line.chunk
    if notes.spoken != chunk.spoken:  # An earlier retake respelled it.
        chunk = dataclasses.replace(chunk, spoken=notes.spoken, directions=())
    if wording.split() != notes.spoken.split():
        take = plan_take(wording, voice, chunk.language, controls, progress)
        chunk = _as_one(take.text.chunks, chunk)
        if len(chunk.spoken) > 2 * take.model.max_chunk_chars:
            raise SwaraError(f"A retake may have {2 * take.model.max_chunk_chars} characters. Make it shorter.")
    progress(0.0, f"Retaking sentence {number + 1}")
    rendered = next(_speak([chunk], voice, controls, notes.attempt + 1, progress))
    chapter.keep(number, rendered.samples, _notes(chunk, rendered, notes.attempt + 1, chapter.plan.check, progress))


def _as_one(parts: Sequence[Chunk], replaced: Chunk) -> Chunk:
    """Return a chunk that says all of `parts`, with their directions, in the place of another."""
    directions: list[Direction] = []
    for part in parts:
        directions += part.directions or [PLAIN] * len(part.spoken.split())
    spoken = " ".join(part.spoken for part in parts)
    return dataclasses.replace(replaced, spoken=spoken, directions=tuple(directions))


def export(chapter: Chapter, audio: Path, subtitles: Path | None, progress: Progress) -> float:
    """Join the takes into an audio file, and subtitles if asked. Return the length in seconds."""
    cues: list[Cue] = []

    def pieces() -> Iterator[Samples]:
        position = to_samples(chapter.plan.lead_s)
        yield np.zeros(position, np.float32)
        for number, line in enumerate(chapter.plan.lines):
            progress(number / len(chapter.plan.lines), f"Writing {audio.name}")
            samples, notes = chapter.take(number)
            if subtitles:
                cues.extend(cues_of(line, samples, notes.words, position / SAMPLE_RATE))
            piece = np.pad(samples, (0, to_samples(line.pause_s)))
            yield piece
            position += len(piece)

    duration_s = write_speech(audio, pieces())
    if subtitles:
        write_subtitles(subtitles, cues)
    return duration_s


def describe_doubts(chapter: Chapter) -> list[str]:
    """Return a warning for each sentence that still lacks words, or is of an unlikely length."""
    warnings = []
    for number, notes in chapter.doubts().items():
        doubt = notes.doubt or f"may lack {', '.join(map(repr, notes.lost))}"
        warnings.append(f"Sentence {number + 1} {doubt}: {chapter.plan.lines[number].chunk.written}")
    return warnings


def _speak(
    chunks: list[Chunk], voice: Voice, controls: Controls, attempt: int, progress: Progress
) -> Iterator[Rendered]:
    """Yield finished takes. Each attempt has its own seed and pace."""
    speed = float(np.clip(controls.speed * _PACES[attempt % len(_PACES)], 0.5, 2.0))
    controls = dataclasses.replace(controls, speed=speed, seed=(controls.seed + attempt) % 2**32)
    return Take(PreparedText(tuple(chunks), (), ()), voice, controls, load_model(voice.base, progress)).finished()


def _notes(chunk: Chunk, rendered: Rendered, attempt: int, check: bool, progress: Progress) -> Notes:
    words = rendered.words or _aligned_words(chunk, rendered.samples, progress)
    if not check:
        return Notes(chunk.spoken, attempt, words, doubt=rendered.doubt)
    transcription, lost = proof(chunk, rendered.samples, progress)
    return Notes(chunk.spoken, attempt, words, transcription, lost, rendered.doubt)


def _aligned_words(chunk: Chunk, samples: Samples, progress: Progress) -> tuple[TimedWord, ...]:
    """Time the words of a take whose model does not."""
    words = chunk.spoken.split()
    spans = align_words(samples, words, chunk.language, progress)
    return tuple(TimedWord(word, *span) for word, span in zip(words, spans, strict=True))
