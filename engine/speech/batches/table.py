"""Reads a batch's table: a text in each row, with an optional voice and file name."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from engine.audio.io.formats import FILE_FORMATS
from engine.errors import SwaraError
from engine.storage.text_files import without_code_fence
from engine.storage.workspace import MAX_NAME_BYTES, is_device_name, name_key
from engine.text.quoting import quoted

MAX_TABLE_BYTES = 4_000_000
MAX_ROWS = 20_000
_SEPARATORS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_COLUMNS = {
    "text": "text|texts|line|sentence|script|prompt|content|transcript|input",
    "voice": "voice|voicename|speaker",
    "file": "file|filename|name|out|output|outputfile|audio|audiofile",
}
_OTHER_AUDIO = (".ogg", ".aac", ".aiff", ".wma", ".mp4", ".m4b", ".webm")


@dataclass(frozen=True)
class Row:
    line: int
    text: str
    voice: str  # Empty for the batch's own.
    file_name: str  # It may lack an ending.


@dataclass(frozen=True, order=True)
class BadRow:
    line: int
    reason: str

    def __str__(self) -> str:
        return f"Line {self.line} was left out. {self.reason}"


@dataclass(frozen=True)
class _Layout:
    separator: str
    header_line: int
    places: dict[str, int]
    num_columns: int


def read_table(text: str, name: str) -> tuple[list[Row], list[BadRow]]:
    """Return the rows that can be spoken, and the others. A row with no file name is named by its place."""
    lines = without_code_fence(text).split("\n")
    layout = _find_layout(lines, name)
    rows: list[Row] = []
    bad_rows: list[BadRow] = []
    lines_by_file: dict[str, int] = {}
    for place, (line, cells) in enumerate(_records(lines, layout, name), start=1):
        if place > MAX_ROWS:
            raise SwaraError(f"{name} has more than {MAX_ROWS:,} rows. Split it up.")
        try:
            row = _as_row(line, cells, layout, f"{place:04}")
            earlier = lines_by_file.setdefault(name_key(_without_format(row.file_name)), line)
            if earlier != line:
                raise SwaraError(f"Line {earlier} already has the file name {quoted(row.file_name)}.")
            rows.append(row)
        except SwaraError as error:
            bad_rows.append(BadRow(line, str(error)))
    if not rows and not bad_rows:
        raise SwaraError(f"{name} has no rows. Give it a header such as text,voice,file and a row for each file.")
    return rows, bad_rows


def has_format(file_name: str) -> bool:
    """Return whether a file name ends in that of a format."""
    return PurePath(file_name).suffix.lower()[1:] in FILE_FORMATS


def _without_format(file_name: str) -> str:
    return PurePath(file_name).stem if has_format(file_name) else file_name


def _find_layout(lines: list[str], name: str) -> _Layout:
    """Find the header, which names a column of text."""
    for number, line in enumerate(lines[:_MAX_LINES_ABOVE_HEADER], start=1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line[:1000]], delimiter=separator, skipinitialspace=True), [])
            places = _places(cells)
            if "text" in places and (separator in line or len(cells) == 1):
                return _Layout(separator, number, places, len(cells))
    raise SwaraError(f"{name} has no header with a column called text. Make its first row: text,voice,file")


def _places(cells: list[str]) -> dict[str, int]:
    """Return the place of each column that a header names. Its own name counts before any other."""
    words = [re.sub(r"\(.*\)|[\W_]", "", cell).lower() for cell in cells]
    places = {}
    for column, names in _COLUMNS.items():
        if found := next((name for name in names.split("|") if name in words), None):
            places[column] = words.index(found)
    return places


def _records(lines: list[str], layout: _Layout, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line and the cells of each row that is not empty or the header again."""
    body = io.StringIO("\n".join(line.lstrip("\ufeff") for line in lines[layout.header_line :]), newline="")
    reader = csv.reader(body, delimiter=layout.separator, skipinitialspace=True)
    while True:
        line = layout.header_line + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise SwaraError(f"Line {line} of {name} cannot be read ({error}). Check its quotation marks.") from error
        if cells is None:
            return
        if (
            "\n" in "".join(cells).strip()
            and "".join(lines[line - 1 : layout.header_line + reader.line_num]).count('"') % 2
        ):
            raise SwaraError(f"Line {line} of {name} opens a quotation mark that is never closed. Close it.")
        if any(map(str.strip, cells)) and _places(cells) != layout.places:
            yield line, cells


def _as_row(line: int, cells: list[str], layout: _Layout, default_name: str) -> Row:
    if layout.num_columns == 1:  # Its commas can only be the text's own.
        cells = [f"{layout.separator} ".join(filter(str.strip, cells))]
    if any(map(str.strip, cells[layout.num_columns :])):
        raise SwaraError(
            f"It has {len(cells)} columns and the header has {layout.num_columns}. "
            f"Put quotation marks round a text that holds {layout.separator!r}."
        )
    values = {column: cells[place].strip() for column, place in layout.places.items() if place < len(cells)}
    if not values.get("text"):
        raise SwaraError("It has no text.")
    file_name = unicodedata.normalize("NFC", values.get("file") or default_name)
    _check_file_name(file_name)
    return Row(line, values["text"], values.get("voice", ""), file_name)


def _check_file_name(name: str) -> None:
    is_unsafe = re.search(r'[<>:"/\\|?*\x00-\x1f]|^\.|\.$', name) is not None or is_device_name(name)
    if is_unsafe or len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        raise SwaraError(f"{quoted(name)} cannot be a file name. Use a short name, with no folder and no signs.")
    if name.lower().endswith(_OTHER_AUDIO):
        raise SwaraError(f"{quoted(name)} is in a format that a batch does not write. Use {', '.join(FILE_FORMATS)}.")
