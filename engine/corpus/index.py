"""A dataset's SQLite index and its journal of edits. Either is recovered from the other after damage.

The journal, `edits.jsonl`, is a copy of all in the index that the dataset's own files could not give again. Its first
line says where the dataset came from. Each other line is an edit, or the number of a step that was undone. The index
stores the journal's length, so that each can tell that the other has been truncated.
"""

import itertools
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from engine.errors import SwaraError
from engine.storage.atomic import replacing, write_json_lines
from engine.storage.database import DamagedDatabase, connect, open_database, remove_side_files
from engine.storage.journal import append_entries, read_entries
from engine.storage.repairs import report_repair
from engine.storage.stored_json import NewerFormat, check_version, parse_json
from engine.text.quoting import counted

FORMAT_VERSION = 1
INDEX = "index.sqlite"
_JOURNAL_VERSION = 1
JOURNAL = "edits.jsonl"
_DAMAGED_INDEX = f"damaged-{INDEX}"
_EDITS = "SELECT step, audio_file, field, value FROM edits"
_REMEDY = "Delete the dataset, and import its files again."
# The columns of `clips` that depend on the audio alone.
AUDIO_COLUMNS = (
    "problem, audio_hash, fingerprint, num_samples, duration_s, speech_s, lead_s, trail_s, level_db, clearance_db, "
    "bandwidth_hz, clipped, pitch_hz, heard, heard_by"
)
# A table of those columns, with the SHA-256 of the file that they were taken from. Indexing drops the measures of a
# file that has another modification time, as a copy has, and checking restores them from here.
MEASURED = "measured"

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


Edit = tuple[int, str, str, object]
"""A step, an audio file, a field and its new value."""


@dataclass(frozen=True)
class Origin:
    """Where a dataset came from, as `Dataset` has it."""

    origin: str
    synthetic: bool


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


def _stored_length(index: sqlite3.Connection) -> int | None:
    """Return the length in bytes that the journal should have, or None if there never was one."""
    row = index.execute("SELECT value FROM about WHERE key = 'journal_bytes'").fetchone()
    return int(row[0]) if row else None


def journal_bytes(folder: Path) -> int:
    path = folder / JOURNAL
    return path.stat().st_size if path.exists() else 0


def rewrite(index: sqlite3.Connection, folder: Path) -> None:
    """Write the whole journal from the index. The caller holds the index's write lock."""
    header = {"format_version": _JOURNAL_VERSION, **asdict(_origin_in(index))}
    write_json_lines(folder / JOURNAL, itertools.chain([header], map(list, index.execute(_EDITS))))
    _store_length(index, folder)


def append(index: sqlite3.Connection, folder: Path, entries: Iterable[object]) -> None:
    """Add to the journal what has just been done to the index, inside its transaction."""
    if _stored_length(index) != journal_bytes(folder):
        rewrite(index, folder)
        return
    append_entries(folder / JOURNAL, entries, sync=True)
    _store_length(index, folder)


def edits_of_step(index: sqlite3.Connection, step: int) -> Iterable[list[object]]:
    return map(list, index.execute(f"{_EDITS} WHERE step = ?", [step]))


def _read_journal(folder: Path) -> tuple[Origin, list[Edit]]:
    """Return the dataset's origin, and the edits that were not undone. A torn line is skipped."""
    path = folder / JOURNAL
    with path.open("rb") as file:
        origin = parse_json(Origin, file.readline(), str(path), _JOURNAL_VERSION)
    steps: dict[int, list[Edit]] = {}
    for entry in read_entries(path):
        if isinstance(entry, int):
            steps.pop(entry, None)
        elif isinstance(entry, list) and len(entry) == 4:
            steps.setdefault(entry[0], []).append(tuple(entry))
    return origin, [edit for edits in steps.values() for edit in edits]


def _store_length(index: sqlite3.Connection, folder: Path) -> None:
    index.execute("INSERT OR REPLACE INTO about VALUES ('journal_bytes', ?)", [journal_bytes(folder)])


def _origin_in(index: sqlite3.Connection) -> Origin:
    about = dict(index.execute("SELECT key, value FROM about"))
    return Origin(about["origin"], about["synthetic"] == "1")


def read_origin(folder: Path) -> Origin:
    """Return where a dataset came from, after repairing its index or its journal if that is damaged."""
    try:
        return _read_origin_and_repair_journal(folder)
    except DamagedDatabase:
        if not recover_index(folder):
            raise
    return _read_origin_and_repair_journal(folder)


def recover_index(folder: Path) -> bool:
    """Replace a damaged index with one that has its edits and no clips yet. Return whether the index is now sound."""
    with FileLock(folder / "recovery.lock"):
        if _passes_integrity_check(folder):  # Another process has just mended it.
            return True
        is_complete = True
        try:
            origin, edits = _read_journal(folder)
        except NewerFormat:
            raise
        except (SwaraError, OSError):
            salvaged = _salvage(folder / INDEX)
            if salvaged is None:
                return False
            origin, edits, is_complete = salvaged
        with replacing(folder / INDEX) as partial:
            create_index(partial, origin.origin, origin.synthetic, edits)
            shutil.copyfile(folder / INDEX, folder / _DAMAGED_INDEX)
            remove_side_files(folder / INDEX)
    recovered = counted(len({edit[:2] for edit in edits}), "edit")
    outcome = f"with its {recovered}" if is_complete else f"with the {recovered} that could still be read"
    report_repair("dataset", f"The index of the dataset {folder.name} was damaged. It is made again, {outcome}.")
    return True


def was_recovered(folder: Path) -> bool:
    return (folder / _DAMAGED_INDEX).exists()


def _read_origin_and_repair_journal(folder: Path) -> Origin:
    with open_index(folder) as index:
        origin = _origin_in(index)
        if _stored_length(index) != journal_bytes(folder):
            with suppress(SwaraError, sqlite3.OperationalError):  # A full or busy dataset can still be looked at.
                _repair_journal(index, folder)
    return origin


def _repair_journal(index: sqlite3.Connection, folder: Path) -> None:
    index.execute("PRAGMA busy_timeout = 1000")
    index.execute("BEGIN IMMEDIATE")
    expected = _stored_length(index)
    found = journal_bytes(folder)
    if expected == found:  # An edit was under way.
        return
    rewrite(index, folder)
    if expected is not None and found < expected:
        message = f"The spare copy of the edits of the dataset {folder.name} was damaged. It is written again."
        report_repair("dataset", message)


def _passes_integrity_check(folder: Path) -> bool:
    with suppress(DamagedDatabase), open_index(folder) as index:
        return index.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    return False


def _salvage(path: Path) -> tuple[Origin, list[Edit], bool] | None:
    """Read what is left of an index that has no journal. The flag says whether all of its edits could be read."""
    with closing(connect(path, "ro")) as index:
        try:
            index.execute("PRAGMA writable_schema = ON")  # SQLite then opens a file that is shorter than it says.
            origin = _origin_in(index)
        except (sqlite3.DatabaseError, KeyError):
            return None
        edits: list[Edit] = []
        try:
            edits.extend(index.execute(_EDITS))
        except sqlite3.DatabaseError:
            return origin, edits, False
    return origin, edits, True
