"""`listening.sqlite`: the comparisons, and every vote."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.storage.database import open_database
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


def store_path() -> Path:
    return workspace_root() / "listening.sqlite"


@contextmanager
def listening_store() -> Iterator[sqlite3.Connection]:
    """Open the store for one block, making it on first use. Changes are committed if the block ends well."""
    path = store_path()
    with open_database(path, named_rows=True) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version == 0:
            connection.executescript(_SCHEMA)
        else:
            check_version(str(path), version, FORMAT_VERSION)
        yield connection
