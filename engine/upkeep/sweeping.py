"""Garbage collection: deletes what killed processes have left behind, and what has been in the bin for a week."""

import time
from contextlib import suppress

from engine.errors import SwaraError
from engine.jobs.scheduling import sweep_tickets
from engine.storage.bin import KEPT_S, expire_bin, trusted_time
from engine.storage.files import PARTIAL_PATTERN, erase, sweep_leftovers
from engine.storage.workspace import workspace_root

_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S
# The folders that Swara alone writes in. A release that did not track its temporary files may have left some there.
_FOLDERS = (
    ".", "voices", "chapters", "chapters/*", "chapters/*/voices", "chapters/*/job", "datasets", "datasets/*",
    "datasets/*/job", "runs", "runs/*", "runs/*/checkpoints", "refinements/*", "comparisons/*",
)  # fmt: skip
_TICKETS = ("foreground/*.ticket", "queues/*/*.ticket")


def sweep() -> None:
    """Sweep the workspace. It is quick, and never fails, so that every command can begin with it."""
    with suppress(SwaraError, OSError):
        sweep_leftovers()
        now = trusted_time()
        _sweep_untracked(now)
        expire_bin(now)
        for folder in {ticket.parent for pattern in _TICKETS for ticket in workspace_root().glob(pattern)}:
            sweep_tickets(folder)
        if any(workspace_root().glob("chapters/.?*")):
            from engine.speech.chapters.unfinished import sweep_hidden_chapters

            sweep_hidden_chapters(now - KEPT_S)


def sweep_for_ever() -> None:
    while True:
        sweep()
        time.sleep(_HOUR_S)


def _sweep_untracked(now: float) -> None:
    for folder in _FOLDERS:
        for pattern in (PARTIAL_PATTERN, ".removing-*"):
            for path in workspace_root().glob(f"{folder}/{pattern}"):
                with suppress(OSError):
                    if now - path.stat().st_mtime > _DAY_S:
                        erase(path)
