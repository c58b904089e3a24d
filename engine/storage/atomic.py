"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from engine.errors import SwaraError
from engine.storage.files import retry_if_in_use


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`. When the block ends well, it is synced and renamed to `path`."""
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        retry_if_in_use(lambda: partial.replace(path))
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Let one process at a time make a cached file. Once one has loaded it, Windows lets no other replace it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(path.with_suffix(".lock")).acquire()
    except OSError as error:
        raise _cannot_write(path, error) from error
    with held:
        yield


def _cannot_write(path: Path, error: OSError) -> SwaraError:
    return SwaraError(
        f"Cannot write {path}: {error.strerror or error}. "
        "Check the folder and free space, and that no other program has the file open."
    )
