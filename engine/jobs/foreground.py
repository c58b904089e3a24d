"""Lets work in the background give way to speaking, in whichever process that is.

Whatever speaks holds a locked file, as a job holds its ticket in a queue. The system lets go of the lock however the
process ends, so a dead one holds nobody up.
"""

import os
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from engine.jobs.queues import is_live
from engine.runtime.progress import Progress
from engine.storage.workspace import workspace_root

PAUSED = "Paused while Swara is speaking or cloning"
_POLL_S = 0.1
_QUIET_S = 1.0  # Speech that is streamed leaves gaps between its parts.
_GATE_S = 1.0
_NICENESS = 5

T = TypeVar("T")


@contextmanager
def in_foreground() -> Iterator[None]:
    """Pause the work in the background during this block. It needs no workspace that can be written."""
    path = _folder() / f"{secrets.token_hex(8)}.ticket"
    held = FileLock(path)
    with suppress(OSError):
        _folder().mkdir(exist_ok=True)
        with _gate():
            held.acquire(timeout=0)
    try:
        yield
    finally:
        with suppress(OSError):
            held.release()
            path.unlink()


def each_in_foreground(items: Iterable[T]) -> Iterator[T]:
    """Make each item in the foreground. Nothing is held between items, so a reader that stalls pauses nothing."""
    iterator = iter(items)
    while True:
        with in_foreground():
            try:
                item = next(iterator)
            except StopIteration:
                return
        yield item


def is_foreground_busy() -> bool:
    """Return whether any process is at work in the foreground."""
    if not _folder().is_dir():
        return False
    try:
        with _gate():
            return any(is_live(path) for path in _folder().glob("*.ticket"))
    except OSError:
        return False


def yielding(progress: Progress) -> Progress:
    """Return a callback that first waits until the foreground is quiet. The work can be stopped while it waits."""

    def report(fraction: float, message: str) -> None:
        quiet_at = 0.0
        while True:
            if is_foreground_busy():
                quiet_at = time.monotonic() + _QUIET_S
            if time.monotonic() >= quiet_at:
                break
            progress(fraction, PAUSED)
            time.sleep(_POLL_S)
        progress(fraction, message)

    return report


def lower_priority() -> None:
    """Give this process less of the CPU than others, where the system allows it. Call it before any thread starts."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        with suppress(OSError):
            os.nice(_NICENESS)


def _folder() -> Path:
    return workspace_root() / "foreground"


def _gate() -> FileLock:
    """Return the lock that keeps a ticket from being taken for a dead one between its making and its locking."""
    return FileLock(_folder() / "gate", timeout=_GATE_S)
