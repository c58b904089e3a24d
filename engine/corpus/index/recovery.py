"""Mends a dataset's index from its journal, and its journal from its index."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock

from engine.corpus.index import journal
from engine.corpus.index.journal import Edit, Origin
from engine.corpus.index.schema import INDEX, create_index, open_index
from engine.errors import SwaraError
from engine.storage.atomic import replacing
from engine.storage.database import DamagedDatabase, connect, remove_side_files
from engine.storage.repairs import report_repair
from engine.storage.versions import NewerFormat
from engine.text.quoting import counted

_DAMAGED_INDEX = f"damaged-{INDEX}"


def read_origin(folder: Path) -> Origin:
    """Return where a dataset came from, after mending whichever of its two records is damaged."""
    try:
        return _read_and_copy(folder)
    except DamagedDatabase:
        if not recover_index(folder):
            raise
    return _read_and_copy(folder)


def recover_index(folder: Path) -> bool:
    """Replace a damaged index with one that has its edits and no clips yet. Return whether the index is now sound."""
    with FileLock(folder / "recovery.lock"):
        if _is_sound(folder):  # Another process has just mended it.
            return True
        is_complete = True
        try:
            origin, edits = journal.read_journal(folder)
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


def _read_and_copy(folder: Path) -> Origin:
    with open_index(folder) as index:
        about = dict(index.execute("SELECT key, value FROM about"))
        if journal.stored_length(index) != journal.actual_length(folder):
            with suppress(SwaraError, sqlite3.OperationalError):  # A full or busy dataset can still be looked at.
                _copy_again(index, folder)
    return Origin(about["origin"], about["synthetic"] == "1")


def _copy_again(index: sqlite3.Connection, folder: Path) -> None:
    index.execute("PRAGMA busy_timeout = 1000")
    index.execute("BEGIN IMMEDIATE")
    expected = journal.stored_length(index)
    found = journal.actual_length(folder)
    if expected == found:  # An edit was under way.
        return
    journal.rewrite(index, folder)
    if expected is not None and found < expected:
        message = f"The spare copy of the edits of the dataset {folder.name} was damaged. It is written again."
        report_repair("dataset", message)


def _is_sound(folder: Path) -> bool:
    with suppress(DamagedDatabase), open_index(folder) as index:
        return index.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    return False


def _salvage(path: Path) -> tuple[Origin, list[Edit], bool] | None:
    """Read what is left of an index that has no journal. The flag says whether all of its edits could be read."""
    with closing(connect(path, "ro")) as index:
        try:
            index.execute("PRAGMA writable_schema = ON")  # SQLite then opens a file that is shorter than it says.
            about = dict(index.execute("SELECT key, value FROM about"))
            origin = Origin(about["origin"], about["synthetic"] == "1")
        except (sqlite3.DatabaseError, KeyError):
            return None
        edits: list[Edit] = []
        try:
            edits.extend(index.execute("SELECT step, audio_file, field, value FROM edits"))
        except sqlite3.DatabaseError:
            return origin, edits, False
    return origin, edits, True
