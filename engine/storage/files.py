"""Renames and deletes files that another program may have open, and cleans up temporary files after a kill.

Windows refuses a rename or a deletion while a file is open, which is mostly for a moment: a reader, a virus scanner.

While a temporary file is in use, the workspace holds a note of its path and a file lock. The system releases a lock
however its process ends, so a note whose lock is free names a leftover, which `sweep_leftovers` garbage-collects.
"""

import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from engine.errors import SwaraError
from engine.storage.workspace import workspace_root

PARTIAL_PATTERN = ".*.partial"
_STARTING_S = 60.0  # A lock that is newer, and has no note, may be about to be taken.
IS_WINDOWS = sys.platform == "win32"
_WAITS_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 1.0, 2.0)
_ADVICE = "If another program has it open, close that and try again."

T = TypeVar("T")


def retry_if_in_use(operation: Callable[[], T]) -> T:
    """Run a file operation. On Windows, try it again for five seconds while it is refused."""
    if IS_WINDOWS:
        for wait_s in _WAITS_S:
            try:
                return operation()
            except PermissionError:
                time.sleep(wait_s)
    return operation()


def rename(path: Path, target: Path) -> None:
    """Rename a file or a folder."""
    try:
        retry_if_in_use(lambda: path.rename(target))
    except OSError as error:
        raise SwaraError(f"Cannot rename {path}: {error.strerror}. {_ADVICE}") from error


def remove_file(path: Path) -> None:
    """Delete a file, if it is there."""
    try:
        retry_if_in_use(lambda: path.unlink(missing_ok=True))
    except OSError as error:
        raise SwaraError(f"Cannot delete {path}: {error.strerror}. {_ADVICE}") from error


def remove_folder(folder: Path) -> None:
    """Delete a folder whole, or leave it whole.

    It is moved out of sight first, which Windows refuses while any file in it is open.
    """
    try:
        with temporary_path(folder.parent) as holder:
            holder.mkdir()
            retry_if_in_use(lambda: folder.rename(holder / folder.name))
    except OSError as error:
        raise SwaraError(f"Cannot delete {folder}: {error.strerror}. {_ADVICE}") from error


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
