"""A book as its format's reader gives it: all its headings and paragraphs, in reading order."""

import functools
from dataclasses import dataclass, field

from engine.errors import SwaraError
from engine.speech.books.omissions import text_of

MAX_FILE_BYTES = 300_000_000
MAX_MARKUP_BYTES = 60_000_000  # Of text with its markup, once unpacked.
MAX_BOOK_CHARS = 5_000_000
MAX_CHAPTERS = 3000
MAX_PAGES = 5000


@dataclass(eq=False)
class Block:
    """A paragraph, or a heading. A line break in its text is one that the author made.

    No step drops a block. One that is not to be read is given a `reason`.
    """

    source: str  # With what is left out of it, as `omissions` writes that. It never changes.
    level: int = 0  # Of a heading, from 1. A paragraph has 0.
    reason: str = ""
    label: str = ""  # What the table of contents calls the chapter that starts here.
    anchors: tuple[str, ...] = ()  # The ids by which links find it.
    matter: str = ""  # What the file itself says that it is part of, such as an index, as a reason to leave it out.
    is_link: bool = False  # True if all its words are links to other parts of the book.

    @functools.cached_property
    def text(self) -> str:
        """What is read of it, unless it has a `reason`."""
        return text_of(self.source)

    @property
    def is_read(self) -> bool:
        """Whether it has text to read, or stands for a heading that only the table of contents has."""
        return not self.reason and bool(self.text or self.label)


@dataclass(frozen=True)
class Document:
    blocks: list[Block]
    title: str = ""
    author: str = ""
    cover: bytes | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    has_html: bool = False  # True if a tag such as <b> in its text is markup, and not the author's subject.


def past_limit(name: str, found: str, limit: str) -> SwaraError:
    """Return the error for a book that is too large."""
    return SwaraError(f"{name} has {found}, and the limit for a book is {limit}. Split it into volumes.")


def locked(name: str) -> SwaraError:
    """Return the error for a book with DRM."""
    return SwaraError(f"{name} is locked with DRM or a password, so it cannot be read. Use a copy without that.")


def damaged(name: str, what: str = "archive") -> SwaraError:
    """Return the error for a book that cannot be opened."""
    return SwaraError(f"{name} is a damaged {what}, or was cut off while it was copied. Download or export it again.")
