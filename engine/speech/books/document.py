"""A book as its format's reader gives it: all its headings and paragraphs, in reading order.

A block's `source` holds what is left out of it, each piece in its place, so that it can be listed and put back. Such a
piece stands between lone surrogates, which no file can hold.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from engine.errors import SwaraError
from engine.text.left_out import LeftOut, as_words, has_words

# Reasons to leave text out, which more than one format has.
NOTE = "note"
NOTE_MARK = "note mark"
PAGE_NUMBER = "page number"
RUNNING_HEAD = "running head"
CONTENTS = "table of contents"
TITLE_PAGE = "title page"
COPYRIGHT = "copyright"
INDEX = "index"
PICTURE = "picture"
HIDDEN = "hidden text"
DELETED = "deleted text"
COMMENT = "comment"
RUBY = "ruby"

_OMISSION = re.compile("\ud800(?P<reason>[^\ud801]*)\ud801(?P<text>[^\ud802]*)\ud802")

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

    source: str  # With what is left out of it, as `omitted` writes that. It never changes.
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


def leave_out(blocks: Iterable[Block], reason: str) -> None:
    for block in blocks:
        block.reason = reason


def omitted(source: str, reason: str) -> str:
    """Mark all of a text as left out. A piece that is left out of it already keeps its own reason."""

    def omit(text: str) -> str:
        return f"\ud800{reason}\ud801{' '.join(text.split())}\ud802" if has_words(text) else ""

    return rewrite_read(source, omit)


def rewrite_read(source: str, rewrite: Callable[[str], str]) -> str:
    """Rewrite each stretch of a text that is read."""
    if "\ud800" not in source:
        return rewrite(source)
    parts = re.split("(\ud800[^\ud802]*\ud802)", source)
    return "".join(part if place % 2 else rewrite(part) for place, part in enumerate(parts))


def omit_matches(source: str, pattern: re.Pattern[str], reason: str) -> str:
    """Leave out whatever matches a pattern."""
    return rewrite_read(source, lambda text: pattern.sub(lambda match: omitted(match.group(), reason), text))


def text_of(source: str) -> str:
    """Return what is read."""
    if "\ud800" not in source:
        return source
    text = re.sub(r"(?m)^ +| +$|(?<= ) +| (?=[.,;।](?:\s|$))", "", _OMISSION.sub("", source))
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def left_out_of(source: str) -> list[LeftOut]:
    """Return what is not read, in its order."""
    return [LeftOut(match["text"], match["reason"]) for match in _OMISSION.finditer(source)]


def with_put_back(source: str, put_back: Collection[str]) -> str:
    """Return the text with the pieces that `put_back` names read: in their places, or after a word that they divide."""

    def restore(match: re.Match[str]) -> str:
        if not LeftOut(match["text"], match["reason"]).is_among(put_back):
            return match.group()
        words = f" {as_words(match['text'])} "
        return match["rest"] + words if source[match.start() - 1 : match.start()].isalpha() else words + match["rest"]

    restored = re.sub(_OMISSION.pattern + "(?P<rest>[a-z]*)", restore, source)
    return re.sub(r"(?m)^ +| +$|(?<= ) +", "", restored) if restored != source else source


def past_limit(name: str, found: str, limit: str) -> SwaraError:
    """Return the error for a book that is too large."""
    return SwaraError(f"{name} has {found}, and the limit for a book is {limit}. Split it into volumes.")


def damaged(name: str, what: str = "archive") -> SwaraError:
    """Return the error for a book that cannot be opened."""
    return SwaraError(f"{name} is a damaged {what}, or was cut off while it was copied. Download or export it again.")
