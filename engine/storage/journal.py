"""Journals: append-only JSON Lines files that survive a kill or a full disk in the middle of a write.

Such a write leaves a torn last line. Reading skips it, and the next append starts a new line, so it spoils no other.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


def read_entries(path: Path, last_bytes: int = 0) -> Iterator[Any]:
    """Yield the value of each whole line, or of those in the file's `last_bytes`. A missing file has none."""
    with suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as file:
        if last_bytes:
            file.seek(max(0, path.stat().st_size - last_bytes))
        for line in file:
            try:
                entry = json.loads(line)
            except ValueError:
                continue
            if line.endswith((b"\n", b"]", b"}")):  # A torn number would still parse, as another number.
                yield entry


def append_entries(path: Path, entries: Iterable[object], sync: bool = False) -> None:
    """Append a line for each entry. With `sync`, wait until they are on the disk."""
    append_lines(path, (json.dumps(entry) + "\n" for entry in entries), sync)


def append_lines(path: Path, lines: Iterable[str], sync: bool = False) -> None:
    """Append lines, each with its line break, to any text file. A torn last line is ended first."""
    with path.open("a", encoding="utf-8", newline="") as file:
        if is_torn(path):
            file.write("\n")
        file.writelines(lines)
        if sync:
            file.flush()
            os.fsync(file.fileno())


def is_torn(path: Path) -> bool:
    """Return whether a file ends in the middle of a line."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1))
        return file.read(1) not in (b"", b"\n")
