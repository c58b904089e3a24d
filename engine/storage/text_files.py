"""The text files that users bring, and those that they open in a spreadsheet."""

import codecs
from pathlib import Path

from engine.errors import SwaraError


def encoding_of(start: bytes) -> str:
    """UTF-8, unless the file's byte-order mark says UTF-16."""
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > max_bytes:
        raise SwaraError(f"{path.name} is larger than {max_bytes / 1e6:g} MB. Split it up.")
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SwaraError(f"Line {line} of {path.name} is not UTF-8 text. Save the file as UTF-8.") from error
    if "\0" in text:
        raise SwaraError(f"{path.name} is not plain text. Save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def spreadsheet_text(value: str) -> str:
    """Mark a cell that a spreadsheet would otherwise run as a formula."""
    return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
