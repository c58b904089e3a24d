"""AI Hub's label archives, indexed into SQLite without being unpacked."""

import json
import re
import sqlite3
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from engine.corpus.importing.zip_names import member_name
from engine.corpus.readers.rows import Rejected
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.atomic import replacing
from engine.storage.sqlite_uri import sqlite_uri

_MAX_LABEL_BYTES = 1_000_000
_PAIR = re.compile(r"\([^()]*\)\s*/\s*\(([^()]*)\)")  # The written form, then the spoken one.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError)
_SCHEMA = """
CREATE TABLE about (stamp TEXT);
CREATE TABLE labels (key TEXT PRIMARY KEY, text TEXT) WITHOUT ROWID;
CREATE TABLE broken (source TEXT, reason TEXT);
"""


def key_of(audio_path: str) -> str:
    """`a/C00890/U00004.wav` is `C00890_U00004`."""
    *folders, name = re.split(r"[/\\]+", unicodedata.normalize("NFC", audio_path.strip()))
    return "_".join([*folders[-1:], name.rpartition(".")[0] or name])


class Labels:
    """Look-ups go to the disk, through a page cache of 1 MB."""

    def __init__(self, path: Path) -> None:
        self._index = sqlite3.connect(sqlite_uri(path.absolute(), "ro"), uri=True)
        self._index.execute("PRAGMA cache_size = -1000")

    def close(self) -> None:
        self._index.close()

    def __len__(self) -> int:
        return self._index.execute("SELECT count(*) FROM labels").fetchone()[0]

    def text_of(self, audio_path: str) -> str | None:
        key = key_of(audio_path).encode(errors="replace").decode()
        found = self._index.execute("SELECT text FROM labels WHERE key = ?", [key]).fetchone()
        return found[0] if found else None

    def broken(self) -> Iterator[Rejected]:
        return (Rejected(source, 1, reason) for source, reason in self._index.execute("SELECT * FROM broken"))


def holds_labels(archive: Path) -> bool:
    with suppress(*_ZIP_ERRORS), zipfile.ZipFile(archive) as opened:
        return _has_labels(opened)
    return False


def archives_in(folder: Path) -> list[Path]:
    """A download that is not complete has another suffix, such as `.zip.part0`, and is passed over."""
    found = (path.relative_to(folder) for path in folder.rglob("*.[zZ][iI][pP]") if path.is_file())
    return sorted(folder / path for path in found if _is_wanted(path.parts))


def index_labels(archives: Sequence[Path], path: Path, progress: Progress = ignore_progress) -> Labels:
    """The index is made again only when an archive has changed."""
    stamp = ascii([(str(archive), archive.stat().st_size, archive.stat().st_mtime_ns) for archive in archives])
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(sqlite_uri(path.absolute(), "ro"), uri=True)) as old,
    ):
        if old.execute("SELECT stamp FROM about").fetchone() == (stamp,):
            return Labels(path)
    try:
        with replacing(path) as partial, closing(sqlite3.connect(partial)) as index, index:
            index.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
            index.execute("INSERT INTO about VALUES (?)", [stamp])
            for archive in archives:
                _add_archive(index, archive, progress)
    except sqlite3.DatabaseError as error:
        raise SwaraError(f"Cannot write {path}: {error}. Check free space.") from error
    return Labels(path)


def _add_archive(index: sqlite3.Connection, archive: Path, progress: Progress) -> None:
    def count_as_broken(source: str, reason: str) -> None:
        index.execute("INSERT INTO broken VALUES (?, ?)", [source.encode(errors="replace").decode(), reason])

    try:
        opened = zipfile.ZipFile(archive)
    except _ZIP_ERRORS:
        count_as_broken(archive.name, "The archive is damaged or not complete. Download it again.")
        return
    with opened:
        members = _label_files(opened) if _has_labels(opened) else []
        for number, member in enumerate(members):
            if number % 2000 == 0:
                progress(number / len(members), f"Indexing {archive.name}: label {number + 1:,} of {len(members):,}")
            try:
                index.execute("INSERT OR REPLACE INTO labels VALUES (?, ?)", _parse(_read(opened, member)))
            except (*_ZIP_ERRORS, ValueError, KeyError, TypeError, AttributeError):
                reason = "The label is broken: it is not JSON with 01_dataset.3_src_path and 06_transcription.1_text."
                count_as_broken(f"{archive.name}/{member_name(member)}", reason)


def _is_wanted(parts: Sequence[str]) -> bool:
    return "__MACOSX" not in parts and not parts[-1].startswith(".")


def _label_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = (member for member in archive.infolist() if member.filename.lower().endswith(".json"))
    return [member for member in members if _is_wanted(re.split(r"[/\\]", member.filename))]


def _has_labels(archive: zipfile.ZipFile) -> bool:
    for member in _label_files(archive)[:100]:
        with suppress(*_ZIP_ERRORS):
            if b"06_transcription" in _read(archive, member).replace(b"\0", b""):
                return True
    return False


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        return file.read(_MAX_LABEL_BYTES)


def _parse(data: bytes) -> tuple[str, str]:
    try:
        label = json.loads(data, strict=False)
    except UnicodeDecodeError:
        label = json.loads(data.decode("cp949"), strict=False)  # What Korean Windows saves.
    text = _PAIR.sub(r"\1", label["06_transcription"]["1_text"])
    return key_of(label["01_dataset"]["3_src_path"]), " ".join(unicodedata.normalize("NFC", text).split())
