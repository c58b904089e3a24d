"""Reads HTML: a page of its own, or one of an EPUB's."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement

from engine.runtime.progress import Progress
from engine.speech.books.document import MAX_MARKUP_BYTES, Block, Document
from engine.speech.books.headings import is_page_number, may_precede_note_mark
from engine.speech.books.mending import is_drop_cap
from engine.storage.text_files import read_bytes

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS, "p", "div", "li", "dt", "dd", "blockquote", "pre", "tr", "section", "article", "header", "main", "body",
    "ul", "ol", "dl", "table", "caption", "figure", "figcaption", "aside", "address", "hr", "center", "hgroup",
    "footer",
}  # fmt: skip
_UNREAD_TAGS = {"head", "title", "script", "style", "nav", "svg", "rt", "rp", "template", "noscript", "button", "del"}
_UNREAD_KINDS = re.compile(
    r"(?:foot|end|rear)notes?|note|noteref|backlink|pagebreak|page-?list|toc|landmarks|page(?:head|foot)er"
)
_UNREAD_CLASSES = re.compile(
    r"(?i)(?:^|[-_ ])(?:(?:sd|mso)?(?:foot|end)[-_]?notes?\w*|noteref|fnanchor|fnote|fn|page[-_]?(?:num\w*|no)|toc\d?"
    r"|running[-_]?head\w*|boilerplate)(?:$|[-_ ])"
)
_EXTRA_KINDS = {"copyright-page", "index", "bibliography", "colophon", "imprint", "titlepage", "halftitlepage", "cover"}
_NOTE_MARK = re.compile(r"[\[(]?(?:\d{1,4}|[*†‡§]{1,3}|[a-z]|[ivx]{1,5})[\])]?\.?")
_HIDDEN = re.compile(r"(?i)display:\s*none")
_BREAK = "\x1f"  # Stands for <br> until white space has been collapsed.


def read_html(path: Path, progress: Progress) -> Document:
    """Read a web page, with the title and author of its head."""
    page = parse_html(read_bytes(path, MAX_MARKUP_BYTES))
    author = page.find("meta", attrs={"name": re.compile("(?i)^(?:author|dc.creator)$")})
    title = page.title.get_text() if page.title else ""
    return Document(blocks_of(page), title, str(author.get("content", "")) if author else "")


def parse_html(data: bytes) -> BeautifulSoup:
    """Parse HTML or XHTML. Python's own parser is the one that takes both `<br>` and `<title/>` as they are meant."""
    with warnings.catch_warnings(action="ignore"):
        return BeautifulSoup(data, "html.parser")


def blocks_of(page: BeautifulSoup) -> list[Block]:
    """Return a page's headings and paragraphs, without its notes, page numbers and links to its own parts."""
    collector = _Collector()
    for element, is_end in _walk(page, collector):
        if isinstance(element, Tag):
            collector.take_tag(element, is_end)
        elif type(element) is NavigableString:
            collector.take_text(element)
    collector.end_block()
    return collector.blocks


class _Collector:
    """Gathers text into blocks, in one pass over a page."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.anchors: list[str] = []  # Those that are waiting for their block.
        self._parts: list[str] = []
        self._levels = [0]
        self._extras: list[Tag] = []
        self._num_open_links = 0
        self._has_own_words = False  # Outside any link.
        self._is_note = False
        self._note_ids: set[str] = set()

    def skips(self, tag: Tag) -> bool:
        """Return whether nothing in an element is read."""
        if tag.name in _UNREAD_TAGS:
            return True
        if tag.name in ("a", "sup") and _NOTE_MARK.fullmatch(tag.get_text().strip()):
            return self._skips_mark(tag)
        if not tag.attrs:
            return False
        if tag.has_attr("hidden") or _HIDDEN.search(str(tag.get("style", ""))):
            return True
        if tag.name in _HEADINGS:  # Such a class on a heading says that it is listed in the table of contents.
            return False
        if tag.name in _BLOCKS and tag.get("id") in self._note_ids:
            return True
        classes = " ".join(tag.get_attribute_list("class"))
        is_unread_class = tag.name not in ("body", "html") and _UNREAD_CLASSES.search(classes) is not None
        return is_unread_class or any(map(_UNREAD_KINDS.fullmatch, _kinds_of(tag)))

    def _skips_mark(self, tag: Tag) -> bool:
        """Act on what may be the mark of a note. In a text it is skipped, and a paragraph that it opens is a note."""
        link = tag if tag.name == "a" else tag.find("a")
        target = str(link.get("href", "")) if link else ""
        before = "".join(self._parts[-3:])
        opens_block = not any(part.strip() for part in self._parts)
        if opens_block:
            self._is_note = not self._levels[-1] and ("#" in target or tag.name == "sup")
            return self._is_note
        is_word = tag.name == "a" and before[-1:].isspace() and tag.get_text().strip().isalnum() and not tag.find("sup")
        if "#" in target and not is_word:
            self._note_ids.add(target.partition("#")[2])
            return True
        return tag.name == "sup" and may_precede_note_mark(before)

    def take_tag(self, tag: Tag, is_end: bool) -> None:
        if tag.name in _BLOCKS:
            self.end_block()
        if tag.name == "a" and _is_inner_link(tag):
            self._num_open_links += -1 if is_end else 1
        if is_end:
            self._close(tag)
            return
        if tag.name in _HEADINGS:
            self._levels.append(_HEADINGS[tag.name])
        elif tag.name == "br":
            self._parts.append(_BREAK)
        elif tag.name in ("td", "th") and any(part.strip() for part in self._parts):
            self._parts = ["".join(self._parts).rstrip(), ", "]
        elif tag.name == "img" and is_drop_cap(str(tag.get("alt", ""))):
            self._parts.append(str(tag["alt"]))
        if tag.attrs and _EXTRA_KINDS.intersection(_kinds_of(tag)):
            self._extras.append(tag)

    def _close(self, tag: Tag) -> None:
        if tag.name in _HEADINGS:
            self._levels.pop()
        if self._extras and self._extras[-1] is tag:
            self._extras.pop()

    def take_text(self, text: str) -> None:
        self._parts.append(text)
        if not self._num_open_links and not self._has_own_words:
            self._has_own_words = any(map(str.isalpha, text))

    def end_block(self) -> None:
        lines = (" ".join(line.split()) for line in "".join(self._parts).split(_BREAK))
        text = "\n".join(filter(None, lines))
        level = self._levels[-1]
        is_link = not self._has_own_words and any(map(str.isalpha, text)) and not is_drop_cap(text)
        is_page = is_page_number(text) and not text.isalnum() and any(map(str.isdigit, text))
        if text and (level or not (is_link or is_page or self._is_note)):
            self.blocks.append(Block(text, level, anchors=tuple(self.anchors), is_extra=bool(self._extras)))
            self.anchors = []
        self._parts = []
        self._has_own_words = False
        self._is_note = False


def _walk(page: Tag, collector: _Collector) -> Iterator[tuple[PageElement, bool]]:
    """Yield each element, and each tag again at its end. Unclosed paragraphs nest too deep for recursion."""
    pending: list[tuple[PageElement, bool]] = [(page, False)]
    while pending:
        element, is_end = pending.pop()
        if isinstance(element, Tag) and not is_end:
            is_skipped = collector.skips(element)
            if not is_skipped:
                yield element, False
                pending.append((element, True))
                pending += [(child, False) for child in reversed(element.contents)]
            collector.anchors += [str(element[key]) for key in ("id", "name") if key in element.attrs]
        else:
            yield element, is_end


def _kinds_of(tag: Tag) -> list[str]:
    """Return what EPUB's and ARIA's attributes say that an element is. ARIA's "note" is a remark, and is read."""
    roles = [role.removeprefix("doc-") for role in str(tag.get("role", "")).split() if role.startswith("doc-")]
    return [*str(tag.get("epub:type", "")).split(), *roles]


def _is_inner_link(tag: Tag) -> bool:
    return tag.has_attr("href") and ":" not in str(tag["href"])
