"""Keeps a chapter in line with the user's changes: their wordings, their performances and the pronunciation list."""

import dataclasses
import secrets
from collections.abc import Iterable, Mapping

from engine.errors import SwaraError
from engine.speech.chapters.planning import as_one
from engine.speech.chapters.store import Chapter, Line, Plan, Wording, write_plan
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters
from engine.text.prepare import PreparedText, prepare_text
from engine.text.pronunciations import load_pronunciations
from engine.voices.cloning import accent_of


def line_of(chapter: Chapter, number: int) -> Line:
    """Return a sentence's line. Up to version 3 of the format, only its take says how the user has reworded it."""
    line = chapter.plan.lines[number]
    notes = None if line.wording else chapter.notes(number)
    if notes is None or notes.spoken == line.chunk.spoken:
        return line
    chunk = dataclasses.replace(line.chunk, spoken=notes.spoken, directions=())
    return dataclasses.replace(line, chunk=chunk, wording=Wording(notes.spoken))


def wording_of(chapter: Chapter, number: int) -> str:
    """Return what a sentence says: as it is spoken, or as the user typed it if that has marks."""
    line = line_of(chapter, number)
    return line.wording.typed if line.wording and (line.wording.parts or line.chunk.directions) else line.chunk.spoken


def reworded(line: Line, typed: str | None, prepared: PreparedText) -> Line:
    """Return a line that says a prepared text, and lacks a take. `typed` is that text, if it is the user's wording."""
    has_pause = prepared.lead_s > 0 or any(part.pause_s is not None for part in prepared.chunks)
    wording = None if typed is None else Wording(typed, prepared.chunks if has_pause else (), prepared.lead_s)
    chunk = as_one(prepared.chunks, line.chunk)
    return dataclasses.replace(line, chunk=chunk, wording=wording, take=secrets.token_hex(10))


def pending_corrections(chapter: Chapter, numbers: Iterable[int] | None = None) -> dict[int, Line]:
    """Return the lines that the pronunciation list now has said otherwise, among `numbers` or all."""
    entries = load_pronunciations()
    changed = {_letters(written) for written, _ in entries.items() ^ chapter.plan.pronunciations.items()}
    corrected = {}
    for number in (range(len(chapter.plan.lines)) if numbers is None else numbers) if changed else ():
        line = line_of(chapter, number)
        letters = _letters(line.wording.typed if line.wording else line.chunk.written)
        if any(name in letters for name in changed) and (new := _corrected(chapter, number, line, entries)):
            corrected[number] = new
    return corrected


def apply_corrections(chapter: Chapter) -> Chapter:
    """Store the corrected sentences, which then lack a take, and return the chapter."""
    corrected = pending_corrections(chapter)
    if not corrected:
        return chapter
    lines = tuple(corrected.get(number, line) for number, line in enumerate(chapter.plan.lines))
    return write_plan(
        chapter.folder, dataclasses.replace(chapter.plan, lines=lines, pronunciations=load_pronunciations())
    )


def with_changes_of(earlier: Chapter, plan: Plan) -> Plan:
    """Return a new plan of the same book, in which each sentence keeps the wording and the performance that it had."""
    corrected = pending_corrections(earlier)
    changed = {}
    for number, key in enumerate(line_keys(earlier.plan)):
        line = corrected.get(number) or line_of(earlier, number)
        if line.wording or line.performance or _is_acted(earlier, number):
            changed[key] = line if plan.controls == earlier.plan.controls else _without_take(line)
    lines = []
    for key, line in zip(line_keys(plan), plan.lines, strict=True):
        if own := changed.get(key):
            chunk = dataclasses.replace(line.chunk, spoken=own.chunk.spoken, directions=own.chunk.directions)
            line = dataclasses.replace(own, chunk=chunk, voice=line.voice, pause_s=line.pause_s)
        lines.append(line)
    return dataclasses.replace(plan, lines=tuple(lines))


def _without_take(line: Line) -> Line:
    """Return a reworded line that is to be spoken again. An acted one keeps its own pace, and so its take."""
    return line if line.performance or not line.wording else dataclasses.replace(line, take=secrets.token_hex(10))


def line_keys(plan: Plan) -> Iterable[tuple[str, str, int]]:
    """Yield what tells each line from the others, wherever it has moved to."""
    num_seen: dict[tuple[str, str], int] = {}
    for line in plan.lines:
        said = (line.speaker, " ".join(line.chunk.written.split()))
        num_seen[said] = num_seen.get(said, 0) + 1
        yield (*said, num_seen[said])


def _corrected(chapter: Chapter, number: int, line: Line, entries: Mapping[str, str]) -> Line | None:
    chunk = line.chunk
    if not get_language(chunk.language).has_rules or (_is_acted(chapter, number) and not line.performance):
        return None
    typed = line.wording.typed if line.wording else None
    accent = accent_of(chapter.voice(line.voice))
    try:
        before, now = (
            reworded(line, typed, prepare_text(typed or chunk.written, chunk.language, known, accent=accent))
            for known in (chapter.plan.pronunciations, entries)
        )
    except SwaraError:  # Only the entry that was removed made it speakable.
        return None
    # Read alone, a sentence may differ from its reading in the text. That is no correction.
    return None if now.chunk.spoken in (before.chunk.spoken, chunk.spoken) else now


def _letters(text: str) -> str:
    return bare_letters(text).replace(" ", "")


def _is_acted(chapter: Chapter, number: int) -> bool:
    notes = chapter.notes(number)
    return notes is not None and notes.is_acted
