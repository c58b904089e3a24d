"""A book as its format's reader gives it: headings and paragraphs in reading order."""

from dataclasses import dataclass, field

from engine.errors import SwaraError

MAX_FILE_BYTES = 300_000_000
MAX_MARKUP_BYTES = 60_000_000  # Of text with its markup, once unpacked.
MAX_BOOK_CHARS = 5_000_000
MAX_CHAPTERS = 3000
MAX_PAGES = 5000
SUBHEADING = 100  # The level of a heading that starts no chapter.


@dataclass(frozen=True)
class Block:
    """A paragraph, or a heading. A line break in its text is one that the author made."""

    text: str
    level: int = 0  # Of a heading, from 1. A paragraph has 0.
    is_silent: bool = False  # True for a heading that only the table of contents has.
    anchors: tuple[str, ...] = ()  # The ids by which links find it.
    is_extra: bool = False  # True where the file itself says that this is a copyright page, an index or the like.


@dataclass(frozen=True)
class Document:
    blocks: list[Block]
    title: str = ""
    author: str = ""
    cover: bytes | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()


def past_limit(name: str, found: str, limit: str) -> SwaraError:
    """Return the error for a book that is too large."""
    return SwaraError(f"{name} has {found}, and the limit for a book is {limit}. Split it into volumes.")


def locked(name: str) -> SwaraError:
    """Return the error for a book with DRM."""
    return SwaraError(f"{name} is locked with DRM or a password, so it cannot be read. Use a copy without that.")


def damaged(name: str, what: str = "archive") -> SwaraError:
    """Return the error for a book that cannot be opened."""
    return SwaraError(f"{name} is a damaged {what}, or was cut off while it was copied. Download or export it again.")
