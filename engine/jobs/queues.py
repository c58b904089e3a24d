"""Lets jobs that need the same device take turns, first come first served."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.runtime.progress import Progress
from engine.storage.workspace import workspace_root


@contextmanager
def turn_in(queue: str | None, progress: Progress) -> Iterator[None]:
    """Wait until every live ticket ahead has gone. A ticket is a locked file, so a dead job's holds nobody up."""
    if queue is None:
        yield
        return
    folder = workspace_root() / "queues" / re.sub(r"\W", "-", queue)
    folder.mkdir(parents=True, exist_ok=True)
    gate = FileLock(folder / "gate")
    with gate:
        last = max((int(path.stem.partition("-")[0]) for path in folder.glob("*.ticket")), default=0)
        ticket = folder / f"{last + 1:012}-{os.getpid()}.ticket"
        held = FileLock(ticket)
        held.acquire()
    try:
        while True:
            with gate:
                num_ahead = sum(is_live(path) for path in folder.glob("*.ticket") if path.name < ticket.name)
            if not num_ahead:
                break
            jobs = "job" if num_ahead == 1 else "jobs"
            progress(0.0, f"Waiting for {num_ahead} other {jobs} on {queue}")
            time.sleep(0.5)
        yield
    finally:
        held.release()
        with suppress(OSError):
            sweep_tickets(folder)


def sweep_tickets(folder: Path) -> None:
    """Delete a folder's tickets that nobody holds."""
    with FileLock(folder / "gate", timeout=1):
        for ticket in folder.glob("*.ticket"):
            is_live(ticket)


def is_live(ticket: Path) -> bool:
    """Return whether a job still holds the ticket. One that no job holds is deleted."""
    try:
        FileLock(ticket).acquire(timeout=0).lock.release()
    except Timeout:
        return True
    with suppress(OSError):
        ticket.unlink()
    return False
