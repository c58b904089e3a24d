"""Finds the audio file that a row means, however its path was typed."""

import contextlib
import os
import posixpath
import re
import sqlite3
import stat
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from engine.corpus.readers.rows import BadRow, Rejected, Row, tidy_fields

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm", ".aac", ".oga", ".aif", ".aiff", ".wma", ".amr"),
    *(".mp4", ".mkv", ".mov", ".caf", ".sph", ".pcm"),
)
AUDIO_FOLDERS = ("wavs", "clips", "audio", "wav")
_ABSOLUTE = re.compile("/|[A-Za-z]:/")


class Found(NamedTuple):
    audio_file: str
    size: int
    modified_ns: int


def is_audio_name(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Locator:
    """Paths are plain strings here, because pathlib would take most of the time of indexing."""

    def __init__(self, root: Path, confined: bool) -> None:
        """With `confined`, as for a download or an upload, no row may point outside `root`."""
        self.root, self.confined = root, confined
        self._prefix = root.as_posix().rstrip("/") + "/"
        self._listed: set[str] = set()
        self._listings = sqlite3.connect("")  # On disk, since one folder may hold millions of names.
        self._listings.execute("CREATE TABLE names (folder, key, name, PRIMARY KEY (folder, key, name)) WITHOUT ROWID")

    def close(self) -> None:
        self._listings.close()

    def row(self, source: str, line: int, fields: Mapping[str, str]) -> Row | Rejected:
        """Turn the fields on a line of the file `source` into a row."""
        written = fields.get("audio", "").strip()
        try:
            if not written:
                raise BadRow("The row names no audio file.")
            found = self.find(written, posixpath.dirname(source))
            if found is None:
                where = " inside the dataset" if self.confined else ""
                raise BadRow(f"The audio file {written[:200]!r} was not found{where}.")
            if not found.size:
                raise BadRow(f"{found.audio_file} is empty (0 bytes).")
            return Row(source, line, *found, *tidy_fields(fields), False)
        except BadRow as error:
            return Rejected(source, line, str(error))

    def find(self, written: str, folder: str) -> Found | None:
        """Look for the path as written first, then in any letter case and with any audio suffix."""
        for look in (self._exactly, self._loosely):
            for candidate in self._candidates(written.replace("\\", "/"), folder):
                if (found := look(candidate)) is not None:
                    return found
        return None

    def _candidates(self, written: str, folder: str) -> Iterator[str]:
        here = f"{folder}/" if folder else ""
        if _ABSOLUTE.match(written):
            yield posixpath.normpath(written).removeprefix(self._prefix)
            parts = written.split("/")  # It may be a path on the computer where the dataset was made.
            yield from (posixpath.normpath(here + "/".join(parts[first:])) for first in range(1, len(parts)))
            return
        yield posixpath.normpath(here + written)
        yield from (posixpath.normpath(f"{here}{sub}/{written}") for sub in AUDIO_FOLDERS)
        if folder:
            yield posixpath.normpath(written)
        elif written.startswith(f"{self.root.name}/"):
            yield posixpath.normpath(written.partition("/")[2])

    def _exactly(self, path: str) -> Found | None:
        is_absolute = _ABSOLUTE.match(path)
        if self.confined and (is_absolute or path.partition("/")[0] == ".."):
            return None
        try:
            path.encode()  # A name that is not valid text cannot be stored.
            status = os.stat(path if is_absolute else self._prefix + path)  # noqa: PTH116
        except (OSError, ValueError):
            return None
        return Found(path, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None

    def _loosely(self, path: str) -> Found | None:
        if _ABSOLUTE.match(path) or path.partition("/")[0] == "..":
            return None
        *folders, name = path.split("/")
        here = ""
        for part in folders:
            if not (matches := self._names(here, _key(part))):
                return None
            here += (part if part in matches else matches[0]) + "/"
        stem = name.rpartition(".")[0] if is_audio_name(name) else name
        matches = self._names(here, _key(name)) or self._names(here, _key(stem))
        audio = sorted(filter(is_audio_name, matches), key=lambda name: AUDIO_SUFFIXES.index(Path(name).suffix.lower()))
        return self._exactly(here + audio[0]) if audio else None

    def _names(self, folder: str, key: str) -> list[str]:
        if folder not in self._listed:
            self._listed.add(folder)
            with contextlib.suppress(OSError), os.scandir(self._prefix + folder) as entries:
                self._listings.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", _keyed(folder, entries))
        try:
            found = self._listings.execute("SELECT name FROM names WHERE folder = ? AND key = ?", (folder, key))
        except UnicodeEncodeError:
            return []
        return [name for (name,) in found]


def _keyed(folder: str, entries: Iterator[os.DirEntry[str]]) -> Iterator[tuple[str, str, str]]:
    for entry in entries:
        name = entry.name
        if name.isprintable() and not name.startswith("."):
            yield folder, _key(name), name
            if is_audio_name(name):
                yield folder, _key(name.rpartition(".")[0]), name
