"""Marks a stored thing as in use, so that nobody deletes or renames it meanwhile.

A hold is a locked file that names the thing's folder. The system lets go of the lock however its process ends.
"""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.errors import SwaraError
from engine.storage.checksums import value_checksum
from engine.storage.leftovers import erase
from engine.storage.workspace import workspace_root


@contextmanager
def holding(path: Path, holder: str) -> Iterator[None]:
    """Hold whatever stored thing `path` is in, until the block ends. `holder` is such as "the run 'me'"."""
    lock_file = _folder() / f"{_key(path)}-{secrets.token_hex(6)}.lock"
    with ExitStack() as held:
        held.callback(erase, lock_file)
        held.callback(erase, lock_file.with_suffix(".txt"))
        with suppress(OSError):  # Work needs no workspace that can be written.
            _folder().mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(lock_file, thread_local=False))
            lock_file.with_suffix(".txt").write_text(holder, encoding="utf-8", errors="replace")
        yield


def check_not_held(folder: Path) -> None:
    """Refuse to delete or rename a stored thing that live work uses."""
    for note in _folder().glob(f"{_key(folder)}-*.txt"):
        try:
            with FileLock(note.with_suffix(".lock"), timeout=0):
                erase(note)
            erase(note.with_suffix(".lock"))
        except Timeout:
            with suppress(FileNotFoundError):  # It has just been let go.
                holder = note.read_text(encoding="utf-8", errors="replace")
                raise SwaraError(f"{folder.name} is in use by {holder}. Stop that, or wait for it to end.") from None


def _key(path: Path) -> str:
    """Return what a stored thing, such as `runs/NAME`, shares with every path in it."""
    root = workspace_root().resolve()
    resolved = path.resolve()
    return value_checksum(resolved.relative_to(root).parts[:2] if resolved.is_relative_to(root) else resolved, 16)


def _folder() -> Path:
    return workspace_root() / "holds"
