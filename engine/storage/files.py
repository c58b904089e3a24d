"""Renames and deletes files that another program may have open.

Windows refuses both while a file is open. Most such holds last a moment: a reader, a virus scanner or an indexer.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from engine.errors import SwaraError
from engine.storage.leftovers import temporary_path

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
