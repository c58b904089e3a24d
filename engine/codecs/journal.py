"""What has been tokenised into a folder. Each rank writes a file of its own, and the first merges them."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from engine.errors import SwaraError
from engine.storage.files import remove_file


class Entry(NamedTuple):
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
    def __init__(self, out: Path, rank: int) -> None:
        self.folder = out / ".journal"
        self._merged, self._own = self.folder / "merged.sqlite", self.folder / f"rank_{rank}.sqlite"

    def merge(self) -> None:
        with self.merged() as merged:
            for path in sorted(self.folder.glob("rank_*.sqlite")):
                with _opened(path):  # Rolls back what a kill left half written.
                    pass
                merged.execute("ATTACH ? AS rank", [str(path)])
                merged.execute("INSERT OR REPLACE INTO entries SELECT * FROM rank.entries")
                merged.execute("INSERT OR IGNORE INTO finished SELECT * FROM rank.finished")
                merged.commit()
                merged.execute("DETACH rank")
                remove_file(path)

    def start_pass(self) -> None:
        self.merge()
        with self.merged() as merged:
            merged.execute("UPDATE entries SET current = 0 WHERE current")

    def merged(self) -> AbstractContextManager[sqlite3.Connection]:
        return _opened(self._merged)

    def earlier(self, keys: Iterable[str]) -> dict[str, Entry]:
        with self.merged() as merged:
            found = (merged.execute(f"SELECT {_COLUMNS} FROM entries WHERE key = ?", [key]).fetchone() for key in keys)
            return {row[0]: Entry(*row) for row in found if row}

    def finished_shard(self, shard: int) -> list[Entry] | None:
        """Return its entries if all of it was done, so that it need not be downloaded again."""
        with self.merged() as merged:
            if not merged.execute("SELECT 1 FROM finished WHERE shard = ?", [shard]).fetchone():
                return None
            rows = merged.execute(f"SELECT {_COLUMNS} FROM entries WHERE shard = ? ORDER BY position", [shard])
            return list(map(Entry._make, rows))

    def record(self, entries: Iterable[Entry], finished_shards: Iterable[int]) -> None:
        with _opened(self._own) as own:
            own.executemany(f"INSERT OR REPLACE INTO entries VALUES ({'?, ' * len(Entry._fields)} 1)", entries)
            own.executemany("INSERT OR IGNORE INTO finished VALUES (?)", ([shard] for shard in finished_shards))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=600)) as connection, connection:
            connection.executescript(_SCHEMA)
            yield connection
    except (sqlite3.DatabaseError, OSError) as error:
        raise SwaraError(f"Cannot use {path}: {error}. Check the folder and free space.") from error
