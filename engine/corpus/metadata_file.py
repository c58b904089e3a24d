"""Writes the native layout, `metadata.csv`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from engine.storage.atomic import replacing

NAME = "metadata.csv"
COLUMNS = ("audio_file", "text", "speaker", "language", "gender")
# A spreadsheet splits these rows at commas or semicolons, so a formula could start after either.
_FORMULA = re.compile('(^|[,;])(?="*[-=+@])')
_ESCAPED_FORMULA = re.compile("(^|[,;])'(?=\"*[-=+@])")


def format_row(cells: Sequence[str]) -> str:
    """Return one line of the file, with its line break."""
    return "|".join(map(_cell, cells)) + "\n"


def write_metadata(
    path: Path, rows: Iterable[Sequence[str]], columns: Sequence[str] = COLUMNS, encoding: str = "utf-8"
) -> int:
    """Write the file whole or not at all, and return the number of rows."""
    count = 0
    with replacing(path) as partial, partial.open("w", encoding=encoding, newline="") as file:
        file.write(format_row(columns))
        for row in rows:
            file.write(format_row(row))
            count += 1
    return count


def unescape_formula(value: str) -> str:
    """Undo the escaping: take out the apostrophes that keep a spreadsheet from running a text as a formula."""
    return _ESCAPED_FORMULA.sub(r"\1", value) if "'" in value else value


def _cell(value: str) -> str:
    value = _FORMULA.sub(r"\1'", value)
    if "|" in value or value.startswith('"'):
        return '"' + value.replace('"', '""') + '"'
    return value
