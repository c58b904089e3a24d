"""The files that describe a folder of codec tokens: its settings, its journal, its manifest and its speakers.

The journal says what has been tokenised. Each rank writes an SQLite file of its own, and the first rank merges them.
"""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from engine.errors import SwaraError
from engine.storage.atomic import replacing, write_bytes
from engine.storage.database import open_database
from engine.storage.files import remove_file
from engine.storage.stored_json import read_json

FORMAT_VERSION = 1
_SETTINGS = "codec.json"
_MANIFEST = "manifest.json"
_SPEAKERS = "speakers.json"
_KEPT = "FROM entries WHERE current AND cause = ''"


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


class Speaker(NamedTuple):
    """How much of a folder of tokens is one speaker's."""

    name: str
    hours: float
    num_clips: int


def token_path(key: str) -> str:
    """Return where a clip's tokens are kept, from the output folder."""
    digest = hashlib.sha256(key.encode()).hexdigest()
    return f"tokens/{digest[:2]}/{digest[2:24]}.npy"


def claim_folder(out: Path, settings: dict[str, Any]) -> None:
    """Store the settings in a new folder, or check that they are the ones that the folder was started with."""
    path = out / _SETTINGS
    if not path.exists():
        for name in (_MANIFEST, _SPEAKERS, "tokens"):
            if (out / name).exists():
                raise SwaraError(f"{out} already has a {name} that Swara did not write. Choose another folder.")
        write_bytes(path, json.dumps({"format_version": FORMAT_VERSION, **settings}, indent=1).encode())
    stored = read_json(dict[str, Any], path, FORMAT_VERSION, "Choose another folder.")
    for name, value in settings.items():
        if stored.get(name) != value:
            raise SwaraError(
                f"{out} holds tokens made with {name} = {stored.get(name)!r}, and now it is {value!r}. "
                "Use the same settings, or another folder."
            )


def write_manifest(out: Path, journal: Journal, min_speaker_hours: float) -> tuple[list[Speaker], Counter[str]]:
    """Write the lists of clips and of speakers. Return the speakers that are kept, and the skipped clips by cause."""
    with journal.merged() as merged:
        causes = merged.execute("SELECT cause, count(*) FROM entries WHERE current AND cause != '' GROUP BY 1")
        skipped = Counter(dict(causes))
        speakers = []
        query = f"SELECT speaker, sum(duration_s) / 3600, count(*) {_KEPT} GROUP BY 1 ORDER BY 2 DESC, 1"
        for speaker in map(Speaker._make, merged.execute(query)):
            if speaker.hours >= min_speaker_hours:
                speakers.append(speaker)
            else:
                skipped["speaker has too little"] += speaker.num_clips
        numbers = {speaker.name: number for number, speaker in enumerate(speakers)}
        rows = merged.execute(f"SELECT {_COLUMNS} {_KEPT} ORDER BY shard, position")
        entries = (entry for entry in map(Entry._make, rows) if entry.speaker in numbers)
        _write_json_list(out / _MANIFEST, (_describe_clip(entry, numbers[entry.speaker]) for entry in entries))
    listed = ({"speaker_id": name, "speaker_id_num": numbers[name], "hours": hours} for name, hours, _ in speakers)
    _write_json_list(out / _SPEAKERS, listed)
    return speakers, skipped


def _describe_clip(entry: Entry, speaker_number: int) -> dict[str, Any]:
    return {
        "token_path": token_path(entry.key),
        "text": entry.text,
        "speaker_id": entry.speaker,
        "speaker_id_num": speaker_number,
        "duration": round(entry.duration_s, 4),
        "n_tokens": entry.num_tokens,
        "n_rvq": entry.num_codebooks,
        "language": entry.language,
    }


def _write_json_list(path: Path, values: Iterable[dict[str, Any]]) -> None:
    """Write a JSON list one value at a time, since there may be millions."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write("[")
        for index, value in enumerate(values):
            file.write(",\n" if index else "\n")
            file.write(json.dumps(value, ensure_ascii=False))
        file.write("\n]\n")
