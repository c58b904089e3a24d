"""AI Hub's label archives, indexed into SQLite without being unpacked."""

import json
import re
import sqlite3
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import AliasPath, BaseModel, Field

from engine.corpus.readers.archives import member_name
from engine.corpus.readers.rows import Rejected, tidy_text
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.atomic import replacing
from engine.storage.database import connect, open_database
from engine.storage.text_files import decode_text, storable

_MAX_LABEL_BYTES = 1_000_000
_WINDOWS_ENCODING = "cp949"  # What Windows saves in Korea.
_PAIR = re.compile(r"\([^()]*\)\s*/\s*\(([^()]*)\)")  # The written form, then the spoken one.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError)
_SCHEMA = """
CREATE TABLE about (stamp TEXT);
CREATE TABLE labels (key TEXT PRIMARY KEY, text TEXT) WITHOUT ROWID;
CREATE TABLE broken (source TEXT, reason TEXT);
"""


class _Label(BaseModel):
    audio_path: str = Field(validation_alias=AliasPath("01_dataset", "3_src_path"))
    text: str = Field(validation_alias=AliasPath("06_transcription", "1_text"))


class Labels:
    """An open index of labels. Look-ups go to the disk, through a page cache of 1 MB."""

    def __init__(self, path: Path) -> None:
        self._index = connect(path, "ro")
        self._index.execute("PRAGMA cache_size = -1000")

    def close(self) -> None:
        self._index.close()

    def __len__(self) -> int:
        return self._index.execute("SELECT count(*) FROM labels").fetchone()[0]

    def text_of(self, audio_path: str) -> str | None:
        """Return the transcript of an audio file, or None if it has no label."""
        found = self._index.execute("SELECT text FROM labels WHERE key = ?", [storable(_key(audio_path))]).fetchone()
        return found[0] if found else None

    def broken(self) -> Iterator[Rejected]:
        """Yield the labels and archives that could not be read."""
        for source, reason in self._index.execute("SELECT source, reason FROM broken"):
            yield Rejected(source, 1, reason)


def holds_labels(archive: Path) -> bool:
    """Return whether a zip holds AI Hub's labels."""
    with suppress(*_ZIP_ERRORS), zipfile.ZipFile(archive) as opened:
        return _has_labels(opened)
    return False


def archives_in(folder: Path) -> list[Path]:
    """Find the zips under a folder. A download that is not complete has another suffix, such as `.zip.part0`."""
    zips = [path for path in folder.rglob("*.[zZ][iI][pP]") if path.is_file()]
    return sorted(path for path in zips if _is_wanted(path.relative_to(folder).parts))


def index_labels(archives: Sequence[Path], path: Path, progress: Progress = ignore_progress) -> Labels:
    """Open the index of the archives' labels at `path`. It is made again only when an archive has changed."""
    stamp = ascii([(str(archive), archive.stat().st_size, archive.stat().st_mtime_ns) for archive in archives])
    if _stored_stamp(path) != stamp:
        with replacing(path) as partial, open_database(partial) as index:
            index.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
            index.execute("INSERT INTO about VALUES (?)", [stamp])
            for archive in archives:
                _add_archive(index, archive, progress)
    return Labels(path)


def _stored_stamp(path: Path) -> str | None:
    with suppress(SwaraError), open_database(path, "ro") as index:
        return index.execute("SELECT max(stamp) FROM about").fetchone()[0]
    return None


def _add_archive(index: sqlite3.Connection, archive: Path, progress: Progress) -> None:
    def record_broken(source: str, reason: str) -> None:
        index.execute("INSERT INTO broken VALUES (?, ?)", [storable(source), reason])

    try:
        opened = zipfile.ZipFile(archive)
    except _ZIP_ERRORS:
        record_broken(archive.name, "The archive is damaged or not complete. Download it again.")
        return
    with opened:
        members = _label_files(opened) if _has_labels(opened) else []
        for number, member in enumerate(members):
            if number % 2000 == 0:
                progress(number / len(members), f"Indexing {archive.name}: label {number + 1:,} of {len(members):,}")
            try:
                label = _read_label(opened, member)
                spoken = tidy_text(_PAIR.sub(r"\1", label.text))
                index.execute("INSERT OR REPLACE INTO labels VALUES (?, ?)", [_key(label.audio_path), spoken])
            except (*_ZIP_ERRORS, SwaraError, ValueError):
                reason = "The label is broken: it is not JSON with 01_dataset.3_src_path and 06_transcription.1_text."
                record_broken(f"{archive.name}/{member_name(member)}", reason)


def _key(audio_path: str) -> str:
    """Join a path's last folder and stem: `a/C00890/U00004.wav` is `C00890_U00004`."""
    *folders, name = re.split(r"[/\\]+", unicodedata.normalize("NFC", audio_path.strip()))
    stem = name.rpartition(".")[0] or name
    return f"{folders[-1]}_{stem}" if folders else stem


def _is_wanted(parts: Sequence[str]) -> bool:
    return "__MACOSX" not in parts and not parts[-1].startswith(".")


def _label_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = [member for member in archive.infolist() if member.filename.lower().endswith(".json")]
    return [member for member in members if _is_wanted(re.split(r"[/\\]", member.filename))]


def _has_labels(archive: zipfile.ZipFile) -> bool:
    for member in _label_files(archive)[:100]:
        with suppress(*_ZIP_ERRORS, SwaraError):
            if "06_transcription" in _read_member(archive, member):
                return True
    return False


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> str:
    with archive.open(member) as file:
        return decode_text(file.read(_MAX_LABEL_BYTES), member.filename, _WINDOWS_ENCODING)


def _read_label(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> _Label:
    # Some labels have a raw line break inside a string, which only a lax parser takes.
    return _Label.model_validate(json.loads(_read_member(archive, member), strict=False))
