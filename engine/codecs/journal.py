"""What has been tokenised into a folder. Each rank writes a file of its own, and the first merges them."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from engine.storage.database import open_database
from engine.storage.files import remove_file


class Entry(NamedTuple):
    """One clip of the source, and what became of it."""

    key: str
    shard: int
    position: int
    stamp: str  # It changes when the audio does.
    text: str = ""
    speaker: str = ""
    language: str = ""
    cause: str = ""  # Why it has no tokens.
    duration_s: float = 0.0
    num_tokens: int = 0
    num_codebooks: int = 0


_COLUMNS = ", ".join(Entry._fields)
# `current` marks what the present pass over the source has met.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS entries ({_COLUMNS}, current, PRIMARY KEY (key)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS in_order ON entries (shard, position);
CREATE TABLE IF NOT EXISTS finished (shard INTEGER PRIMARY KEY);
"""


class Journal:
    """One rank's view of the journal: it reads the merged file, and writes its own."""

    def __init__(self, out: Path, rank: int) -> None:
        self.folder = out / ".journal"
        self._merged = self.folder / "merged.sqlite"
        self._own = self.folder / f"rank_{rank}.sqlite"

    def merge(self) -> None:
        """Move what the ranks have recorded into the merged file."""
        with self.merged() as merged:
            for path in sorted(self.folder.glob("rank_*.sqlite")):
                with _open_journal(path):  # Rolls back what a kill left half written.
                    pass
                merged.execute("ATTACH ? AS rank", [str(path)])
                merged.execute("INSERT OR REPLACE INTO entries SELECT * FROM rank.entries")
                merged.execute("INSERT OR IGNORE INTO finished SELECT * FROM rank.finished")
                merged.commit()
                merged.execute("DETACH rank")
                remove_file(path)

    def start_pass(self) -> None:
        """Begin a pass over the source, in which no clip has been met yet."""
        self.merge()
        with self.merged() as merged:
            merged.execute("UPDATE entries SET current = 0 WHERE current")

    def merged(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open the merged file."""
        return _open_journal(self._merged)

    def earlier(self, keys: Iterable[str]) -> dict[str, Entry]:
        """Return the entries that earlier passes made for any of these keys."""
        entries = {}
        with self.merged() as merged:
            for key in keys:
                row = merged.execute(f"SELECT {_COLUMNS} FROM entries WHERE key = ?", [key]).fetchone()
                if row:
                    entries[key] = Entry(*row)
        return entries

    def finished_shard(self, shard: int) -> list[Entry] | None:
        """Return a shard's entries if all of it was done, so that it need not be downloaded again."""
        with self.merged() as merged:
            if not merged.execute("SELECT 1 FROM finished WHERE shard = ?", [shard]).fetchone():
                return None
            rows = merged.execute(f"SELECT {_COLUMNS} FROM entries WHERE shard = ? ORDER BY position", [shard])
            return [Entry(*row) for row in rows]

    def record(self, entries: Iterable[Entry], finished_shards: Iterable[int]) -> None:
        """Add entries, and the shards that they complete, to this rank's file."""
        with _open_journal(self._own) as own:
            own.executemany(f"INSERT OR REPLACE INTO entries VALUES ({'?, ' * len(Entry._fields)} 1)", entries)
            own.executemany("INSERT OR IGNORE INTO finished VALUES (?)", ([shard] for shard in finished_shards))


@contextmanager
def _open_journal(path: Path) -> Iterator[sqlite3.Connection]:
    with open_database(path, timeout_s=600, remedy="Tokenise into a new folder.") as connection:
        connection.executescript(_SCHEMA)
        yield connection
