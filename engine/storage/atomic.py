"""Atomic writes: files and folders that appear whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from engine.errors import SwaraError
from engine.storage.files import retry_if_in_use, temporary_path
from engine.storage.outputs import remember_written


@contextmanager
def replacing(path: Path, remember: bool = True) -> Iterator[Path]:
    """Yield a temporary path beside `path`. When the block ends well, it is synced and renamed to `path`.

    Files that come by the million are written without `remember`, since every check of an output reads that list.
    """
    try:
        with temporary_path(path.parent) as partial:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.touch()
            yield partial
            _sync(partial)
            if remember:
                remember_written(partial, path)
            retry_if_in_use(lambda: partial.replace(path))
    except OSError as error:
        raise _cannot_write(path, error) from error


@contextmanager
def creating_folder(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder to fill with files. When the block ends well, it is synced and renamed to `folder`.

    A failure stays an `OSError`, so that the caller can make room and try again.
    """
    with temporary_path(folder.parent) as partial:
        partial.mkdir(parents=True)
        yield partial
        for path in (*filter(Path.is_file, partial.rglob("*")), partial):
            _sync(path)
        retry_if_in_use(lambda: partial.rename(folder))
        _sync(folder.parent)


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file whole, or leave what was there."""
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_json_lines(path: Path, entries: Iterable[object]) -> None:
    """Write a JSON Lines file whole, or leave what was there."""
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines(f"{json.dumps(entry)}\n".encode() for entry in entries)


@contextmanager
def write_lock(path: Path) -> Iterator[None]:
    """Hold a lock, so that one process at a time makes a file. Windows lets none replace one that is loaded."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(path.with_suffix(".lock")).acquire()
    except OSError as error:
        raise _cannot_write(path, error) from error
    with held:
        yield


def _sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    is_folder = path.is_dir()
    if is_folder and os.name != "posix":  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _cannot_write(path: Path, error: OSError) -> SwaraError:
    return SwaraError(
        f"Cannot write {path}: {error.strerror or error}. "
        "Check the folder and free space, and that no other program has the file open."
    )
