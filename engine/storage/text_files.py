"""The text files that users bring, and those that they open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.atomic import replacing

# Each stands for a byte that is not text. No file can hold a lone surrogate, whereas a sound one may hold U+FFFD.
_UNDECODED = re.compile("[\udc80-\udcff]+")


def decode_text(data: bytes, name: str, legacy_encoding: str = "windows-1252") -> str:
    """Turn the bytes of the file `name` into text, with every line ended by `\\n`. Refuse a binary file.

    The encoding is that of a byte-order mark, or else UTF-8, where a damaged byte comes as a lone surrogate. A file
    with more damage than UTF-8 is in `legacy_encoding`. Libraries that guess encodings give up UTF-8 at one bad byte.
    """
    from bs4.dammit import EncodingDetector

    data, marked = EncodingDetector.strip_byte_order_mark(data)
    try:
        text = data.decode(marked or "utf-8", "surrogateescape")
        if not marked and not is_storable(text) and len(_UNDECODED.findall(text)) > _num_beyond_ascii(text):
            text = data.decode(legacy_encoding, "surrogateescape")
    except UnicodeDecodeError as error:
        raise SwaraError(f"{name} is not plain text, or was cut off. Save the file as UTF-8 text.") from error
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = _line_at(text.index("\0"), text)
        raise SwaraError(f"Line {line} of {name} is not plain text. Save the file as UTF-8 text.")
    return text


def _num_beyond_ascii(text: str) -> int:
    return len(_UNDECODED.sub("", text)) - len(text.encode("ascii", "ignore"))


def without_damage(text: str, name: str) -> tuple[str, tuple[str, ...]]:
    """Return a decoded text without its damaged bytes, and a warning that names their line if it has any."""
    damage = _UNDECODED.search(text)
    if damage is None:
        return text, ()
    mended, num_places = _UNDECODED.subn("", text)
    where = f"Line {_line_at(damage.start(), text)} of {name}"
    others = f" There are {num_places:,} such places in all." if num_places > 1 else ""
    return mended, (f"{where} has a byte that is not UTF-8 text, which was skipped. Check that line.{others}",)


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
    """Return the text of a file that must be exact, such as settings. Damage is an error that names its line."""
    text = decode_text(read_bytes(path, max_bytes), path.name)
    if damage := _UNDECODED.search(text):
        line = _line_at(damage.start(), text)
        raise SwaraError(f"Line {line} of {path.name} is not UTF-8 text. Save the file as UTF-8.")
    return text


def read_prose(path: Path, max_bytes: int) -> tuple[str, tuple[str, ...]]:
    """Return the text of a file that is to be spoken, and a warning that names the line of any damage."""
    return without_damage(decode_text(read_bytes(path, max_bytes), path.name), path.name)


def _line_at(offset: int, text: str) -> int:
    return text.count("\n", 0, offset) + 1


def without_code_fence(text: str) -> str:
    """Blank the lines of backticks round a file that was copied out of a chat or a Markdown page."""
    return re.sub(r"(?m)^```\w{0,10}[ \t]*$", "", text)


def is_storable(text: str) -> bool:
    """Return whether a text can be written as UTF-8. One with a damaged byte, or any lone surrogate, cannot."""
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def storable(text: str) -> str:
    """Return a text with a question mark for each character that cannot be written as UTF-8."""
    return re.sub("[\ud800-\udfff]", "?", text)


def _spreadsheet_text(value: str) -> str:
    """Escape a cell that a spreadsheet would otherwise run as a formula (CSV injection)."""
    return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV file for a spreadsheet. Without a byte-order mark, Excel misreads any script but Latin."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(header)
        table.writerows([_spreadsheet_text(storable(str(cell))) for cell in row] for row in rows)
