"""`listening.sqlite`: the comparisons, and every vote."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from engine.errors import SwaraError
from engine.storage.versions import check_version
from engine.storage.workspace import workspace_root

FORMAT_VERSION = 1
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
COMMIT;
"""


@contextmanager
def listening_store() -> Iterator[sqlite3.Connection]:
    """What the block changes is committed when it ends well."""
    path = workspace_root() / "listening.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version == 0:
                connection.executescript(_SCHEMA)
            check_version(str(path), version or FORMAT_VERSION, FORMAT_VERSION)
            connection.row_factory = sqlite3.Row
            with connection:
                yield connection
    except (OSError, sqlite3.DatabaseError) as error:
        raise SwaraError(f"{path} cannot be used: {error}. Check free space, and try again.") from error
