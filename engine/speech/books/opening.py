"""Opens a book of any format as a list of chapters."""

import dataclasses
import pkgutil
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from engine.audio.io.labels import as_cover
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.speech.books import boilerplate
from engine.speech.books.chapter import BookChapter
from engine.speech.books.document import MAX_BOOK_CHARS, MAX_CHAPTERS, MAX_FILE_BYTES, Document, past_limit
from engine.speech.books.mending import mend
from engine.speech.books.structure import find_chapters
from engine.speech.file_kinds import kind_of_file, refuse_unread
from engine.storage.text_files import storable
from engine.text.left_out import LeftOut, check_put_back
from engine.text.quoting import quoted

# Each takes a path and a progress callback. They are imported by name, since each has a library of its own.
_READERS = {
    ".epub": "epub:read_epub",
    ".docx": "word:read_docx",
    ".pdf": "pdf:read_pdf",
    ".html": "web:read_html",
    ".htm": "web:read_html",
    ".xhtml": "web:read_html",
    ".md": "text:read_markdown",
    ".markdown": "text:read_markdown",
    ".txt": "text:read_plain_text",
}


@dataclass(frozen=True)
class Book:
    title: str
    author: str
    chapters: tuple[BookChapter, ...]  # A chapter's number is its place here, from 1.
    cover: bytes | None = field(default=None, repr=False)  # A JPEG.
    warnings: tuple[str, ...] = ()

    @property
    def left_out(self) -> list[LeftOut]:
        return [piece for chapter in self.chapters for piece in chapter.left_out]


def open_book(path: Path, progress: Progress = ignore_progress) -> Book:
    """Read a book. Each of its words is in a chapter's text, or among what is left out of that chapter.

    A book that cannot be read, or that is past a limit, is refused with the cause.
    """
    document = _read(path, progress)
    num_chars = sum(len(block.text) for block in document.blocks)
    if num_chars > MAX_BOOK_CHARS:
        raise past_limit(path.name, f"{num_chars:,} characters", f"{MAX_BOOK_CHARS:,}")
    progress(0.9, "Finding the chapters")
    blocks, header = boilerplate.without_gutenberg(mend(document.blocks))
    blocks = list(boilerplate.without_unspoken_markup(blocks, document.has_html))
    boilerplate.leave_out_contents(blocks)
    title = _one_line(boilerplate.stated_in(header, "title") or document.title)
    author = _one_line(boilerplate.stated_in(header, "author") or document.author)
    title, author, chapters = find_chapters(blocks, title, author)
    title = title or _one_line(path.stem)
    if not chapters:
        raise SwaraError(f"{path.name} has no text to read.")
    if len(chapters) > MAX_CHAPTERS:
        raise past_limit(path.name, f"{len(chapters):,} chapters", f"{MAX_CHAPTERS:,}")
    titled = tuple(dataclasses.replace(chapter, title=chapter.title or title) for chapter in chapters)
    try:
        cover = as_cover(document.cover, f"of {path.name}") if document.cover else None
    except SwaraError as error:
        return Book(title, author, titled, None, (*document.warnings, str(error)))
    return Book(title, author, titled, cover, document.warnings)


def put_back(book: Book, wanted: Collection[str]) -> Book:
    """Return the book with more of it read: each piece whose reason or text is in `wanted`, or "all"."""
    if not wanted:
        return book
    check_put_back(wanted, book.left_out)
    return dataclasses.replace(book, chapters=tuple(chapter.with_put_back(wanted) for chapter in book.chapters))


def choose_chapters(book: Book, ranges: str) -> Book:
    """Return the book with just the chapters of `ranges`, such as "1-3,7", included."""
    chosen: set[int] = set()
    count = len(book.chapters)
    for part in ranges.split(","):
        match = re.fullmatch(r"\s*(\d{1,6})\s*(?:([-–])\s*(\d{1,6})?\s*)?", part)
        if match is None:
            raise SwaraError(f"The chapters {quoted(ranges)} cannot be read. Write them like 1-3,7.")
        first = int(match[1])
        last = int(match[3] or count) if match[2] else first
        if not 1 <= first <= last <= count:
            raise SwaraError(f"The book has chapters 1 to {count}, so {quoted(part)} does not fit. See --list.")
        chosen.update(range(first, last + 1))
    chapters = (dataclasses.replace(x, included=number in chosen) for number, x in enumerate(book.chapters, start=1))
    return dataclasses.replace(book, chapters=tuple(chapters))


def _read(path: Path, progress: Progress) -> Document:
    suffix = path.suffix.lower()
    refuse_unread(path)
    if kind_of_file(path) == "dub":
        raise SwaraError(f"{path.name} holds subtitles. Speak them with `swara dub`.")
    try:
        num_bytes = path.stat().st_size
        if num_bytes > MAX_FILE_BYTES:
            raise past_limit(path.name, f"{num_bytes / 1e6:,.0f} MB", f"{MAX_FILE_BYTES / 1e6:g} MB")
        progress(0.0, f"Reading {path.name}")
        reader = pkgutil.resolve_name(f"engine.speech.books.formats.{_READERS.get(suffix, _READERS['.txt'])}")
        return reader(path, progress)
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror or error}.") from error


def _one_line(text: str) -> str:
    return storable(" ".join(text.split()))[:300]
