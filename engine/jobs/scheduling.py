"""Scheduling between processes: FIFO queues for a device, and background work that pauses while anything speaks.

A job in a queue, and whatever speaks, holds a ticket, which is a locked file. The system releases the lock however the
process ends, so a dead one holds nobody up.
"""

import os
import re
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from engine.runtime.progress import Progress
from engine.storage.workspace import workspace_root
from engine.text.quoting import counted

PAUSED = "Paused while Swara is speaking or cloning"
_POLL_S = 0.1
_QUIET_S = 1.0  # Speech that is streamed leaves gaps between its parts.
_NICENESS = 5

T = TypeVar("T")


@contextmanager
def wait_in_queue(queue: str | None, progress: Progress) -> Iterator[None]:
    """Wait in a queue until every live job ahead has ended, and hold the first place during the block."""
    if queue is None:
        yield
        return
    folder = workspace_root() / "queues" / re.sub(r"\W", "-", queue)
    folder.mkdir(parents=True, exist_ok=True)
    gate = _gate(folder, timeout_s=-1)
    with gate:
        last = max((int(path.stem.partition("-")[0]) for path in folder.glob("*.ticket")), default=0)
        ticket = folder / f"{last + 1:012}-{os.getpid()}.ticket"
        held = FileLock(ticket)
        held.acquire()
    try:
        while True:
            with gate:
                num_ahead = sum(_is_live(path) for path in folder.glob("*.ticket") if path.name < ticket.name)
            if not num_ahead:
                break
            progress(0.0, f"Waiting for {counted(num_ahead, 'other job')} on {queue}")
            time.sleep(0.5)
        yield
    finally:
        held.release()
        with suppress(OSError):
            sweep_tickets(folder)


def sweep_tickets(folder: Path) -> None:
    """Delete a folder's tickets that nobody holds."""
    with _gate(folder):
        for ticket in folder.glob("*.ticket"):
            _is_live(ticket)


@contextmanager
def in_foreground() -> Iterator[None]:
    """Pause the work in the background during this block. It needs no workspace that can be written."""
    path = _foreground_folder() / f"{secrets.token_hex(8)}.ticket"
    held = FileLock(path)
    with suppress(OSError):
        _foreground_folder().mkdir(exist_ok=True)
        with _gate(_foreground_folder()):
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
    if not _foreground_folder().is_dir():
        return False
    try:
        with _gate(_foreground_folder()):
            return any(_is_live(path) for path in _foreground_folder().glob("*.ticket"))
    except OSError:
        return False


def pausing_for_foreground(progress: Progress) -> Progress:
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


def _is_live(ticket: Path) -> bool:
    """Return whether a job still holds the ticket. One that no job holds is deleted."""
    try:
        FileLock(ticket).acquire(timeout=0).lock.release()
    except Timeout:
        return True
    with suppress(OSError):
        ticket.unlink()
    return False


def _foreground_folder() -> Path:
    return workspace_root() / "foreground"


def _gate(folder: Path, timeout_s: float = 1.0) -> FileLock:
    """Return the lock that keeps a ticket from being taken for a dead one between its making and its locking."""
    return FileLock(folder / "gate", timeout=timeout_s)
