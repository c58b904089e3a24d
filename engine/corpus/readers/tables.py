"""Reads a table of clips: the native layout, LJSpeech, Common Voice, audiofolder and their variants."""

import itertools
import posixpath
import re
from collections.abc import Callable, Iterator

from engine.corpus.readers.columns import DEVANAGARI, Cells, Columns, find_columns
from engine.corpus.readers.lines import numbered_lines, split_cells
from engine.corpus.readers.locating import Locator, is_audio_name
from engine.corpus.readers.rows import BadRow, Rejected, Row, gender_of, language_code

_SAMPLE_LINES = 200
_MAX_CELL_LINES = 20
_MAX_JOINED_CELLS = 60
_GUARDED_FORMULA = re.compile("^'(?=[-=+@])")  # The mark that keeps a spreadsheet from running a cell.


def read_table(locator: Locator, source: str) -> Iterator[Row | Rejected]:
    def names_audio(cell: str) -> bool:
        cell = cell.strip()
        return is_audio_name(cell) or (
            0 < len(cell) < 200 and locator.find(cell, posixpath.dirname(source)) is not None
        )

    lines = numbered_lines(locator.root / source)
    sample = list(itertools.islice(lines, _SAMPLE_LINES))
    if not sample:
        return
    columns = find_columns(posixpath.basename(source), sample, names_audio)
    for number, cells in _records(itertools.chain(sample, lines), columns, names_audio):
        if number <= columns.header_line:
            if any(is_audio_name(cell.strip()) for cell in cells):
                yield Rejected(source, number, f"The row is above the header, which is on line {columns.header_line}.")
        elif any(map(str.strip, cells)) and not _repeats_header(cells, columns):
            try:
                yield locator.row(source, number, _fields(cells, columns))
            except BadRow as error:
                yield Rejected(source, number, str(error))


def _repeats_header(cells: Cells, columns: Columns) -> bool:
    return bool(columns.header) and all(cell.strip() == name for cell, name in zip(cells, columns.header, strict=False))


def _records(
    lines: Iterator[tuple[int, str]], columns: Columns, names_audio: Callable[[str], bool]
) -> Iterator[tuple[int, Cells]]:
    """Yield each row's first line and its cells. A quoted cell may run on over lines that are not rows."""
    held: list[tuple[int, str]] = []
    while held or (held := list(itertools.islice(lines, 1))):
        number, line = held[0]
        cells, used = split_cells(line, columns.separator), 1
        if line.count('"') % 2 and number > columns.header_line:
            held += itertools.islice(lines, _MAX_CELL_LINES - len(held))
            for count, (_, more) in enumerate(held[1:], start=2):
                own = split_cells(more, columns.separator)
                if any(map(names_audio, own)) or (columns.separator != "," and len(own) >= columns.count):
                    break
                line += "\n" + more
                joined = split_cells(line, columns.separator)
                if line.count('"') % 2 == 0:
                    if len(joined) <= columns.count and not any(cell.lstrip().startswith('"') for cell in joined):
                        cells, used = joined, count
                    break
        del held[:used]
        yield number, cells


def _fields(cells: Cells, columns: Columns) -> dict[str, str]:
    fields = columns.fields(cells)
    could_be_danda = columns.separator == "|" and DEVANAGARI.search(fields.get("text", ""))
    if len(cells) > columns.count or (could_be_danda and _doubts(fields, columns)):
        readings = [columns.fields(reading) for reading in _readings(cells, columns)]
        if not readings:
            raise BadRow(
                f"The row has {len(cells)} columns and the file has {columns.count}. "
                f"Put quotation marks round a text that holds {columns.separator!r}."
            )
        fields = min(reversed(readings), key=lambda reading: _doubts(reading, columns))
    return {field: _GUARDED_FORMULA.sub("", value) if value[0] == "'" else value for field, value in fields.items()}


def _readings(cells: Cells, columns: Columns) -> Iterator[Cells]:
    """Yield the ways to fit the cells into the columns, if separators were typed inside the text."""
    if not any(map(str.strip, cells[columns.count :])):
        yield cells
    if "text" not in columns.positions:
        return
    first, width = min(columns.positions["text"]), len(columns.positions["text"])
    for extra in range(1, min((len(cells) - first) // width, _MAX_JOINED_CELLS)):
        end = first + width * (extra + 1)
        texts = [_rejoin(cells[start : start + extra + 1], columns.separator) for start in range(first, end, extra + 1)]
        reading = [*cells[:first], *filter(None, texts), *cells[end:]]
        if all(texts) and not any(map(str.strip, reading[columns.count :])):
            yield reading


def _rejoin(pieces: Cells, separator: str) -> str | None:
    """Return the text that was split into `pieces`, or None if they do not look like one text."""
    if separator == "|":
        is_hindi = DEVANAGARI.search(pieces[0]) and all(DEVANAGARI.search(p) or not p.strip() for p in pieces)
        return "। ".join(piece.strip() for piece in pieces).replace("। ।", "॥") if is_hindi else None
    follows_comma = all(re.match(r" +\S|\d{2,3}\b", piece) for piece in pieces[1:])
    return separator.join(pieces) if separator != "\t" and follows_comma else None


def _doubts(fields: dict[str, str], columns: Columns) -> int:
    """Count the signs that the cells have slipped into the wrong columns."""
    speaker, gender = fields.get("speaker", ""), fields.get("gender", "")
    return (
        3 * (language_code(fields.get("language", "")) is None)
        + sum(field in columns.positions and field not in fields for field in ("speaker", "language"))
        + (len(speaker.split()) > 3)
        + bool(gender and not gender_of(gender))
    )
