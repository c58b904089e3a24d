"""`listening.sqlite`: the comparisons, and every vote.

Each comparison's folder holds a copy of its rows, from which it comes back out of the bin, or after damage.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.errors import SwaraError
from engine.storage.atomic import write_bytes, write_lock
from engine.storage.database import DamagedDatabase, open_database, remove_side_files
from engine.storage.repairs import report_repair, set_aside
from engine.storage.stored_json import NewerFormat, check_version, read_json
from engine.storage.workspace import workspace_root
from engine.text.quoting import counted

FORMAT_VERSION = 1
_COPY = "record.json"
# `systems` and `prompts` are JSON lists, and the other tables count places in them.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS comparisons (
    id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT, systems TEXT, prompts TEXT, seed INTEGER, scores TEXT
);
CREATE TABLE IF NOT EXISTS problems (
    comparison INTEGER, system INTEGER, prompt INTEGER, message TEXT, PRIMARY KEY (comparison, system, prompt)
);
CREATE TABLE IF NOT EXISTS votes (
    id INTEGER PRIMARY KEY, trial TEXT UNIQUE, comparison INTEGER, question TEXT, prompt INTEGER, a INTEGER, b INTEGER,
    answer TEXT, listener TEXT, voted_at TEXT
);
PRAGMA user_version = {FORMAT_VERSION};
"""


@dataclass(frozen=True)
class Record:
    """A comparison's rows, without its number."""

    comparison: tuple[str, str, str, int, str | None]
    problems: list[tuple[int, int, str]]
    votes: list[tuple[str, str, int, int, int, str, str, str]]


def store_path() -> Path:
    return workspace_root() / "listening.sqlite"


def comparisons_folder() -> Path:
    return workspace_root() / "comparisons"


@contextmanager
def listening_store() -> Iterator[sqlite3.Connection]:
    """Open the store for one block, making it on first use. Changes are committed if the block ends well."""
    if not _is_ready():
        _make_store()
    try:
        with open_database(store_path(), named_rows=True) as connection:
            yield connection
    except DamagedDatabase as error:
        _make_store()
        raise SwaraError(f"{store_path()} was damaged, and is made again. Try once more.") from error


@contextmanager
def changing(number: int) -> Iterator[sqlite3.Connection]:
    """Open the store to change one comparison, and bring the copy of its rows up to date."""
    with listening_store() as store:
        store.execute("BEGIN IMMEDIATE")
        yield store
        write_copy(store, number)


def write_copy(store: sqlite3.Connection, number: int) -> None:
    """Copy a comparison's rows into its folder, unless they are there already."""
    row = store.execute("SELECT * FROM comparisons WHERE id = ?", [number]).fetchone()
    if row is None:
        return
    problems = store.execute("SELECT system, prompt, message FROM problems WHERE comparison = ?", [number]).fetchall()
    votes = store.execute("SELECT * FROM votes WHERE comparison = ? ORDER BY id", [number]).fetchall()
    stored: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "comparison": row[1:],
        "problems": [problem[:] for problem in problems],
        "votes": [(vote["trial"], *vote[3:]) for vote in votes],
    }
    data = json.dumps(stored).encode()
    path = comparisons_folder() / str(number) / _COPY
    if not path.is_file() or path.read_bytes() != data:
        write_bytes(path, data)


def repair_copy(number: int, title: str) -> None:
    """Write a comparison's copy if it has none, or a damaged one."""
    folder = comparisons_folder() / str(number)
    try:
        read_copy(folder)
    except NewerFormat:
        raise
    except SwaraError:
        if (folder / _COPY).exists():
            report_repair("comparison", f"The spare copy of the votes on {title} was damaged. It is written again.")
        with changing(number):  # It writes the copy.
            pass


def read_copy(folder: Path) -> Record:
    return read_json(Record, folder / _COPY, FORMAT_VERSION)


def add_record(store: sqlite3.Connection, record: Record, number: int | None) -> int:
    """Add a comparison's rows under `number`, or under a new one, and return that."""
    added = store.execute("INSERT INTO comparisons VALUES (?, ?, ?, ?, ?, ?)", [number, *record.comparison])
    number = added.lastrowid or 0
    store.executemany("INSERT INTO problems VALUES (?, ?, ?, ?)", [(number, *row) for row in record.problems])
    votes = [(trial, number, *rest) for trial, *rest in record.votes]
    store.executemany("INSERT OR IGNORE INTO votes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", votes)
    return number


def _is_ready(check_pages: bool = False) -> bool:
    with suppress(DamagedDatabase), open_database(store_path()) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version:
            check_version(str(store_path()), version, FORMAT_VERSION)
            connection.execute("SELECT count(*) FROM sqlite_master")
            return not check_pages or connection.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    return False


def _make_store() -> None:
    """Make the store, in place of any that is damaged, with the comparisons whose folders hold a copy."""
    path = store_path()
    with write_lock(path):
        if _is_ready(check_pages=True):  # Another process has just made it.
            return
        if path.stat().st_size:
            set_aside(path)
            remove_side_files(path)
        folders = [folder for folder in comparisons_folder().glob("*") if folder.name.isdecimal()]
        num_recovered = 0
        with open_database(path) as connection:
            connection.executescript(_SCHEMA)
            for folder in folders:
                with suppress(SwaraError):
                    add_record(connection, read_copy(folder), int(folder.name))
                    num_recovered += 1
    if folders:
        recovered = f"{num_recovered:,} of {counted(len(folders), 'comparison')}"
        report_repair("comparison", f"{path} was damaged. It is made again, with {recovered} and their votes.")
