"""Writes the native layout, `metadata.csv`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from engine.storage.atomic import replacing
from engine.storage.text_files import spreadsheet_text

NAME = "metadata.csv"
COLUMNS = ("audio_file", "text", "speaker", "language", "gender")


def format_row(cells: Sequence[str]) -> str:
    """Return one line of the file, with its line break."""
    return "|".join(map(_cell, cells)) + "\n"


def write_metadata(path: Path, rows: Iterable[Sequence[str]], columns: Sequence[str] = COLUMNS) -> int:
    """Write the file whole or not at all, and return the number of rows."""
    count = 0
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(format_row(columns))
        for row in rows:
            file.write(format_row(row))
            count += 1
    return count


def _cell(value: str) -> str:
    value = spreadsheet_text(value)  # The reader takes its mark off again.
    if "|" in value or value.startswith('"'):
        return '"' + value.replace('"', '""') + '"'
    return value
