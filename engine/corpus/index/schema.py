"""The tables of a dataset's index, and how one is made and opened."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from engine.storage.database import DamagedDatabase, open_database
from engine.storage.versions import check_version

FORMAT_VERSION = 1
INDEX = "index.sqlite"
_REMEDY = "Delete the dataset, and import its files again."

# `listed_*` is what the user's files say, `edited_*` is the newest of `edits`, and the plain names are what holds.
_SCHEMA = """
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE clips (
    id INTEGER PRIMARY KEY, audio_file TEXT NOT NULL UNIQUE, source TEXT, line INTEGER, size INTEGER,
    modified_ns INTEGER, listed_text TEXT, listed_speaker TEXT, listed_language TEXT, gender TEXT,
    listed_machine_made INTEGER,
    edited_text TEXT, edited_speaker TEXT, edited_language TEXT, edited_machine_made INTEGER,
    excluded INTEGER NOT NULL DEFAULT 0,
    text TEXT AS (coalesce(edited_text, listed_text)),
    speaker TEXT AS (coalesce(edited_speaker, listed_speaker)),
    language TEXT AS (coalesce(edited_language, listed_language)),
    machine_made INTEGER AS (coalesce(edited_machine_made, listed_machine_made)),
    problem TEXT, audio_hash TEXT, fingerprint TEXT, num_samples INTEGER, duration_s REAL, speech_s REAL, lead_s REAL,
    trail_s REAL, level_db REAL, clearance_db REAL, bandwidth_hz REAL, clipped INTEGER, pitch_hz REAL,
    num_letters INTEGER, unknown_symbols TEXT, heard TEXT, fit REAL, copy_of INTEGER,
    heard_by TEXT, flags INTEGER NOT NULL DEFAULT 0, severity INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX worst_first ON clips (severity DESC, id, flags, excluded) WHERE problem IS NULL;
CREATE INDEX unreadable ON clips (id) WHERE problem IS NOT NULL;
CREATE INDEX by_fingerprint ON clips (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE TABLE rejected (source TEXT, line INTEGER, reason TEXT);
CREATE TABLE edits (step INTEGER, audio_file TEXT, field TEXT, value, PRIMARY KEY (audio_file, field, step));
CREATE INDEX edits_by_step ON edits (step);
CREATE TABLE paces (speaker TEXT, language TEXT, letters_per_s REAL, PRIMARY KEY (speaker, language));
CREATE VIRTUAL TABLE words USING fts5(
    text, speaker, audio_file, content = clips, content_rowid = id, detail = none, columnsize = 0,
    tokenize = "unicode61 categories 'L* N* M*'"
);
CREATE TRIGGER clip_removed AFTER DELETE ON clips BEGIN
    INSERT INTO words (words, rowid, text, speaker, audio_file)
    VALUES ('delete', old.id, old.text, old.speaker, old.audio_file);
END;
CREATE TRIGGER clip_reworded AFTER UPDATE OF listed_text, listed_speaker, listed_language, edited_text, edited_speaker,
    edited_language ON clips
WHEN (old.text, old.speaker, old.language) IS NOT (new.text, new.speaker, new.language) BEGIN
    INSERT INTO words (words, rowid, text, speaker, audio_file)
    VALUES ('delete', old.id, old.text, old.speaker, old.audio_file);
    INSERT INTO words (rowid, text, speaker, audio_file) VALUES (new.id, new.text, new.speaker, new.audio_file);
    UPDATE clips SET num_letters = NULL, unknown_symbols = NULL, fit = NULL WHERE id = new.id;
END;
"""


def create_index(path: Path, origin: str, synthetic: bool, edits: Iterable[Sequence[object]] = ()) -> None:
    """Write an index that has no clips yet."""
    with open_database(path) as index:
        index.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {FORMAT_VERSION};")
        index.executemany("INSERT INTO about VALUES (?, ?)", [("origin", origin), ("synthetic", int(synthetic))])
        index.executemany("INSERT OR REPLACE INTO edits VALUES (?, ?, ?, ?)", edits)
        index.commit()
        index.execute("PRAGMA journal_mode = WAL")


@contextmanager
def open_index(folder: Path) -> Iterator[sqlite3.Connection]:
    """Open a dataset's index. What the block changes is committed when it ends well."""
    path = folder / INDEX
    with open_database(path, "rw", named_rows=True, remedy=_REMEDY) as index:
        (version,) = index.execute("PRAGMA user_version").fetchone()
        if version == 0:
            raise DamagedDatabase(f"{path} is damaged: it is empty. {_REMEDY}")
        check_version(f"The dataset {folder.name}", version, FORMAT_VERSION)
        index.execute("PRAGMA cache_size = -48000")  # KiB
        yield index
