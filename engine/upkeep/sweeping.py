"""Garbage collection: deletes what killed processes have left behind, what has been in the bin for a week, and
the page's files once they expire.
"""

import time
from contextlib import suppress
from pathlib import Path

from engine.errors import SwaraError
from engine.hub.downloads import cache_root
from engine.jobs.scheduling import sweep_tickets
from engine.storage.bin import KEPT_S, expire_bin, trusted_time
from engine.storage.files import PARTIAL_PATTERN, erase, sweep_leftovers
from engine.storage.integrity import value_checksum
from engine.storage.workspace import workspace_root

_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S
# The folders that Swara alone writes in. A release that did not track its temporary files may have left some there.
_FOLDERS = (
    ".", "voices", "chapters", "chapters/*", "chapters/*/voices", "chapters/*/job", "datasets", "datasets/*",
    "datasets/*/job", "runs", "runs/*", "runs/*/checkpoints", "refinements/*", "comparisons/*",
)  # fmt: skip
PAGE_FILES_LIFE_S = {"studio": _DAY_S, "demo": _HOUR_S}
_TICKETS = ("foreground/*.ticket", "queues/*/*.ticket")


def sweep() -> None:
    """Sweep the workspace. It is quick, and never fails, so that every command can begin with it."""
    with suppress(SwaraError, OSError):
        sweep_leftovers()
        sweep_page_files()
        now = trusted_time()
        _sweep_untracked(now)
        expire_bin(now)
        for folder in {ticket.parent for pattern in _TICKETS for ticket in workspace_root().glob(pattern)}:
            sweep_tickets(folder)
        if any(workspace_root().glob("chapters/.?*")):
            from engine.speech.chapters.unfinished import sweep_hidden_chapters

            sweep_hidden_chapters(now - KEPT_S)


def page_folder(kind: str) -> Path:
    """Return where this workspace's `studio` or `demo` keeps uploads, and the files that it offers."""
    return cache_root() / "page" / f"{kind}-{value_checksum(str(workspace_root().resolve()), 16)}"


def sweep_page_files() -> None:
    """Delete the files of any workspace's page that have expired."""
    for kind, life_s in PAGE_FILES_LIFE_S.items():
        for path in cache_root().glob(f"page/{kind}-*/*/*"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > life_s:
                    erase(path)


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
