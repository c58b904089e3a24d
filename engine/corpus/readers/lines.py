"""The numbered lines of a metadata file, and the cells on them."""

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.text_files import decode_text, read_bytes

MAX_LIST_BYTES = 2_000_000_000  # About ten million rows. A list is held in memory while it is read.
_MAX_LINE_CHARS = 1_000_000
_START_BYTES = 4 * _MAX_LINE_CHARS + 8  # Enough to tell that the first line is too long.
_PADDING_SAMPLE = 50  # Lines.
_BLANK = " \t\ufeff\xa0\x1a"

NumberedLine = tuple[int, str]


def numbered_lines(path: Path, max_chars: int = _MAX_LINE_CHARS) -> Iterator[NumberedLine]:
    """Yield the lines that are not blank. A damaged byte comes as a lone surrogate, and so spoils only its line."""
    text = decode_text(read_bytes(path, MAX_LIST_BYTES), path.name)
    yield from _unpadded(_split_lines(text, path.name, max_chars))


def first_lines(path: Path, count: int, max_chars: int = _MAX_LINE_CHARS) -> list[NumberedLine]:
    """Return the first lines of a file that may be huge, to recognise it by. Only its first 4 MB are read."""
    try:
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror}.") from error
    lines = _unpadded(_split_lines(decode_text(start, path.name), path.name, max_chars))
    return list(itertools.islice(lines, count))


def _split_lines(text: str, name: str, max_chars: int) -> Iterator[NumberedLine]:
    """Yield one line at a time. A list of them all would double the memory."""
    for number, match in enumerate(re.finditer("^.*", text, re.MULTILINE), start=1):
        line = match[0]
        if len(line) > max_chars:
            raise SwaraError(f"Line {number} of {name} has over {max_chars:,} characters.")
        if line.strip(_BLANK):
            yield number, line.lstrip("\ufeff")  # Files that were joined have a byte-order mark at each join.


def _unpadded(lines: Iterator[NumberedLine]) -> Iterator[NumberedLine]:
    """Undo what a spreadsheet does to a file of bars or tabs: it splits rows at commas, pads them and quotes them."""
    sample = list(itertools.islice(lines, _PADDING_SAMPLE))
    padding = _padding_of([line for _, line in sample])
    for number, line in itertools.chain(sample, lines):
        if padding:
            line = padding.join(split_cells(line, padding)).rstrip(padding)
        if line:
            yield number, line


def _padding_of(lines: list[str]) -> str | None:
    """Return the spreadsheet's separator, if it gives every line the same number of cells and some are padding."""
    for padding in ",;":
        rows = [split_cells(line, padding) for line in lines]
        is_padded = [len(cells) > 1 and not cells[-1] for cells in rows]
        has_own_separator = sum(bool(re.search("[|\t]", cells[0])) for cells in rows) > len(rows) / 2
        is_even = len({len(cells) for cells in rows}) == 1
        if has_own_separator and is_even and (is_padded[0] or sum(is_padded) > 1):
            return padding
    return None


@functools.cache
def _quoted_cell(separator: str) -> re.Pattern[str]:
    return re.compile(f' *"((?:[^"]|"")*+)" *(?={re.escape(separator)}|\\Z)')


def split_cells(line: str, separator: str) -> list[str]:
    """Split a line, taking a quotation mark as CSV quoting only where it closes at the end of its cell.

    The csv module cannot serve here: a transcript that opens a quotation and never closes it would swallow the rows
    that follow.
    """
    if '"' not in line:
        return line.split(separator)
    cells = []
    start = 0
    while start <= len(line):
        if quoted := _quoted_cell(separator).match(line, start):
            end = quoted.end()
            cells.append(quoted[1].replace('""', '"'))
        else:
            end = line.find(separator, start)
            if end < 0:
                end = len(line)
            cells.append(line[start:end])
        start = end + 1
    return cells
