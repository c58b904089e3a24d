"""`edits.jsonl`: a copy of all in an index that the dataset's own files could not give again.

Its first line says where the dataset came from. Each other line is an edit, or the number of a step that was undone.
The index stores the journal's length, so that each can tell that the other has been cut.
"""

import json
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from engine.storage.atomic import replacing
from engine.storage.stored_json import parse_json

FORMAT_VERSION = 1
JOURNAL = "edits.jsonl"
_EDITS = "SELECT step, audio_file, field, value FROM edits"

Edit = tuple[int, str, str, object]
"""A step, an audio file, a field and its new value."""


@dataclass(frozen=True)
class Origin:
    origin: str
    synthetic: bool


def stored_length(index: sqlite3.Connection) -> int | None:
    """Return the length in bytes that the journal should have, or None if there never was one."""
    row = index.execute("SELECT value FROM about WHERE key = 'journal_bytes'").fetchone()
    return int(row[0]) if row else None


def actual_length(folder: Path) -> int:
    path = folder / JOURNAL
    return path.stat().st_size if path.exists() else 0


def rewrite(index: sqlite3.Connection, folder: Path) -> None:
    """Write the whole journal from the index. The caller holds the index's write lock."""
    about = dict(index.execute("SELECT key, value FROM about"))
    first = {"format_version": FORMAT_VERSION, "origin": about["origin"], "synthetic": about["synthetic"] == "1"}
    with replacing(folder / JOURNAL) as partial, partial.open("wb") as file:
        file.write(_line(first))
        file.writelines(_line(list(edit)) for edit in index.execute(_EDITS))
    _store_length(index, folder)


def append(index: sqlite3.Connection, folder: Path, entries: Iterable[object]) -> None:
    """Add what has just been done to the index, inside its transaction."""
    if stored_length(index) != actual_length(folder):
        rewrite(index, folder)
        return
    with (folder / JOURNAL).open("ab") as file:
        file.writelines(map(_line, entries))
        file.flush()
        os.fsync(file.fileno())
    _store_length(index, folder)


def edits_of_step(index: sqlite3.Connection, step: int) -> Iterable[list[object]]:
    return map(list, index.execute(f"{_EDITS} WHERE step = ?", [step]))


def read_journal(folder: Path) -> tuple[Origin, list[Edit]]:
    """Return the dataset's origin, and the edits that hold. A line that was cut short is passed over."""
    path = folder / JOURNAL
    steps: dict[int, list[Edit]] = {}
    with path.open("rb") as file:
        origin = parse_json(Origin, file.readline(), str(path), FORMAT_VERSION)
        for line in file:
            try:
                entry = json.loads(line)
            except ValueError:
                continue
            if isinstance(entry, int):
                steps.pop(entry, None)
            elif isinstance(entry, list) and len(entry) == 4:
                steps.setdefault(entry[0], []).append(tuple(entry))
    return origin, [edit for edits in steps.values() for edit in edits]


def _store_length(index: sqlite3.Connection, folder: Path) -> None:
    index.execute("INSERT OR REPLACE INTO about VALUES ('journal_bytes', ?)", [actual_length(folder)])


def _line(entry: object) -> bytes:
    return json.dumps(entry).encode() + b"\n"
