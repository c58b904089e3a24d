"""A log of the damage that Swara has repaired by itself, so that the user hears of every repair."""

import secrets
import time
import warnings
from contextlib import suppress
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.atomic import write_bytes
from engine.storage.files import rename
from engine.storage.workspace import workspace_root


def report_repair(kind: str, message: str) -> None:
    """Warn of a repair now, and keep the message for the tab that shows things of this kind."""
    warnings.warn(message, stacklevel=2)
    with suppress(SwaraError):
        path = _repairs_folder() / f"{kind}-{time.time_ns()}.txt"
        write_bytes(path, message.encode(errors="replace"))


def list_repairs(kind: str) -> list[str]:
    """Return the messages that have not been dismissed, oldest first."""
    messages = []
    for path in sorted(_repairs_folder().glob(f"{kind}-*.txt")):
        with suppress(OSError):
            messages.append(path.read_text(encoding="utf-8", errors="replace"))
    return list(filter(None, messages))


def dismiss_repairs(kind: str) -> None:
    for path in _repairs_folder().glob(f"{kind}-*.txt"):
        path.unlink(missing_ok=True)


def set_aside(path: Path) -> Path:
    """Rename a damaged file, which a person may still get something out of, and return its new path."""
    aside = path.with_name(f"damaged-{secrets.token_hex(2)}-{path.name}")
    rename(path, aside)
    return aside


def _repairs_folder() -> Path:
    return workspace_root() / "repairs"
