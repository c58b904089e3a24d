"""The text files that users bring, and those that they open in a spreadsheet."""

import csv
import encodings.aliases
import functools
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.atomic import replacing

# Stands for a byte that is not text. No file can hold a lone surrogate, whereas a sound one may hold U+FFFD.
UNDECODED = "\udcfd"
_UNICODE_ENCODINGS = {"utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"}


def decode_text(data: bytes, name: str, legacy_encoding: str = "windows-1252") -> str:
    """Turn the bytes of the file `name` into text, with every line ended by `\\n`. Refuse a binary file.

    The encoding is the first that fits every byte: that of a byte-order mark, UTF-8, then `legacy_encoding`. If none
    does, the file is taken for damaged Unicode, and `UNDECODED` stands in the damaged places.
    """
    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # Callers report damage themselves, with its line.
    decoded = UnicodeDammit(
        data, user_encodings=["utf-8", legacy_encoding], exclude_encodings=_other_encodings(legacy_encoding)
    )
    text = (decoded.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = _line_of("\0", text)
        raise SwaraError(f"Line {line} of {name} is not plain text. Save the file as UTF-8 text.")
    return text.replace("\ufffd", UNDECODED) if decoded.contains_replacement_characters else text


@functools.cache
def _other_encodings(legacy_encoding: str) -> list[str]:
    """List the encodings that the library must not guess, since a guess turns one damaged byte into mojibake."""
    names = {*encodings.aliases.aliases, *encodings.aliases.aliases.values()}
    names |= {name.replace("_", "-") for name in names}
    return sorted(names - _UNICODE_ENCODINGS - {legacy_encoding})


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return a file's bytes. A file that is too large is refused before it is read."""
    too_large = f"{path.name} is larger than {max_bytes / 1e6:,g} MB. Split it up."
    try:
        if path.stat().st_size > max_bytes:
            raise SwaraError(too_large)
        with path.open("rb") as file:
            data = file.read() if path.is_file() else file.read(max_bytes + 1)  # A pipe has no size.
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > max_bytes:
        raise SwaraError(too_large)
    return data


def read_text(path: Path, max_bytes: int) -> str:
    """Return the text of a file, as `decode_text` reads it. Damage anywhere in it is an error that names the line."""
    text = decode_text(read_bytes(path, max_bytes), path.name)
    if UNDECODED in text:
        line = _line_of(UNDECODED, text)
        raise SwaraError(f"Line {line} of {path.name} is not UTF-8 text. Save the file as UTF-8.")
    return text


def _line_of(char: str, text: str) -> int:
    return text.count("\n", 0, text.index(char)) + 1


def without_code_fence(text: str) -> str:
    """Blank the lines of backticks round a file that was copied out of a chat or a Markdown page."""
    return re.sub(r"(?m)^```\w{0,10}[ \t]*$", "", text)


def is_storable(text: str) -> bool:
    """Return whether a text can be written as UTF-8. One with `UNDECODED` or another lone surrogate cannot."""
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def storable(text: str) -> str:
    """Return a text with a question mark for each character that cannot be written as UTF-8."""
    return re.sub("[\ud800-\udfff]", "?", text)


def spreadsheet_text(value: str) -> str:
    """Mark a cell that a spreadsheet would otherwise run as a formula."""
    return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV file for a spreadsheet. Without a byte-order mark, Excel misreads any script but Latin."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(header)
        table.writerows([spreadsheet_text(storable(str(cell))) for cell in row] for row in rows)
