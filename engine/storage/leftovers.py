"""Temporary files and folders that are cleaned up even if their process is killed.

While one is in use, the workspace holds a note of its path and a file lock. The system releases a lock however its
process ends, so a note whose lock is free names a leftover, which `sweep_leftovers` garbage-collects.
"""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from engine.storage.workspace import workspace_root

PARTIAL_PATTERN = ".*.partial"
_STARTING_S = 60.0  # A lock that is newer, and has no note, may be about to be taken.


@contextmanager
def temporary_path(folder: Path, pattern: str = PARTIAL_PATTERN) -> Iterator[Path]:
    """Yield an unused path in `folder`. Whatever is there when the block ends is deleted."""
    token = secrets.token_hex(6)
    path = folder / pattern.replace("*", token)
    lock = FileLock(_notes_folder() / f"{token}.lock", thread_local=False)
    with suppress(OSError):  # Work needs no workspace that can be written.
        _notes_folder().mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
        _note_of(lock).write_bytes(os.fsencode(path.absolute()))
    try:
        yield path
    finally:
        _clear(path, lock)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Yield a new folder among the system's temporary files, which only this user can read."""
    with temporary_path(Path(tempfile.gettempdir()), "swara-*") as folder:
        folder.mkdir(mode=0o700)
        yield folder


def sweep_leftovers() -> None:
    """Delete the temporary files and folders of processes that have died."""
    for token in {path.stem for path in _notes_folder().glob("*.*")}:
        lock = FileLock(_notes_folder() / f"{token}.lock", thread_local=False)
        with suppress(OSError, ValueError):  # A lock that is held raises an OSError too.
            note = _note_of(lock)
            if not note.exists() and time.time() - Path(lock.lock_file).stat().st_mtime < _STARTING_S:
                continue
            lock.acquire(timeout=0)
            path = Path(os.fsdecode(note.read_bytes())) if note.exists() else None
            # A note that was cut short would name a folder further up.
            _clear(path if path and token in path.name else None, lock)


def erase(path: Path) -> None:
    """Delete a file or a folder, as far as that can be done."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def _clear(path: Path | None, lock: FileLock) -> None:
    """Delete a temporary path, and then its note. The note of one that is still open stays for a later sweep."""
    if path:
        erase(path)
    if not (path and os.path.lexists(path)):
        erase(_note_of(lock))
    lock.release()
    erase(Path(lock.lock_file))


def _note_of(lock: FileLock) -> Path:
    return Path(lock.lock_file).with_suffix(".path")


def _notes_folder() -> Path:
    return workspace_root() / "leftovers"
