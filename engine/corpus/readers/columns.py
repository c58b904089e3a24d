"""Which column of a table holds what, as its header says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from engine.corpus.readers.lines import NumberedLine, split_cells
from engine.corpus.readers.rows import fields_named

SEPARATORS = "|\t;,"
DEVANAGARI = re.compile("[\u0900-\u097f]")  # People type its full stop, the danda, as a bar.
MAX_TITLE_LINES = 30  # A header may be this far down.

Cells = list[str]


@dataclass(frozen=True)
class Columns:
    """The shape of a table."""

    separator: str
    count: int
    positions: dict[str, list[int]]  # For each field, the columns to take it from: the first that is not blank.
    header_line: int = 0
    header: tuple[str, ...] = ()

    def fields(self, cells: Cells) -> dict[str, str]:
        """Return the fields of a row that are not blank."""
        fields = {}
        for field, positions in self.positions.items():
            for position in positions:
                value = cells[position].strip() if position < len(cells) else ""
                if value:
                    fields[field] = value
                    break
        return fields


def find_header(sample: Sequence[NumberedLine]) -> Columns | None:
    """Find the first line that names a column of audio and at least one other field."""
    for number, line in sample[:MAX_TITLE_LINES]:
        for separator in SEPARATORS:
            names = [name.strip() for name in split_cells(line, separator)]
            while names and not names[-1]:
                names.pop()
            positions = fields_named(names)
            if "audio" in positions and len(positions) > 1:
                # Only the text falls back on another column, as a blank normalised text does on the raw one.
                positions = {field: found if field == "text" else found[:1] for field, found in positions.items()}
                return Columns(separator, len(names), positions, number, tuple(names))
    return None
