"""The rows that every layout yields.

Their fields are checked and normalised here, and `Locator` finds a row's audio file however its path was typed.
"""

import contextlib
import functools
import os
import posixpath
import re
import stat
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from engine.errors import SwaraError
from engine.storage.database import connect
from engine.storage.text_files import is_storable
from engine.text.languages.registry import LANGUAGES, guess_language, parse_language

MAX_TEXT_CHARS = 20_000
_MAX_NAME_CHARS = 200
UNNAMED_SPEAKER = "unnamed"
UNKNOWN_LANGUAGE = "und"

_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm", ".aac", ".oga", ".aif", ".aiff", ".wma", ".amr"),
    *(".mp4", ".mkv", ".mov", ".caf", ".sph", ".pcm"),
)
AUDIO_FOLDERS = ("wavs", "clips", "audio", "wav")
_MAX_FOLDERS_UP = 3
_ABSOLUTE = re.compile("/|[A-Za-z]:/")

_GENDER_NAMES = {
    "female": ("female", "f", "woman", "female_feminine", "महिला"),
    "male": ("male", "m", "man", "male_masculine", "पुरुष"),
}
_GENDERS = {name: gender for gender, names in _GENDER_NAMES.items() for name in names}
_NOT_GIVEN = {"", "na", "n/a", "nan", "null", "none", "unknown", "-", "auto", "#n/a"}
_CODE_OR_NAME = re.compile(r"(?P<code>[a-z]{2,3})(?:[-_][a-z0-9]{2,8})*|(?P<name>[^()]+?) ?(?:\(.*\))?")

# For each field, the names that a column or key may have. The first that a file has is used.
_COLUMN_NAMES = {
    "audio": "audiofile audiofilepath audiopath filename filepath path audio audiofilename wav wavpath wavfile "
    "wavfilename file clip id",
    "text": "normalizedtext normalisedtext normalizedtranscription textnormalized normalized normalised text sentence "
    "transcript transcription rawtext raw",
    "speaker": "speaker speakername speakerid clientid spk spkid voice",
    "language": "language lang locale languagecode",
    "gender": "gender sex",
}


class Row(NamedTuple):
    """One clip of a dataset, as its files list it."""

    source: str  # The file that lists the clip, relative to the dataset's folder.
    line: int
    audio_file: str  # Relative to the dataset's folder, unless it lies outside.
    size: int
    modified_ns: int
    text: str
    speaker: str
    language: str
    gender: str
    machine_made: bool  # The text is a recogniser's, and nobody has reviewed it.


class Rejected(NamedTuple):
    """A line that is left out, and why."""

    source: str
    line: int
    reason: str


class Fields(NamedTuple):
    """What a row says of its clip, tidied."""

    text: str
    speaker: str
    language: str
    gender: str


class AudioFile(NamedTuple):
    """A file that was found. Its size and time tell when it has changed."""

    audio_file: str
    size: int
    modified_ns: int


class BadRow(Exception):
    """One row cannot be used, for the reason in the message. The rest of the file is still read."""


def fields_named(names: Sequence[str]) -> dict[str, list[int]]:
    """Return, for each field, the positions of the names that stand for it, best first."""
    plain_names = [re.sub(r"\(.*\)|[\W_]", "", name.casefold()) for name in names]
    found: dict[str, list[int]] = {}
    for field, known_names in _COLUMN_NAMES.items():
        for known in known_names.split():
            for position, name in enumerate(plain_names):
                if name == known:
                    found.setdefault(field, []).append(position)
    return found


def tidy_text(text: str) -> str:
    """Return a text in NFC, on one line and with single spaces."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def tidy_fields(fields: Mapping[str, str]) -> Fields:
    """Check a row's fields, and fill in those that are missing. Raise BadRow if one cannot be used."""
    text = tidy_text(fields.get("text", ""))
    speaker = tidy_text(fields.get("speaker", ""))
    if not is_storable(text) or not is_storable(speaker):
        raise BadRow("The line is not UTF-8 text. Save the file as UTF-8.")
    if len(text) > MAX_TEXT_CHARS or len(speaker) > _MAX_NAME_CHARS:
        raise BadRow(f"A text may have {MAX_TEXT_CHARS:,} characters and a speaker {_MAX_NAME_CHARS}. This has more.")
    language = language_code(fields.get("language", ""))
    if language is None:
        raise BadRow(f"{fields['language'][:40]!r} is not a language. Use a code such as en, or check the separators.")
    language = language or guess_language(text) or UNKNOWN_LANGUAGE
    return Fields(text, speaker or UNNAMED_SPEAKER, language, gender_of(fields.get("gender", "")))


def gender_of(value: str) -> str:
    """Return "female" or "male" for any usual name of either, and otherwise ""."""
    return _GENDERS.get(value.strip().casefold(), "")


@functools.lru_cache(maxsize=1024)  # A language is looked up once for all its rows.
def language_code(value: str) -> str | None:
    """Return the short code for a language's code or English name, "" if none is given, and otherwise None."""
    name = value.strip().casefold()
    if name in _NOT_GIVEN:
        return ""
    if name in LANGUAGES:
        return name
    try:
        return parse_language(name)
    except SwaraError:
        match = _CODE_OR_NAME.fullmatch(name)
        return _world_languages().get(match["code"] or match["name"]) if match else None


@functools.cache
def _world_languages() -> dict[str, str]:
    """Map the codes, older codes and English names of all languages to their short codes."""
    import babel.core

    names = {code: name for code, name in babel.Locale("en").languages.items() if "_" not in code}
    aliases = {old: new for old, new in babel.core.get_global("language_aliases").items() if new in names}
    return aliases | {name.casefold(): code for code, name in names.items()} | {code: code for code in names}


def is_audio_name(name: str) -> bool:
    """Return whether a file's name ends as an audio file's does."""
    return name.lower().endswith(_SUFFIXES)


def _folded(name: str) -> str:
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
            matches = self._names(here, _folded(part))
            if not matches:
                return None
            here += (part if part in matches else matches[0]) + "/"
        stem = name.rpartition(".")[0] if is_audio_name(name) else name
        matches = self._names(here, _folded(name)) or self._names(here, _folded(stem))
        audio = sorted(filter(is_audio_name, matches), key=lambda name: _SUFFIXES.index(Path(name).suffix.lower()))
        return self._find_exactly(here + audio[0]) if audio else None

    def _names(self, folder: str, key: str) -> list[str]:
        """Return the names in a folder that have this key. A folder is listed when it is first asked for."""
        if folder not in self._listed:
            self._listed.add(folder)
            with contextlib.suppress(OSError), os.scandir(self._prefix + folder) as entries:
                self._listings.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", _name_rows(folder, entries))
        try:
            found = self._listings.execute("SELECT name FROM names WHERE folder = ? AND key = ?", (folder, key))
        except UnicodeEncodeError:
            return []
        return [name for (name,) in found]


def _name_rows(folder: str, entries: Iterator[os.DirEntry[str]]) -> Iterator[tuple[str, str, str]]:
    """Yield the rows of the table of names. An audio file is known by its stem too."""
    for entry in entries:
        name = entry.name
        if name.isprintable() and not name.startswith("."):
            yield folder, _folded(name), name
            if is_audio_name(name):
                yield folder, _folded(name.rpartition(".")[0]), name
