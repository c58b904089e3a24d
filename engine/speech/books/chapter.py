"""One chapter of a book, as blocks and then as text, and whether it is a title page or other front or back matter."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from engine.speech.books import document, headings
from engine.speech.books.boilerplate import is_prose
from engine.speech.books.document import COPYRIGHT, INDEX, TITLE_PAGE, Block
from engine.text.left_out import LeftOut, count_words
from engine.text.plain import bare_letters

_MAX_HEADINGS = 3
_MAX_TITLE_CHARS = 150


@dataclass
class Draft:
    """The blocks of a chapter that is being found."""

    headings: list[Block] = field(default_factory=list)
    body: list[Block] = field(default_factory=list)  # What is read of it.
    blocks: list[Block] = field(default_factory=list)  # All of it, in order.


def name_of(heading: Block) -> str:
    """Return a heading's first line, or its entry in the table of contents where that says more."""
    if heading.label and bare_letters(heading.text) in bare_letters(heading.label):
        return heading.label
    return heading.text.partition("\n")[0]


def is_numbered(heading: Block) -> bool:
    return headings.is_numbered_heading(name_of(heading)) or headings.leading_number(name_of(heading)) is not None


@dataclass(frozen=True)
class BookChapter:
    title: str
    source: str = field(repr=False)  # Its text with what is left out of that, as `omitted` writes it.
    included: bool = True
    reason: str = ""  # Why it is not included unless the user says so.

    @functools.cached_property
    def text(self) -> str:
        """What is read. It starts with the heading, and has a blank line after each paragraph."""
        return document.text_of(self.source)

    @property
    def left_out(self) -> list[LeftOut]:
        return document.left_out_of(self.source)

    @property
    def num_words(self) -> int:
        return count_words(self.text)

    def with_put_back(self, put_back: Collection[str]) -> "BookChapter":
        """Return the chapter with what `put_back` names read in its place."""
        return dataclasses.replace(self, source=document.with_put_back(self.source, put_back))

    def edited(self, text: str) -> "BookChapter":
        """Return the chapter with another text. What was left out of a paragraph that has changed goes to the end."""
        if text == self.text:
            return self
        waiting: dict[str, list[str]] = {}  # The sources of paragraphs, by their text.
        last = waiting.setdefault("", [""])
        for source in self.source.split("\n\n"):
            if read := document.text_of(source):
                last = waiting.setdefault(read, [])
                last.append(source)
            else:
                last[-1] += f"\n\n{source}"
        sources = waiting.pop("") + [waiting[x].pop(0) if waiting.get(x) else x for x in text.split("\n\n")]
        displaced = document.left_out_of("".join(itertools.chain(*waiting.values())))
        sources += [document.omitted(piece.text, piece.reason) for piece in displaced]
        return dataclasses.replace(self, title=self._title_after(text), source="\n\n".join(sources).strip())

    def _title_after(self, text: str) -> str:
        """Return the title that goes with an edited text. It follows the headings that it was made of."""
        before, after = ([x.strip() for x in own.strip().split("\n\n")] for own in (self.text, text))
        title = self.title
        for old, new in zip(before[:_MAX_HEADINGS], after, strict=False):
            letters, title_letters = bare_letters(old), bare_letters(self.title)
            is_heading = letters and title_letters and (letters in title_letters or letters.startswith(title_letters))
            if not is_heading or len(old) > _MAX_TITLE_CHARS:
                break
            if new and new not in before and old not in after and len(new) <= _MAX_TITLE_CHARS:
                old, new = (" ".join(x.split()) for x in (old, new))
                title = title.replace(old, new, 1) if old in title else new
        return title


_MAX_TITLE_PAGE_BLOCKS = 40
_MAX_TITLE_PAGE_WORDS = 150
_MAX_COPYRIGHT_WORDS = 400
_COPYRIGHT = re.compile(
    r"©|(?i:\ball rights reserved\b|\bcopyright,? \(?c?\)? ?\d{4}|\bISBN\b|\blibrary of congress\b|सर्वाधिकार"
    r"|\b(?:first published|printed in)\b|\bmay be reproduced\b"
    r"|\A(?:produced|e-?text prepared|transcribed) (?:by|from) )"
)
MATTER = "front or back matter"


def leave_out_title_page(read: list[Block], title: str, author: str) -> tuple[str, str]:
    """Leave out the title and the names round it. Return the title and the author, from there if they are not known."""
    marked = [block for block in read if block.level]
    if not marked:
        return title, author
    read = read[_start_of_title_page(read, title) :]
    front = list(itertools.takewhile(_may_be_on_title_page, read[:_MAX_TITLE_PAGE_BLOCKS]))
    is_above_all = len(marked) > 1 and all(marked[0].level < block.level for block in marked[1:])
    if not title and marked[0] in front and is_above_all:
        title = " ".join(marked[0].text.split())
    bylines = (re.fullmatch(r"(?i:by)\s+([^\n]{1,60})", block.text) for block in front)
    author = author or next((match[1] for match in bylines if match), "")
    names = {bare_letters(text) for text in (title, author, f"by {author}", f"{title} by {author}", "by")} - {""}
    known = [place for place, block in enumerate(front) if bare_letters(block.text or block.label) in names]
    if not known:
        return title, author
    # What follows the last name is the title page's too, up to a heading that has text under it.
    end = known[-1] + 1
    while end < len(front) and not (front[end].level and _has_text_under(read, end)):
        end += 1
    ends_at_heading = end < len(read) and read[end].level > 0
    if ends_at_heading and sum(count_words(block.text) for block in front[:end]) <= _MAX_TITLE_PAGE_WORDS:
        known += [place for place in range(end) if not _is_sentence(front[place])]
    elif front[known[-1]].level and not is_above_all:  # A story that has the book's title.
        known.pop()
    for place in known:
        front[place].reason = TITLE_PAGE
    return title, author


def _start_of_title_page(read: list[Block], title: str) -> int:
    """Return the place of the title if only a short notice, such as a transcriber's, stands before it, or else 0."""
    num_words = 0
    for place, block in enumerate(read[:_MAX_TITLE_PAGE_BLOCKS]):
        if num_words > _MAX_TITLE_PAGE_WORDS or (block.level and is_numbered(block)):
            break
        if title and bare_letters(block.text[:300]) == bare_letters(title):
            return 0 if all(map(_may_be_on_title_page, read[:place])) else place
        num_words += count_words(block.text)
    return 0


def _may_be_on_title_page(block: Block) -> bool:
    first_line = (block.text or block.label).partition("\n")[0]
    starts_text = headings.is_chapter_or_part_heading(first_line) or headings.leading_number(first_line) is not None
    is_copyright = len(block.text) < 400 and _COPYRIGHT.search(block.text) is not None
    return not (block.level and starts_text) and (is_copyright or (not is_prose(block) and len(block.text) < 400))


def _is_sentence(block: Block) -> bool:
    """Return whether a short paragraph is such as "For my mother.", and no name or imprint."""
    last_word = block.text.rpartition(" ")[2]
    return not block.level and last_word.islower() and headings.ends_sentence(block.text)


def _has_text_under(read: list[Block], place: int) -> bool:
    """Return whether a heading has text of its own, or stands over one that has."""
    heading = read[place]
    below = itertools.takewhile(lambda block: not 0 < block.level <= heading.level, read[place + 1 : place + 60])
    own = [block for block in below if not _COPYRIGHT.search(block.text[:400])]
    return bool(heading.label) or any(map(_is_sentence, own)) or sum(count_words(x.text) for x in own) > 25


def lists_pages(body: list[Block]) -> bool:
    """Return whether most lines end in a page number or are links, or else none is a sentence."""
    lines = [line for block in body for line in block.text.splitlines()]
    num_listed = sum(re.search(r"\d\W{0,3}$|, \d", line) is not None for line in lines)
    return 2 * num_listed > len(lines) or not any(is_prose(block) and not block.is_link for block in body)


def matter_of(draft: Draft, title: str, is_at_an_end: bool) -> str:
    """Return why a chapter is seldom read aloud, or "" if it is one of the book's own."""
    if draft.body and all(block.matter for block in draft.body):
        return draft.body[0].matter
    names = [title, *map(name_of, draft.headings[:1])]
    if any(map(headings.may_be_list_title, names)) and lists_pages(draft.body):
        return INDEX
    if any(map(headings.is_extra_title, names)) and (is_at_an_end or not any(map(is_prose, draft.body))):
        return MATTER
    if not is_at_an_end or sum(count_words(block.text) for block in draft.body) > _MAX_COPYRIGHT_WORDS:
        return ""
    if _COPYRIGHT.match(title):  # A transcriber's credit is set as a heading.
        return COPYRIGHT
    notices = [len(_COPYRIGHT.findall(block.text)) for block in draft.body]
    has_own_text = any((is_prose(x) or _is_sentence(x)) and not n for x, n in zip(draft.body, notices, strict=True))
    is_notice = sum(notices) > 2 or (any(notices) and not has_own_text)
    return COPYRIGHT if is_notice and not headings.is_chapter_heading(title) else ""


def is_title_page(draft: Draft, title: str, names: list[str]) -> bool:
    """Return whether a short chapter at the front names the book or its rights, in more lines than it has sentences."""
    blocks = [block for block in draft.blocks if block.is_read or block.reason == TITLE_PAGE]
    if headings.is_chapter_heading(title) or sum(count_words(x.text) for x in draft.body) > _MAX_COPYRIGHT_WORDS:
        return False
    letters = [f" {bare_letters(block.text)} " for block in blocks if not is_prose(block)]
    has_name = any(f" {bare_letters(name)} " in line for name in filter(None, names) for line in letters)
    sentences = [x for x in draft.body if (is_prose(x) or _is_sentence(x)) and not _COPYRIGHT.search(x.text)]
    is_imprint = any(_COPYRIGHT.search(block.text) for block in blocks)
    is_titled_so = not title or any(bare_letters(name) in bare_letters(title) for name in filter(None, names))
    return (is_imprint or (has_name and is_titled_so)) and len(draft.body) > 2 * len(sentences)


def leave_out_matter(draft: Draft, is_opening: bool) -> None:
    """Leave out the pages of front or back matter that stand inside a chapter which is read."""
    if all(block.matter for block in draft.body):
        return
    for place, block in enumerate(draft.body):
        is_notice = is_opening and place < 12 and len(block.text) < 400 and _COPYRIGHT.match(block.text) is not None
        block.reason = block.matter or (COPYRIGHT if is_notice else "")
