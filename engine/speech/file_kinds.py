"""Tells a user's file's kind (text, book, subtitles, table or recording) by its extension."""

from pathlib import Path
from typing import Literal

from engine.errors import SwaraError

FileKind = Literal["text", "book", "dub", "batch", "act"]

_SUFFIXES: dict[FileKind, str] = {
    "book": ".epub .docx .pdf .html .htm .xhtml",
    "dub": ".srt .vtt",
    "batch": ".csv .tsv",
    "act": ".wav .flac .mp3 .m4a .aac .ogg .opus .webm .aiff .aif .caf .amr .wma .mp4 .mov .mkv .avi .m4v",
}
_LOCKED_SUFFIXES = (".acsm", ".azw", ".azw3", ".kfx")  # What shops deliver.
_UNREAD_SUFFIXES = (".mobi", ".doc", ".rtf", ".odt", ".pages", ".fb2", ".djvu")


def kind_of_file(path: Path) -> FileKind:
    """Return the job that a file is brought for. A name that says nothing else is a text's."""
    suffix = path.suffix.lower()
    return next((kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes.split()), "text")


def refuse_unread(path: Path) -> None:
    """Refuse a document in a format that Swara has no reader for."""
    suffix = path.suffix.lower()
    if suffix in _LOCKED_SUFFIXES:
        raise locked(path.name)
    if suffix in _UNREAD_SUFFIXES:
        raise SwaraError(f"Swara cannot read a {suffix} file. Save {path.name} as DOCX or EPUB, for `swara book`.")
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise SwaraError(f"Swara cannot read a {suffix} file. Save {path.name} as CSV, for `swara speak --batch`.")


def locked(name: str) -> SwaraError:
    """Return the error for a book with DRM."""
    return SwaraError(f"{name} is locked with DRM or a password, so it cannot be read. Use a copy without that.")
