"""Writes a batch's files, each as soon as its row is spoken, and remembers which are done."""

import contextlib
import json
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
from engine.storage.workspace import workspace_root


@dataclass(frozen=True)
class BatchResult:
    files: list[Path]  # Of every row that can be spoken, in order.
    num_kept: int  # How many of them an earlier run had made.


def row_path(section: Section, folder: Path, audio_format: str) -> Path:
    """Return a row's file. One whose name has no ending gets `audio_format`."""
    return folder / (section.file_name if has_format(section.file_name) else f"{section.file_name}.{audio_format}")


def write_row(chapter: Chapter, section: Section, path: Path, delivery: Delivery) -> None:
    write_lines(chapter, section.numbers, path, delivery, ignore_progress, lead_s=section.lead_s)


def run_batch(chapter: Chapter, folder: Path, audio_format: str, delivery: Delivery, progress: Progress) -> BatchResult:
    """Speak and write the rows whose files are not in `folder` as this run would make them."""
    journal = _Journal(folder)
    sections = chapter.plan.sections
    paths = {section: row_path(section, folder, audio_format) for section in sections}
    recipes = {section: _recipe(chapter, section, delivery) for section in sections}
    wanted = [section for section in sections if not journal.has(paths[section], recipes[section])]
    section_of = {number: section for section in wanted for number in section.numbers}

    def write_if_spoken(section: Section) -> None:
        if all(map(chapter.notes, section.numbers)):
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


class _Journal:
    """The files that batches wrote into one folder. It is a cache: without it, they are made again."""

    def __init__(self, folder: Path) -> None:
        key = value_checksum(str(folder.resolve()), 16)
        self._path = workspace_root() / "batches-1" / f"{key}.jsonl"
        self._entries: set[str] = set()
        with contextlib.suppress(OSError):
            self._entries = set(self._path.read_text(encoding="ascii", errors="replace").splitlines())

    def has(self, path: Path, recipe: str) -> bool:
        return path.is_file() and self._entry(path, recipe) in self._entries

    def add(self, path: Path, recipe: str) -> None:
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write(f"{self._entry(path, recipe)}\n")

    def _entry(self, path: Path, recipe: str) -> str:
        status = path.stat()
        return json.dumps([path.name, recipe, status.st_size, status.st_mtime_ns])
