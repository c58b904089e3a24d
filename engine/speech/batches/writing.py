"""Writes a batch's files, each as soon as its row is spoken, and remembers which are done."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from engine.audio.presets import Delivery
from engine.runtime.progress import Progress, ignore_progress
from engine.speech.batches.table import has_format
from engine.speech.chapters.joining import write_lines
from engine.speech.chapters.narration import narrate
from engine.speech.chapters.plan import Section
from engine.speech.chapters.store import Chapter
from engine.storage.checksums import value_checksum
from engine.storage.outputs import FolderJournal


@dataclass(frozen=True)
class BatchResult:
    files: list[Path]  # Of every row that can be spoken, in order.
    num_kept: int  # How many of them an earlier run had made.


def row_path(section: Section, folder: Path, audio_format: str) -> Path:
    """Return a row's file. One whose name has no ending gets `audio_format`."""
    return folder / (section.file_name if has_format(section.file_name) else f"{section.file_name}.{audio_format}")


def write_row(chapter: Chapter, section: Section, path: Path, delivery: Delivery) -> None:
    write_lines(chapter, section.numbers, path, delivery, ignore_progress, lead_s=section.lead_s)


def run_batch(
    chapter: Chapter, paths: Mapping[Section, Path], journal: FolderJournal, delivery: Delivery, progress: Progress
) -> BatchResult:
    """Speak and write the rows whose files are not at their `paths` as this run would make them."""
    sections = chapter.plan.sections
    recipes = {section: _recipe(chapter, section, delivery) for section in sections}
    wanted = [section for section in sections if not journal.has(paths[section], recipes[section])]
    journal.check_own(paths[section] for section in wanted)
    section_of = {number: section for section in wanted for number in section.numbers}

    def write_if_spoken(section: Section) -> None:
        if all(map(chapter.notes, section.numbers)):
            journal.claim(paths[section])
            write_row(chapter, section, paths[section], delivery)
            journal.add(paths[section], recipes[section])

    for section in wanted:
        write_if_spoken(section)
    narrate(chapter, progress, section_of, lambda number: write_if_spoken(section_of[number]))
    return BatchResult(list(paths.values()), len(sections) - len(wanted))


def _recipe(chapter: Chapter, section: Section, delivery: Delivery) -> str:
    """Return a digest of all that decides a row's audio. The count after a take's name depends on other rows."""
    lines = [(line.take.partition("-")[0], line.pause_s) for line in chapter.plan.lines[section.first : section.stop]]
    return value_checksum((lines, section.lead_s, delivery, chapter.plan.check), 20)
