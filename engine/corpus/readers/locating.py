"""Finds the audio file that a row means, however its path was typed."""

import contextlib
import os
import posixpath
import re
import stat
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from engine.corpus.readers.rows import BadRow, Rejected, Row, tidy_fields
from engine.storage.database import connect
from engine.storage.text_files import is_storable

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm", ".aac", ".oga", ".aif", ".aiff", ".wma", ".amr"),
    *(".mp4", ".mkv", ".mov", ".caf", ".sph", ".pcm"),
)
AUDIO_FOLDERS = ("wavs", "clips", "audio", "wav")
_MAX_FOLDERS_UP = 3
_ABSOLUTE = re.compile("/|[A-Za-z]:/")


class AudioFile(NamedTuple):
    """A file that was found. Its size and time tell when it has changed."""

    audio_file: str
    size: int
    modified_ns: int


def is_audio_name(name: str) -> bool:
    """Return whether a file's name ends as an audio file's does."""
    return name.lower().endswith(AUDIO_SUFFIXES)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Locator:
    """Finds audio files under `root`. Paths are strings here, as pathlib would take most of the time of indexing."""

    def __init__(self, root: Path, confined: bool) -> None:
        self.root = root
        self.confined = confined  # No row may point outside `root`, as for a download or an upload.
        self._prefix = root.as_posix().rstrip("/") + "/"
        self._listed: set[str] = set()
        self._listings = connect(None)  # On disk, since one folder may hold millions of names.
        self._listings.execute("CREATE TABLE names (folder, key, name, PRIMARY KEY (folder, key, name)) WITHOUT ROWID")

    def close(self) -> None:
        self._listings.close()

    def row(self, source: str, line: int, fields: Mapping[str, str]) -> Row | Rejected:
        """Turn the fields on a line of the file `source` into a row, or into the reason why it is left out.

        The fields are `audio`, and any of `text`, `speaker`, `language` and `gender`.
        """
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

    def find(self, written: str, folder: str) -> AudioFile | None:
        """Look for the path as written first, then in any letter case and with any audio suffix."""
        for look in (self._find_exactly, self._find_loosely):
            for candidate in self._candidates(written.replace("\\", "/"), folder):
                found = look(candidate)
                if found is not None:
                    return found
        return None

    def _candidates(self, written: str, folder: str) -> Iterator[str]:
        """Yield the paths, from `root`, that a row of a list in `folder` may mean."""
        here = f"{folder}/" if folder else ""
        if _ABSOLUTE.match(written):
            yield posixpath.normpath(written).removeprefix(self._prefix)
            parts = written.split("/")  # It may be a path on the computer where the dataset was made.
            for first in range(1, len(parts)):
                yield posixpath.normpath(here + "/".join(parts[first:]))
            for first in range(1, len(parts) - 1) if folder else ():
                yield posixpath.normpath("/".join(parts[first:]))
            return
        yield posixpath.normpath(here + written)
        for subfolder in AUDIO_FOLDERS:
            yield posixpath.normpath(f"{here}{subfolder}/{written}")
        if folder:
            yield posixpath.normpath(written)
        elif written.startswith(f"{self.root.name}/"):
            yield posixpath.normpath(written.partition("/")[2])
        if "/" in written:  # A tool writes its paths from where it is run, which may be some folders above its list.
            for num_up in range(1, _MAX_FOLDERS_UP + 1):
                path = posixpath.normpath(here + "../" * num_up + written)
                yield posixpath.normpath(self._prefix + path).removeprefix(self._prefix) if path[:3] == "../" else path

    def _find_exactly(self, path: str) -> AudioFile | None:
        is_absolute = _ABSOLUTE.match(path)
        if self.confined and (is_absolute or path.partition("/")[0] == ".."):
            return None
        if not is_storable(path):
            return None
        try:
            status = os.stat(path if is_absolute else self._prefix + path)  # noqa: PTH116
        except (OSError, ValueError):
            return None
        return AudioFile(path, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None

    def _find_loosely(self, path: str) -> AudioFile | None:
        if _ABSOLUTE.match(path) or path.partition("/")[0] == "..":
            return None
        *folders, name = path.split("/")
        here = ""
        for part in folders:
            matches = self._names(here, _key(part))
            if not matches:
                return None
            here += (part if part in matches else matches[0]) + "/"
        stem = name.rpartition(".")[0] if is_audio_name(name) else name
        matches = self._names(here, _key(name)) or self._names(here, _key(stem))
        audio = sorted(filter(is_audio_name, matches), key=lambda name: AUDIO_SUFFIXES.index(Path(name).suffix.lower()))
        return self._find_exactly(here + audio[0]) if audio else None

    def _names(self, folder: str, key: str) -> list[str]:
        """Return the names in a folder that have this key. A folder is listed when it is first asked for."""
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
    """Yield the rows of the table of names. An audio file is known by its stem too."""
    for entry in entries:
        name = entry.name
        if name.isprintable() and not name.startswith("."):
            yield folder, _key(name), name
            if is_audio_name(name):
                yield folder, _key(name.rpartition(".")[0]), name
