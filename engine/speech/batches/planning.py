"""Plans a batch, a section for each row, and writes its files.

Each file is written as soon as its row is spoken, and a journal remembers which are done.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.audio.io.formats import Delivery
from engine.errors import Cancelled, SwaraError
from engine.models.voice import Voice
from engine.runtime.progress import Progress, ignore_progress
from engine.speech.batches.table import BadRow, Row, has_format
from engine.speech.chapters.joining import write_lines
from engine.speech.chapters.narration import narrate
from engine.speech.chapters.planning import Planned, Planner, ReadingOptions, with_named_takes
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter, Section
from engine.speech.synthesis import END_S
from engine.storage.integrity import value_checksum
from engine.storage.outputs import FolderJournal

_MAX_QUOTED_ROWS = 5


def plan_batch(
    table: tuple[Sequence[Row], Sequence[BadRow]],
    voice: Voice | None,
    find_voice: Callable[[str], Voice | None],
    options: ReadingOptions,
    progress: Progress,
) -> tuple[Planned, list[BadRow]]:
    """Plan the rows that can be spoken, and return all the others too. `voice` speaks the rows that name none."""
    rows = table[0]
    bad_rows = list(table[1])
    planner = Planner({}, options, progress)
    voices: dict[str, Voice | None] = {NARRATOR: voice}
    for index, row in enumerate(rows):
        progress(index / len(rows), "Preparing the rows")
        try:
            if row.voice not in voices:
                voices[row.voice] = find_voice(row.voice)
            planner.cast[row.voice] = voices[row.voice]  # With no voice, each row has that of its own language.
            lead_s = planner.add(row.text, row.voice, END_S, stands_alone=True)
        except Cancelled:
            raise
        except SwaraError as error:
            bad_rows.append(BadRow(row.line, str(error)))
            continue
        planner.end_section(f"Line {row.line}", file_name=row.file_name, lead_s=lead_s)
    bad_rows.sort()
    if not planner.lines:
        raise SwaraError(f"No row can be spoken. {' '.join(map(str, bad_rows[:_MAX_QUOTED_ROWS]))}")
    plan, used = planner.finish(kind="batch")
    plan = dataclasses.replace(plan, warnings=(*map(str, bad_rows), *plan.warnings))
    return with_named_takes(plan, used), bad_rows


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
    digests = {section: _row_digest(chapter, section, delivery) for section in sections}
    wanted = [section for section in sections if not journal.has(paths[section], digests[section])]
    journal.check_own(paths[section] for section in wanted)
    section_of = {number: section for section in wanted for number in section.numbers}

    def write_if_spoken(section: Section) -> None:
        if all(map(chapter.notes, section.numbers)):
            journal.claim(paths[section])
            write_row(chapter, section, paths[section], delivery)
            journal.add(paths[section], digests[section])

    for section in wanted:
        write_if_spoken(section)
    narrate(chapter, progress, section_of, lambda number: write_if_spoken(section_of[number]))
    return BatchResult(list(paths.values()), len(sections) - len(wanted))


def _row_digest(chapter: Chapter, section: Section, delivery: Delivery) -> str:
    """Return a digest of all that decides a row's audio. The count after a take's name depends on other rows."""
    lines = [(line.take.partition("-")[0], line.pause_s) for line in chapter.plan.lines[section.first : section.stop]]
    return value_checksum((lines, section.lead_s, delivery, chapter.plan.check), 20)
