"""Writes the native layout, `metadata.csv`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from engine.storage.atomic import replacing

NAME = "metadata.csv"
COLUMNS = ("audio_file", "text", "speaker", "language", "gender")


def format_row(cells: Sequence[str]) -> str:
    return "|".join(map(_cell, cells)) + "\n"


def write_metadata(path: Path, rows: Iterable[Sequence[str]], columns: Sequence[str] = COLUMNS) -> int:
    """Return the number of rows written."""
    count = 0
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(format_row(columns))
        for count, row in enumerate(rows, start=1):  # noqa: B007
            file.write(format_row(row))
    return count


def _cell(value: str) -> str:
    if value.startswith(("=", "+", "-", "@")):
        value = "'" + value  # Or a spreadsheet would run it. The reader takes the mark off again.
    return '"' + value.replace('"', '""') + '"' if "|" in value or value.startswith('"') else value
