"""Overwrite protection for the files that commands write outside the workspace.

Swara replaces only what it wrote itself. It knows such a file by its checksum in the ledger, `written-1/`.
"""

import mmap
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.integrity import file_checksum, value_checksum
from engine.storage.journal import append_entries, append_lines, read_entries
from engine.storage.workspace import workspace_root

SYNTHETIC_TAG = "Synthetic speech, made with Swara"
_SIGNATURES = (SYNTHETIC_TAG.encode(), b'"swara_voice"')  # In the header of speech, and of a voice.
_CHECKSUM_DIGITS = 24


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse to write a file that is one of the inputs, or over one that is not as Swara wrote it."""
    sources = [path for path in inputs if path and path.exists()]
    existing = [path for path in outputs if path and path.is_file()]
    for path in existing:
        if any(map(path.samefile, sources)):
            raise SwaraError(f"That would overwrite {path}, which is to be read. Choose another file to write.")
    written = _read_ledger() if existing else set()
    for path in existing:
        if not _was_written_by_swara(path, written):
            raise SwaraError(
                f"That would overwrite {path}, which Swara did not write, or which has been changed since. "
                "Choose another name, or move that file away."
            )


def remember_written(content: Path, path: Path) -> None:
    """Note the checksum of a file that is about to be renamed to `path`, if that is outside the workspace."""
    if _is_in_own_folder(path):
        return
    with suppress(OSError):  # Work needs no workspace that can be written.
        _ledger().parent.mkdir(parents=True, exist_ok=True)
        if not _ledger_start().exists():
            _ledger_start().touch()
        append_lines(_ledger(), [f"{_checksum(content)}\n"])


def _is_in_own_folder(path: Path) -> bool:
    return path.absolute().is_relative_to(workspace_root()) and path.absolute().parent != workspace_root()


def _was_written_by_swara(path: Path, written: set[str]) -> bool:
    """Return whether a file is empty or as Swara wrote it. One that is older than the ledger goes by its header."""
    status = path.stat()
    if not status.st_size or _checksum(path) in written:
        return True
    predates_ledger = not written or (_ledger_start().exists() and status.st_mtime < _ledger_start().stat().st_mtime)
    if path.suffix.lower() == ".zip" or not (predates_ledger or _is_in_own_folder(path)):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(signature) >= 0 for signature in _SIGNATURES)


def _checksum(path: Path) -> str:
    return file_checksum(path)[:_CHECKSUM_DIGITS]


def _read_ledger() -> set[str]:
    try:
        return set(_ledger().read_text(encoding="ascii", errors="replace").split())
    except OSError:
        return set()


def _ledger() -> Path:
    return workspace_root() / "written-1" / "checksums.txt"


def _ledger_start() -> Path:
    return _ledger().with_name("began")


class FolderJournal:
    """The files that one book or one batch has written into a folder. `source` is the file that it is read from."""

    def __init__(self, folder: Path, source: Path) -> None:
        self._folder = folder
        self._source = value_checksum(str(source.resolve()), 16)
        self._path = workspace_root() / "batches-1" / f"{value_checksum(str(folder.resolve()), 16)}.jsonl"
        # The name, recipe, size and time of each file, whoever wrote it.
        self._finished: set[tuple[object, ...]] = set()
        self._sources: dict[str, str] = {}  # Who last wrote each name. Journals of earlier releases do not say.
        with suppress(OSError):
            for entry in read_entries(self._path):
                match entry:
                    case [str(name), str(writer)]:
                        self._sources[name] = writer
                    case [str(name), str(), int(), int()]:
                        self._sources.setdefault(name, self._source)
                        self._finished.add(tuple(entry))

    def has(self, path: Path, recipe: str) -> bool:
        """Return whether a file is up to date. `recipe` is a hash of all that its content depends on."""
        return path.is_file() and self._entry(path, recipe) in self._finished

    def check_own(self, paths: Iterable[Path]) -> None:
        """Refuse to write over any file that did not come from this source."""
        for path in paths:
            if path.is_file() and path.stat().st_size and self._sources.get(path.name) != self._source:
                raise SwaraError(f"That would overwrite {path}, which this batch did not write. Choose another folder.")

    def claim(self, path: Path) -> None:
        """Record a file as this source's before it is written, so that it may be overwritten after a kill."""
        self._append((path.name, self._source))

    def add(self, path: Path, recipe: str) -> None:
        """Note a file that has been written."""
        self._append(self._entry(path, recipe))

    def remove_others(self, names: Iterable[str]) -> None:
        """Delete what this source wrote earlier under any other name, unless it has been changed since."""
        written = _read_ledger()
        for name in {name for name, source in self._sources.items() if source == self._source}.difference(names):
            path = self._folder / name
            if path.is_file() and _checksum(path) in written:
                path.unlink()

    def _append(self, entry: object) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            append_entries(self._path, [entry])

    def _entry(self, path: Path, recipe: str) -> tuple[str, str, int, int]:
        status = path.stat()
        return path.name, recipe, status.st_size, status.st_mtime_ns
