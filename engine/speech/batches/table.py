"""Reads a batch's table: a text in each row, with an optional voice and file name."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from engine.audio.io.formats import FILE_FORMATS
from engine.errors import SwaraError
from engine.storage.text_files import without_code_fence
from engine.storage.workspace import MAX_NAME_BYTES, is_device_name, name_key
from engine.text.left_out import count_words, has_words
from engine.text.quoting import in_series, quoted

MAX_TABLE_BYTES = 4_000_000
MAX_ROWS = 20_000
_SEPARATORS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_COLUMNS = {
    "text": "text|texts|dialogue|dialog|sentence|script|prompt|content|transcript|speech|line|input",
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
    header: tuple[str, ...]


def read_table(text: str, name: str) -> tuple[list[Row], list[BadRow]]:
    """Return the rows that can be spoken, and all the others. A row with no file name is named by its place."""
    lines = without_code_fence(text).split("\n")
    layout = _find_layout(lines, name)
    above = enumerate(lines[: layout.header_line - 1], start=1)
    bad_rows = [BadRow(n, f"{quoted(x)} is above the header.") for n, x in above if has_words(x) and x[:4] != "sep="]
    records = list(itertools.islice(_records(lines, layout, name), MAX_ROWS + 1))
    if len(records) > MAX_ROWS:
        raise SwaraError(f"{name} has more than {MAX_ROWS:,} rows. Split it up.")
    if not records:
        raise SwaraError(f"{name} has no rows. Give it a header such as text,voice,file and a row for each file.")
    _check_text_column([cells for _, cells in records], layout, name)
    rows: list[Row] = []
    lines_by_file: dict[str, int] = {}
    for place, (line, cells) in enumerate(records, start=1):
        try:
            row = _as_row(line, cells, layout, f"{place:04}")
            earlier = lines_by_file.setdefault(name_key(_without_format(row.file_name)), line)
            if earlier != line:
                raise SwaraError(f"Line {earlier} already has the file name {quoted(row.file_name)}.")
            rows.append(row)
        except SwaraError as error:
            bad_rows.append(BadRow(line, str(error)))
    return rows, bad_rows


def _check_text_column(records: list[list[str]], layout: _Layout, name: str) -> None:
    """Refuse a table whose text would be its rows' numbers, as under "Line", while another column has words."""

    def has_sentences(place: int) -> bool:
        cells = (cells[place] for cells in records if place < len(cells))
        return any(count_words(cell) > 1 and any(map(str.isalpha, cell)) for cell in cells)

    place = layout.places["text"]
    others = [title for x, title in enumerate(layout.header) if x not in layout.places.values() and has_sentences(x)]
    texts = [cells[place].strip() for cells in records if place < len(cells)]
    are_codes = all(re.fullmatch(r"[\w.#-]*\d\w?\.?|", text) for text in texts)
    if others and are_codes and layout.header[place].lower() != "text":
        raise SwaraError(
            f"The column {quoted(layout.header[place])} of {name} has only numbers. "
            f"Is {in_series(list(map(quoted, others)))} to be spoken? Call that column text."
        )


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
                return _Layout(separator, number, places, tuple(map(str.strip, cells)))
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
    """Yield the first line and the cells of each row, unless it is empty or repeats a header of several columns."""
    body = io.StringIO("\n".join(line.lstrip("\ufeff") for line in lines[layout.header_line :]), newline="")
    reader = csv.reader(body, delimiter=layout.separator, skipinitialspace=True)
    has_columns = any(layout.header[1:])
    while True:
        line = layout.header_line + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise SwaraError(f"Line {line} of {name} cannot be read ({error}). Check its quotation marks.") from error
        if cells is None:
            return
        typed = "\n".join(lines[line - 1 : layout.header_line + reader.line_num])
        if "\n" in "".join(cells).strip() and typed.count('"') % 2:
            raise SwaraError(f"Line {line} of {name} opens a quotation mark that is never closed. Close it.")
        if not has_columns and len(cells) > 1:  # With one column, its separators are the text's own.
            typed = typed.rstrip(layout.separator) if layout.header[1:] else typed  # A spreadsheet has padded it.
            cells = [typed if any(map(str.strip, cells[1:])) else cells[0]]
        is_header = has_columns and tuple(map(str.strip, cells)) == layout.header
        if any(map(str.strip, cells)) and not is_header:
            yield line, cells


def _as_row(line: int, cells: list[str], layout: _Layout, default_name: str) -> Row:
    if any(map(str.strip, cells[len(layout.header) :])):
        raise SwaraError(
            f"It has {len(cells)} columns and the header has {len(layout.header)}. "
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
