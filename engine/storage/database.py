"""The one way to open SQLite."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Literal
from urllib.parse import quote

from engine.errors import SwaraError

Mode = Literal["ro", "rw", "rwc"]  # SQLite's names: read only, read and write, and also create.

# The other subclasses of DatabaseError, such as a broken constraint, are faults of the code and not of the file.
_FILE_ERRORS = (sqlite3.DatabaseError, sqlite3.OperationalError)


@contextmanager
def open_database(
    path: Path,
    mode: Mode = "rwc",
    *,
    timeout_s: float = 60,
    named_rows: bool = False,
    remedy: str = "Check free space, and try again.",
) -> Iterator[sqlite3.Connection]:
    """Open a database for one block. Commit if the block ends well, roll back if not, and close.

    `rwc` makes the file and its folder where they are missing. `timeout_s` is how long to wait for another writer.
    With `named_rows`, rows are `sqlite3.Row`. A damaged, locked or full database raises a SwaraError that names
    the file and the cause, and ends with `remedy`.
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
        raise SwaraError(f"{path} cannot be used: {error}. {remedy}") from error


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
