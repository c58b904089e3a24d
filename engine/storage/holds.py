"""Holds: shared locks that mark a stored thing as in use, so that nobody deletes or renames it meanwhile.

A hold is a temporary file that names its holder. Like any other, it is cleaned up however its process ends.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.files import sweep_leftovers, temporary_path
from engine.storage.integrity import value_checksum
from engine.storage.workspace import workspace_root


@contextmanager
def holding(folder: Path, holder: str) -> Iterator[None]:
    """Hold a stored thing's folder until the block ends. `holder` is such as "an export"."""
    with temporary_path(_holds_folder(), _pattern(folder)) as hold:
        with suppress(OSError):  # Work needs no workspace that can be written.
            hold.parent.mkdir(parents=True, exist_ok=True)
            hold.write_text(holder, encoding="utf-8", errors="replace")
        yield


def check_not_held(folder: Path) -> None:
    """Refuse to delete or rename a stored thing that live work uses."""
    sweep_leftovers()
    for hold in _holds_folder().glob(_pattern(folder)):
        with suppress(FileNotFoundError):  # It has just been let go.
            holder = hold.read_text(encoding="utf-8", errors="replace")
            raise SwaraError(f"{folder.name} is in use by {holder}. Stop that, or wait for it to end.")


def _pattern(folder: Path) -> str:
    return f"{value_checksum(str(folder.resolve()), 16)}-*.txt"


def _holds_folder() -> Path:
    return workspace_root() / "holds"
