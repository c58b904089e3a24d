"""The recycle bin, where a deleted file or folder waits for a week. `engine.upkeep` puts things back.

Things expire by `trusted_time`, so that a clock that is wrong for a while erases nothing.
"""

import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.atomic import replacing, write_bytes
from engine.storage.files import remove_folder, rename
from engine.storage.workspace import workspace_root

KEPT_DAYS = 7
KEPT_S = KEPT_DAYS * 24 * 3600
_TITLE = ".title.json"
_REPLACED = ".replaced"
_MAX_STEP_S = 24 * 3600  # A longer step since the last command may be the clock's mistake.
_CONFIRMED_AFTER_S = 3600
_STORED_EVERY_S = 600


@dataclass(frozen=True)
class Binned:
    """One deleted thing. It lies in `bin/KIND-TIME/` under its own file name, so no record of it can be damaged."""

    kind: str
    name: str
    deleted_at: float
    path: Path

    @property
    def key(self) -> str:
        return self.path.parent.name

    def describe(self) -> str:
        how = "as it was until" if self.path.with_name(_REPLACED).exists() else "deleted"
        return f"{self.name}, {how} {time.strftime('%d %b %H:%M', time.localtime(self.deleted_at))}"


def put_in_bin(kind: str, path: Path, title: str | None = None) -> None:
    """Move a file or a folder to the bin. `title` is for a thing that is not named after its path."""
    entry_folder = _new_entry_folder(kind)
    try:
        entry_folder.mkdir(parents=True)
        if title:
            (entry_folder / _TITLE).write_text(json.dumps(title), encoding="ascii")
    except OSError as error:
        raise SwaraError(f"Cannot move {path.name} to the bin: {error.strerror}. Empty the bin first.") from error
    rename(path, entry_folder / path.name)


def put_copy_in_bin(kind: str, path: Path) -> None:
    """Keep a copy of a file that is about to be replaced."""
    entry_folder = _new_entry_folder(kind)
    write_bytes(entry_folder / _REPLACED, b"")
    with replacing(entry_folder / path.name) as partial:
        shutil.copyfile(path, partial)


def list_bin(kind: str | None = None) -> list[Binned]:
    """Return what is in the bin, or its things of one kind, the newest first."""
    found = []
    for path in _folder().glob("[!.]*-*/[!.]*"):
        own_kind, _, time_ns = path.parent.name.partition("-")
        if time_ns.isdecimal() and kind in (None, own_kind):
            found.append(Binned(own_kind, _name_of(path), int(time_ns) / 1e9, path))
    return sorted(found, key=lambda binned: -binned.deleted_at)


def find_in_bin(key: str | None) -> Binned:
    found = next((binned for binned in list_bin() if binned.key == key), None)
    if found is None:
        raise SwaraError("That is no longer in the bin.")
    return found


def take_from_bin(binned: Binned, target: Path) -> None:
    """Move a thing out of the bin, to a path that is free."""
    if os.path.lexists(target):
        raise SwaraError(f"{binned.name} cannot be restored, because {target} is in the way.")
    target.parent.mkdir(parents=True, exist_ok=True)
    rename(binned.path, target)
    remove_folder(binned.path.parent)


def delete_for_good(binned: Binned) -> None:
    remove_folder(binned.path.parent)


def expire_bin(now: float) -> None:
    """Delete for good what had been in the bin for a week at the time `now`."""
    for entry_folder in _folder().glob("[!.]*-*"):
        time_ns = entry_folder.name.partition("-")[2]
        if time_ns.isdecimal() and now - int(time_ns) / 1e9 > KEPT_S:
            remove_folder(entry_folder)


def trusted_time() -> float:
    """Return the time. After the clock jumps forwards, return the earlier time, until a later call confirms it."""
    now = time.time()
    path = workspace_root() / "clock.json"
    if not path.parent.exists():
        return now
    try:
        trusted, jumped_to = stored = [float(value) for value in json.loads(path.read_bytes())]
    except (OSError, ValueError, TypeError):
        stored = [0.0, 0.0]
        trusted, jumped_to = path.parent.stat().st_mtime, 0.0
    if jumped_to and now - jumped_to > _CONFIRMED_AFTER_S:
        trusted, jumped_to = jumped_to, 0.0
    if now - trusted <= _MAX_STEP_S:
        trusted, jumped_to = now, 0.0
    elif not 0 < jumped_to <= now:
        jumped_to = now
    if abs(trusted - stored[0]) > _STORED_EVERY_S or jumped_to != stored[1]:
        with suppress(SwaraError):
            write_bytes(path, json.dumps([trusted, jumped_to]).encode())
    return trusted


def _new_entry_folder(kind: str) -> Path:
    return _folder() / f"{kind}-{time.time_ns()}"


def _name_of(path: Path) -> str:
    try:
        return str(json.loads(path.with_name(_TITLE).read_bytes()))
    except (OSError, ValueError):
        return path.name if path.is_dir() else path.stem


def _folder() -> Path:
    return workspace_root() / "bin"
