"""Plans a batch: a section for each row."""

import dataclasses
from collections.abc import Callable, Sequence

from engine.errors import Cancelled, SwaraError
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.speech.batches.table import BadRow, Row
from engine.speech.chapters.planning import Planned, Planner, ReadingOptions, with_named_takes
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.synthesis import END_S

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
    return (with_named_takes(plan, used), used), bad_rows
