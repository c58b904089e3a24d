"""Plans a chapter, speaks what it lacks, and joins its takes into audio and subtitles."""

import dataclasses
import hashlib
import itertools
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from engine.audio import watermark
from engine.audio.io.encode import write_speech
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import Cancelled, SwaraError
from engine.models.controls import Controls
from engine.models.protocol import Rendered
from engine.models.record import ModelRecord
from engine.models.registry import load_model
from engine.models.voice import Voice, fingerprint
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters import store as chapters
from engine.speech.chapters.proofing import proof
from engine.speech.chapters.scripts import Turn
from engine.speech.chapters.store import Chapter, Line, Notes, Plan
from engine.speech.chapters.subtitles import Cue, cues_of, write_subtitles
from engine.speech.synthesis import END_S, PAUSES_S, Take, plan_take
from engine.text.prepare import Chunk, PreparedText

_TURN_S = 0.35  # Between two speakers.
# Kokoro's seed changes only its noise, so a retake changes the pace a little too.
_PACES = (1.0, 0.95, 1.04, 0.91, 0.98, 1.07)
_NUM_RETAKES = 2

Planned = tuple[Plan, dict[int, Voice]]


def plan_chapter(
    script: tuple[float, list[Turn]],
    cast: Mapping[str, Voice | None],
    language: str | None,
    controls: Controls,
    check: bool,
    progress: Progress,
    default_model: ModelRecord | None = None,
) -> Planned:
    """A speaker whose voice is None gets the starting voice for the language of their first words."""
    (lead_s, turns), chosen, lines, warnings = script, dict(cast), list[Line](), list[str]()
    voices: list[Voice] = []
    for index, turn in enumerate(turns):
        try:
            take = plan_take(
                turn.text,
                chosen[turn.speaker],
                language,
                controls,
                progress_span(progress, 0.0, 0.0),
                default_model=default_model,
            )
        except SwaraError as error:
            raise error if len(turns) == 1 or isinstance(error, Cancelled) else SwaraError(f"Line {turn.line}: {error}")  # noqa: B904
        chosen[turn.speaker], chunks = take.voice, take.text.chunks
        voices += [take.voice] * (take.voice not in voices)
        last_s = turn.pause_s if turn.pause_s is not None else END_S if index + 1 == len(turns) else _TURN_S
        pauses_s = [*(PAUSES_S[chunk.ending] / controls.speed for chunk in chunks[:-1]), last_s]
        lines += [Line(x, turn.speaker, voices.index(take.voice), s) for x, s in zip(chunks, pauses_s, strict=True)]
        warnings += take.warnings
    return Plan(tuple(lines), controls, check, lead_s, tuple(dict.fromkeys(warnings))), dict(enumerate(voices))


@contextmanager
def passing_chapter(planned: Planned) -> Iterator[Chapter]:
    """A chapter with no name. It goes once the block ends well, and until then the same plan finds its takes again."""
    plan, voices = planned
    sounds = list(map(fingerprint, voices.values()))
    key = hashlib.sha256(ascii((plan, sounds, watermark.is_wanted())).encode()).hexdigest()[:16]
    folder = chapters.chapters_folder() / f".{key}"
    lock_file = folder.with_name(f".{key}.lock")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_file).acquire(timeout=3600)
    except (OSError, Timeout) as error:
        raise SwaraError(f"Cannot work in {folder}: {error}. Check SWARA_HOME.") from error
    with lock:
        yield Chapter(folder, plan) if chapters.is_chapter(folder) else chapters.write_chapter(folder, plan, voices)
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        lock_file.unlink()


def narrate(chapter: Chapter, progress: Progress) -> None:
    """Sentences that have a take keep it."""
    lines, plan = chapter.plan.lines, chapter.plan
    missing = sorted((n for n in range(len(lines)) if chapter.notes(n) is None), key=lambda n: lines[n].voice)
    done = len(lines) - len(missing)
    for index, group in itertools.groupby(missing, lambda n: lines[n].voice):
        numbers, voice = list(group), chapter.voice(index)
        made = _speak([lines[number].chunk for number in numbers], voice, plan.controls, 0, progress)
        for number in numbers:
            here = progress_span(progress, done / len(lines), done / len(lines))
            here(0.0, f"Speaking part {done + 1} of {len(lines)}")
            chunk, rendered = lines[number].chunk, next(made)
            best = rendered, _notes(chunk, rendered, 0, plan.check, here)
            for attempt in range(1, 1 + _NUM_RETAKES):
                if best[1].lost:
                    here(0.0, f"Retaking part {done + 1} of {len(lines)}")
                    rendered = next(_speak([chunk], voice, plan.controls, attempt, here))
                    best = min(
                        best, (rendered, _notes(chunk, rendered, attempt, True, here)), key=lambda x: len(x[1].lost)
                    )
            chapter.keep(number, best[0].samples, best[1])
            done += 1


def retake(chapter: Chapter, number: int, wording: str, progress: Progress) -> None:
    """Speak one sentence another way, or as it is respelled in `wording`. Its subtitle stays as it was written."""
    line, (_, notes), controls = chapter.plan.lines[number], chapter.take(number), chapter.plan.controls
    voice, chunk = chapter.voice(line.voice), dataclasses.replace(line.chunk, spoken=notes.spoken)
    if wording.split() != notes.spoken.split():
        take = plan_take(wording, voice, chunk.language, controls, progress)
        chunk = dataclasses.replace(chunk, spoken=" ".join(part.spoken for part in take.text.chunks))
        if len(chunk.spoken) > 2 * take.model.max_chunk_chars:
            raise SwaraError(f"A retake may have {2 * take.model.max_chunk_chars} characters. Make it shorter.")
    progress(0.0, f"Retaking sentence {number + 1}")
    rendered = next(_speak([chunk], voice, controls, notes.attempt + 1, progress))
    chapter.keep(number, rendered.samples, _notes(chunk, rendered, notes.attempt + 1, chapter.plan.check, progress))


def export(chapter: Chapter, audio: Path, subtitles: Path | None, progress: Progress) -> float:
    """Return the length in seconds."""
    cues: list[Cue] = []

    def pieces() -> Iterator[Samples]:
        yield np.zeros(position := to_samples(chapter.plan.lead_s), np.float32)
        for number, line in enumerate(chapter.plan.lines):
            progress(number / len(chapter.plan.lines), f"Writing {audio.name}")
            samples, notes = chapter.take(number)
            cues.extend(cues_of(line, samples, notes.words, position / SAMPLE_RATE) if subtitles else ())
            yield (piece := np.pad(samples, (0, to_samples(line.pause_s))))
            position += len(piece)

    duration_s = write_speech(audio, pieces())
    if subtitles:
        write_subtitles(subtitles, cues)
    return duration_s


def describe_doubts(chapter: Chapter) -> list[str]:
    return [
        f"Sentence {number + 1} may lack {', '.join(map(repr, notes.lost))}: {chapter.plan.lines[number].chunk.written}"
        for number, notes in chapter.doubts().items()
    ]


def _speak(
    chunks: list[Chunk], voice: Voice, controls: Controls, attempt: int, progress: Progress
) -> Iterator[Rendered]:
    speed = float(np.clip(controls.speed * _PACES[attempt % len(_PACES)], 0.5, 2.0))
    controls = dataclasses.replace(controls, speed=speed, seed=(controls.seed + attempt) % 2**32)
    return Take(PreparedText(tuple(chunks), (), ()), voice, controls, load_model(voice.base, progress)).finished()


def _notes(chunk: Chunk, rendered: Rendered, attempt: int, check: bool, progress: Progress) -> Notes:
    heard, lost = proof(chunk, rendered.samples, progress) if check else (None, ())
    return Notes(chunk.spoken, attempt, rendered.words, heard, lost)
