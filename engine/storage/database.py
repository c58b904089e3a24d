"""Opens SQLite databases, and turns their failures into errors that name the file and the remedy."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Literal
from urllib.parse import quote

from engine.errors import SwaraError
from engine.storage.files import remove_file

Mode = Literal["ro", "rw", "rwc"]  # SQLite's names: read only, read and write, and also create.

# The other subclasses of DatabaseError, such as a broken constraint, are faults of the code and not of the file.
_FILE_ERRORS = (sqlite3.DatabaseError, sqlite3.OperationalError)
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space, and try again.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space, and try again.",
    sqlite3.SQLITE_BUSY: "Wait for the other work on it to end, and try again.",
}
_OTHER_REMEDY = "Check that its folder is there and can be written."
_SIDE_FILES = ("-wal", "-shm", "-journal")


class DamagedDatabase(SwaraError):
    """A database that was cut short, emptied or written over."""


@contextmanager
def open_database(
    path: Path,
    mode: Mode = "rwc",
    *,
    timeout_s: float = 60,
    named_rows: bool = False,
    remedy: str = "Restore it from a backup, or delete it.",
) -> Iterator[sqlite3.Connection]:
    """Open a database for one block. Commit if the block ends well, roll back if not, and close.

    `rwc` makes the file and its folder where they are missing. `timeout_s` is how long to wait for another writer.
    With `named_rows`, rows are `sqlite3.Row`. A damaged, locked or full database raises a SwaraError that names
    the file and the cause. `remedy` says what to do about damage.
    """
    if mode == "rwc":
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SwaraError(f"{path} cannot be used: {error.strerror}. Check the folder and free space.") from error
    try:
        with closing(connect(path, mode, timeout_s=timeout_s)) as connection, connection:
            if named_rows:
                connection.row_factory = sqlite3.Row
            yield connection
    except sqlite3.DatabaseError as error:
        if type(error) not in _FILE_ERRORS:
            raise
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The upper bits tell finer kinds apart.
        if code in _DAMAGE_CODES:
            raise DamagedDatabase(f"{path} is damaged: {error}. {remedy}") from error
        raise SwaraError(f"{path} cannot be used: {error}. {_REMEDIES.get(code, _OTHER_REMEDY)}") from error


def discard_if_damaged(cache: Path) -> None:
    """Delete a database that is only a cache, if it was cut short or written over."""
    try:
        with open_database(cache) as database:
            database.execute("SELECT count(*) FROM sqlite_master")
    except DamagedDatabase:
        remove_side_files(cache)
        remove_file(cache)


def remove_side_files(path: Path) -> None:
    """Delete a database's logs, which SQLite would otherwise play into a new database of the same name."""
    for ending in _SIDE_FILES:
        remove_file(path.with_name(path.name + ending))


def connect(path: Path | None, mode: Mode = "rwc", *, timeout_s: float = 60) -> sqlite3.Connection:
    """Return a connection that outlives a block. The caller commits it, closes it and handles its errors.

    With no path, the database is a temporary file that is deleted when the connection closes.
    """
    uri = "" if path is None else database_uri(path.absolute(), mode)
    return sqlite3.connect(uri, uri=True, timeout=timeout_s)


def database_uri(path: PurePath, mode: Mode) -> str:
    """Return the URI by which SQLite opens an absolute path.

    `Path.as_uri` makes the server of a UNC path the URI's host, and SQLite refuses a host.
    """
    posix = path.as_posix()
    if not posix.startswith("/"):  # It starts with a drive.
        posix = f"/{posix}"
    return f"file://{quote(os.fsencode(posix), safe='/:')}?mode={mode}"
