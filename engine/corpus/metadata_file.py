"""Writes the native layout, `metadata.csv`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from engine.storage.atomic import replacing
from engine.storage.text_files import spreadsheet_text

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
    value = spreadsheet_text(value)  # The reader takes its mark off again.
    return '"' + value.replace('"', '""') + '"' if "|" in value or value.startswith('"') else value
