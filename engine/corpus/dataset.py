"""A dataset's place in the workspace, and its SQLite index."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from engine.errors import SwaraError
from engine.storage.atomic import replacing
from engine.storage.database import open_database
from engine.storage.files import remove_folder
from engine.storage.versions import check_version
from engine.storage.workspace import MAX_NAME_CHARS, check_name, name_key, unused_name, workspace_root

FORMAT_VERSION = 1
_INDEX = "index.sqlite"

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


@dataclass(frozen=True)
class Dataset:
    """A dataset in the workspace. It holds only paths, so any process can be handed one."""

    folder: Path
    # A folder, metadata file or zip by its full path; `hub:NAME`; or empty for files made or uploaded here.
    origin: str
    synthetic: bool = False

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def own_files(self) -> Path:
        """Where files that were unpacked, downloaded, uploaded or made are kept."""
        return self.folder / "files"

    @property
    def is_read_in_place(self) -> bool:
        """Whether the files are the user's own, outside the workspace."""
        return Path(self.origin).is_absolute() and not self.origin.lower().endswith(".zip")

    @property
    def source(self) -> Path:
        """The folder or metadata file to read."""
        return Path(self.origin) if self.is_read_in_place else self.own_files

    @property
    def root(self) -> Path:
        """The folder that audio paths start from."""
        return self.source.parent if self.source.is_file() else self.source

    @contextmanager
    def index(self) -> Iterator[sqlite3.Connection]:
        """Open the index. What the block changes is committed when it ends well."""
        with _open_index(self.folder / _INDEX) as connection:
            yield connection


def datasets_folder() -> Path:
    return workspace_root() / "datasets"


def list_datasets() -> list[str]:
    """Return the names of the workspace's datasets, in order."""
    return sorted((path.parent.name for path in datasets_folder().glob(f"*/{_INDEX}")), key=str.casefold)


def load_dataset(name: str) -> Dataset:
    """Return the dataset that has this name, in any letter case."""
    found = next((known for known in list_datasets() if name_key(known) == name_key(name)), None)
    if found is None:
        raise SwaraError(f"There is no dataset called {name!r}.")
    folder = datasets_folder() / found
    with _open_index(folder / _INDEX) as index:
        about = dict(index.execute("SELECT key, value FROM about"))
    return Dataset(folder, about["origin"], about["synthetic"] == "1")


def register(wanted_name: str, origin: str = "", synthetic: bool = False) -> Dataset:
    """Return the dataset that has this origin, or else a new and empty one under a name that is free."""
    try:
        datasets_folder().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SwaraError(f"Cannot write {datasets_folder()}: {error.strerror}. Check SWARA_HOME.") from error
    with FileLock(datasets_folder() / ".lock"):
        if origin and (known := find_dataset(origin)):
            return known
        dataset = Dataset(datasets_folder() / _free_name(wanted_name), origin, synthetic)
        with replacing(dataset.folder / _INDEX) as partial, open_database(partial) as index:
            index.executescript(f"{_SCHEMA} PRAGMA user_version = {FORMAT_VERSION};")
            index.executemany("INSERT INTO about VALUES (?, ?)", [("origin", origin), ("synthetic", int(synthetic))])
            index.commit()
            index.execute("PRAGMA journal_mode = WAL")
        return dataset


def find_dataset(origin: str) -> Dataset | None:
    """Find the dataset that came from `origin`, or whose own files are there."""
    for name in list_datasets():
        try:
            dataset = load_dataset(name)
        except SwaraError:
            continue  # One that is damaged must not stand in the way of the others.
        if origin in (dataset.origin, str(dataset.own_files.resolve())):
            return dataset
    return None


def delete_dataset(name: str) -> None:
    """Remove the index, the edits and any files that the workspace holds. Files read in place are left alone."""
    if name not in list_datasets():
        raise SwaraError(f"There is no dataset called {name!r}.")
    remove_folder(datasets_folder() / name)


def _free_name(wanted: str) -> str:
    """Return a safe form of `wanted`, with a number after it if it is taken."""
    plain = re.sub(r"[^\w\u0900-\u097f -]+", " ", wanted)  # `\w` lacks Devanagari's vowel signs.
    try:
        stem = check_name(plain[: MAX_NAME_CHARS - 5].strip(" -"), "dataset")
    except SwaraError:
        stem = "dataset"
    return unused_name(stem, (path.name for path in datasets_folder().iterdir()))


@contextmanager
def _open_index(path: Path) -> Iterator[sqlite3.Connection]:
    with open_database(path, "rw", named_rows=True) as index:
        (version,) = index.execute("PRAGMA user_version").fetchone()
        check_version(f"The dataset {path.parent.name}", version, FORMAT_VERSION)
        index.execute("PRAGMA cache_size = -48000")  # KiB
        yield index
