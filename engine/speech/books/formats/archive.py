"""The zip archive that an EPUB or a DOCX is."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.speech.books.document import MAX_FILE_BYTES, MAX_MARKUP_BYTES, damaged, past_limit
from engine.speech.file_kinds import locked

_MARKUP_SUFFIXES = (".xml", ".xhtml", ".html", ".htm", ".opf", ".ncx", ".rels")
_MAX_UNPACKED_BYTES = 2 * MAX_FILE_BYTES
_ENCRYPTED_FLAG = 1
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # What Word wraps a document in when it has a password.


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a book's archive. It is refused if it is locked, would unpack to too much, or proves damaged."""
    with path.open("rb") as file:
        if file.read(4) == _OFFICE_CONTAINER:
            raise locked(path.name)
        try:
            with zipfile.ZipFile(file) as archive:
                _check(archive, path.name)
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, KeyError, ValueError, OSError) as error:
            raise damaged(path.name) from error


def _check(archive: zipfile.ZipFile, name: str) -> None:
    entries = archive.infolist()
    if any(entry.flag_bits & _ENCRYPTED_FLAG for entry in entries):
        raise locked(name)
    markup_bytes = sum(entry.file_size for entry in entries if entry.filename.lower().endswith(_MARKUP_SUFFIXES))
    check_markup_size(name, markup_bytes)
    all_bytes = sum(entry.file_size for entry in entries)
    if all_bytes > _MAX_UNPACKED_BYTES:
        raise past_limit(name, f"{all_bytes / 1e6:,.0f} MB when unpacked", f"{_MAX_UNPACKED_BYTES / 1e6:g} MB")


def check_markup_size(name: str, num_bytes: int) -> None:
    """Refuse a book with more text and markup than the limit."""
    if num_bytes > MAX_MARKUP_BYTES:
        raise past_limit(name, f"{num_bytes / 1e6:,.0f} MB of text and markup", f"{MAX_MARKUP_BYTES / 1e6:g} MB")
