"""Reads the rows of a table, however its cells were quoted and whatever separators were typed inside its texts.

Slicing keeps a journal beside its table, `.slices.jsonl`, of where each clip came from and its ASR transcript. That
lets slicing resume, and marks a transcript as a machine's for as long as nobody has changed it.
"""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from engine.corpus.metadata_file import unescape_formula
from engine.corpus.readers.columns import DEVANAGARI, Cells, Columns, NamesAudio, find_header, guess_columns
from engine.corpus.readers.lines import NumberedLine, numbered_lines, split_cells
from engine.corpus.readers.rows import BadRow, Locator, Rejected, Row, gender_of, is_audio_name, language_code
from engine.errors import SwaraError
from engine.storage.journal import append_entries, read_entries
from engine.storage.stored_json import check_shape, check_version

_JOURNAL_VERSION = 1
JOURNAL = ".slices.jsonl"
SAMPLE_LINES = 200  # A table's shape is told from this many lines.
_MAX_CELL_LINES = 20
_MAX_JOINED_CELLS = 60
_MAX_PATH_CHARS = 200


@dataclass(frozen=True)
class Slice:
    """One clip that was cut from a recording."""

    audio_file: str
    text: str
    speaker: str
    language: str
    recording: str  # A hash of the recording's bytes.
    recording_name: str
    start_s: float
    end_s: float
    is_last: bool


def read_journal(folder: Path) -> list[Slice]:
    """Return the slices that have been made in a folder, in order."""
    path = folder / JOURNAL
    slices = []
    for entry in read_entries(path):  # The slice of a torn line is made again.
        if isinstance(entry, dict) and isinstance(entry.get("format_version"), int):
            check_version(str(path), entry["format_version"], _JOURNAL_VERSION)
            with suppress(SwaraError):
                slices.append(check_shape(Slice, entry, str(path)))
    return slices


def add_to_journal(folder: Path, entry: Slice) -> None:
    """Add a slice, and wait until it is on the disk."""
    append_entries(folder / JOURNAL, [{"format_version": _JOURNAL_VERSION, **asdict(entry)}], sync=True)


def read_table(locator: Locator, source: str, columns: Columns | None = None) -> Iterator[Row | Rejected]:
    """Yield the rows of the table `source`. Without `columns`, its header gives them, or else they are guessed."""
    slices = read_journal((locator.root / source).parent)
    unreviewed = {posixpath.basename(entry.audio_file): entry.text for entry in slices}
    for row in _read_rows(locator, source, columns):
        if isinstance(row, Row) and unreviewed and row.text:
            row = row._replace(machine_made=unreviewed.get(posixpath.basename(row.audio_file)) == row.text)
        yield row
    for last in {entry.recording: entry for entry in slices}.values():  # Each recording's last slice.
        if not last.is_last:
            minutes, seconds = divmod(round(last.end_s), 60)
            stopped = f"Slicing stopped at {minutes}:{seconds:02}, so the rest of this recording is missing. Resume it."
            yield Rejected(last.recording_name, 1, stopped)


def _read_rows(locator: Locator, source: str, columns: Columns | None) -> Iterator[Row | Rejected]:
    def names_audio(cell: str) -> bool:
        cell = cell.strip()
        if is_audio_name(cell):
            return True
        return 0 < len(cell) < _MAX_PATH_CHARS and locator.find(cell, posixpath.dirname(source)) is not None

    lines = numbered_lines(locator.root / source)
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    if not sample:
        return
    columns = columns or _find_columns(posixpath.basename(source), sample, names_audio)
    for number, cells in _records(itertools.chain(sample, lines), columns, names_audio):
        if number <= columns.header_line:
            if any(is_audio_name(cell.strip()) for cell in cells):
                yield Rejected(source, number, f"The row is above the header, which is on line {columns.header_line}.")
        elif not _are_blank(cells) and not _repeats_header(cells, columns):
            try:
                yield locator.row(source, number, _fields(cells, columns))
            except BadRow as error:
                yield Rejected(source, number, str(error))


def _find_columns(name: str, sample: Sequence[NumberedLine], names_audio: NamesAudio) -> Columns:
    columns = find_header(sample) or guess_columns(name, [line for _, line in sample], names_audio)
    if "text" not in columns.positions and len(columns.header) > len(columns.positions):
        raise SwaraError(f"{name} has no column called text (it has: {', '.join(columns.header)}). Rename it.")
    return columns


def _are_blank(cells: Cells) -> bool:
    return not any(map(str.strip, cells))


def _repeats_header(cells: Cells, columns: Columns) -> bool:
    return bool(columns.header) and all(cell.strip() == name for cell, name in zip(cells, columns.header, strict=False))


def _records(lines: Iterator[NumberedLine], columns: Columns, names_audio: NamesAudio) -> Iterator[tuple[int, Cells]]:
    """Yield each row's first line and its cells. A quoted cell may run on over lines that are not rows."""
    pending = list(itertools.islice(lines, 1))
    while pending:
        number, line = pending[0]
        cells = split_cells(line, columns.separator)
        num_lines = 1
        if line.count('"') % 2 and number > columns.header_line:
            pending += itertools.islice(lines, _MAX_CELL_LINES - len(pending))
            if joined := _join_lines([text for _, text in pending], columns, names_audio):
                cells, num_lines = joined
        yield number, cells
        pending = pending[num_lines:] or list(itertools.islice(lines, 1))


def _join_lines(lines: list[str], columns: Columns, names_audio: NamesAudio) -> tuple[Cells, int] | None:
    """Return the cells of a row whose quotation closes on a later line, and its number of lines, if it is one row."""
    joined = lines[0]
    for num_lines, line in enumerate(lines[1:], start=2):
        own_cells = split_cells(line, columns.separator)
        fills_a_row = columns.separator != "," and len(own_cells) >= columns.count
        if fills_a_row or any(names_audio(cell) for cell in own_cells):
            return None
        joined += "\n" + line
        if joined.count('"') % 2 == 0:
            cells = split_cells(joined, columns.separator)
            is_quoted = all('"' + cell.replace('"', '""') + '"' in joined for cell in cells if "\n" in cell)
            if len(cells) > columns.count or not is_quoted:
                return None
            return cells, num_lines
    return None


def _fields(cells: Cells, columns: Columns) -> dict[str, str]:
    """Return a row's fields. Where a separator may belong to the text, take the least doubtful reading."""
    fields = columns.fields(cells)
    could_be_danda = columns.separator == "|" and DEVANAGARI.search(fields.get("text", ""))
    if len(cells) > columns.count or (could_be_danda and _count_doubts(fields, columns)):
        readings = [columns.fields(reading) for reading in _readings(cells, columns)]
        if not readings:
            raise BadRow(
                f"The row has {len(cells)} columns and the file has {columns.count}. "
                f"Put quotation marks round a text that holds {columns.separator!r}."
            )
        fields = min(reversed(readings), key=lambda reading: _count_doubts(reading, columns))
    return {field: unescape_formula(value) for field, value in fields.items()}


def _readings(cells: Cells, columns: Columns) -> Iterator[Cells]:
    """Yield the ways to fit the cells into the columns, if separators were typed inside the text."""
    if _are_blank(cells[columns.count :]):
        yield cells
    if "text" not in columns.positions:
        return
    first = min(columns.positions["text"])
    num_texts = len(columns.positions["text"])
    max_pieces = min((len(cells) - first) // num_texts, _MAX_JOINED_CELLS)
    for num_pieces in range(2, max_pieces + 1):
        end = first + num_texts * num_pieces
        starts = range(first, end, num_pieces)
        texts = [_rejoin(cells[start : start + num_pieces], columns.separator) for start in starts]
        reading = cells[:first] + texts + cells[end:]
        if all(texts) and _are_blank(reading[columns.count :]):
            yield reading


def _rejoin(pieces: Cells, separator: str) -> str:
    """Return the text that was split into `pieces`, or "" if they do not look like one text."""
    if separator == "|":
        stripped = [piece.strip() for piece in pieces]
        if stripped[0] and all(DEVANAGARI.search(piece) for piece in stripped if piece):
            return "। ".join(stripped).replace("। ।", "॥")
    elif separator != "\t" and all(re.match(r" +\S|\d{2,3}\b", piece) for piece in pieces[1:]):
        return separator.join(pieces)  # In a text, a comma has a space or a group of digits after it.
    return ""


def _count_doubts(fields: dict[str, str], columns: Columns) -> int:
    """Count the signs that the cells have slipped into the wrong columns."""
    doubts = 0
    if language_code(fields.get("language", "")) is None:
        doubts += 3
    for field in ("speaker", "language"):
        if field in columns.positions and field not in fields:
            doubts += 1
    if len(fields.get("speaker", "").split()) > 3:
        doubts += 1
    if "gender" in fields and not gender_of(fields["gender"]):
        doubts += 1
    return doubts
