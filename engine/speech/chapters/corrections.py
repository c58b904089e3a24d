"""Brings a chapter in line with the pronunciation list, by replanning only the sentences that a change touches."""

import dataclasses
import secrets
from collections.abc import Iterable, Mapping

from engine.errors import SwaraError
from engine.speech.chapters.plan import Plan
from engine.speech.chapters.planning import as_one
from engine.speech.chapters.store import Chapter, write_plan
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters
from engine.text.prepare import Chunk, prepare_text
from engine.text.pronunciations import load_pronunciations


def pending_corrections(chapter: Chapter) -> dict[int, Chunk]:
    """Return what each sentence would now say, where that differs. An acted sentence is left as it was acted."""
    corrected = _corrected(chapter.plan, range(len(chapter.plan.lines)), load_pronunciations())
    return {number: chunk for number, chunk in corrected.items() if not _is_acted(chapter, number)}


def apply_corrections(chapter: Chapter, only: int | None = None) -> Chapter:
    """Store the corrected sentences, which then lack a take, and return the chapter. `only` names one sentence."""
    plan = chapter.plan
    entries = load_pronunciations()
    corrected = pending_corrections(chapter) if only is None else _corrected(plan, [only], entries)
    if not corrected:
        return chapter
    lines = list(plan.lines)
    for number, chunk in corrected.items():
        lines[number] = dataclasses.replace(lines[number], chunk=chunk, take=secrets.token_hex(10))
    followed = entries if only is None else plan.pronunciations
    return write_plan(chapter.folder, dataclasses.replace(plan, lines=tuple(lines), pronunciations=followed))


def _corrected(plan: Plan, numbers: Iterable[int], entries: Mapping[str, str]) -> dict[int, Chunk]:
    changed = {_letters(written) for written, _ in entries.items() ^ plan.pronunciations.items()}
    corrected: dict[int, Chunk] = {}
    if not changed:
        return corrected
    for number in numbers:
        chunk = plan.lines[number].chunk
        letters = _letters(chunk.written)
        if not get_language(chunk.language).has_rules or not any(name in letters for name in changed):
            continue
        try:
            before = as_one(prepare_text(chunk.written, chunk.language, plan.pronunciations).chunks, chunk)
            now = as_one(prepare_text(chunk.written, chunk.language, entries).chunks, chunk)
        except SwaraError:  # Only the entry that was removed made it speakable.
            continue
        # Read alone, a sentence may differ from its reading in the text. That is no correction.
        if now.spoken not in (before.spoken, chunk.spoken):
            corrected[number] = now
    return corrected


def _letters(text: str) -> str:
    return bare_letters(text).replace(" ", "")


def _is_acted(chapter: Chapter, number: int) -> bool:
    notes = chapter.notes(number)
    return notes is not None and notes.is_acted
