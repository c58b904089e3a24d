"""The numbered lines of a metadata file, and the cells on them."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.text_files import encoding_of

MAX_LINE_CHARS = 1_000_000


def numbered_lines(path: Path, max_chars: int = MAX_LINE_CHARS) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank. Bytes that are not UTF-8 come as surrogates, and spoil only their line."""
    try:
        with path.open("rb") as binary:
            encoding = encoding_of(binary.read(2))
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            for number, line in enumerate(iter(functools.partial(file.readline, max_chars + 1), ""), start=1):
                if "\0" in line:
                    raise SwaraError(f"Line {number} of {path.name} is not plain text. Save it as CSV, in UTF-8.")
                if len(line) > max_chars:
                    raise SwaraError(f"Line {number} of {path.name} has over {max_chars:,} characters.")
                if line.strip(" \t\n\ufeff\xa0\x1a"):
                    yield number, line.rstrip("\n").lstrip("\ufeff")
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise SwaraError(f"{path.name} is damaged UTF-16 text. Save it again, as UTF-8.") from error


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
    cells, position = [], 0
    while position <= len(line):
        if quoted := _quoted_cell(separator).match(line, position):
            cell, end = quoted[1].replace('""', '"'), quoted.end()
        else:
            end = line.find(separator, position) % (len(line) + 1)
            cell = line[position:end]
        cells.append(cell)
        position = end + 1
    return cells
