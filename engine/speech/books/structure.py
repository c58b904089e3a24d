"""Divides a book's blocks into chapters, and tells which of those are front or back matter."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from engine.speech.books import headings
from engine.speech.books.document import Block
from engine.speech.books.furniture import is_prose
from engine.speech.books.omissions import (
    COPYRIGHT,
    INDEX,
    TITLE_PAGE,
    left_out_of,
    omitted,
    text_of,
    with_put_back,
)
from engine.text.left_out import LeftOut, count_words, has_words
from engine.text.plain import bare_letters

_NAMED_LEVEL = 50  # Of a paragraph that only its words show to be a heading.
_MAX_CHAPTER_WORDS = 18_000  # Two hours, which is as long as ACX lets a file be.
_MAX_TITLE_PAGE_BLOCKS = 40
_MAX_TITLE_PAGE_WORDS = 150
_MAX_EPIGRAPH_WORDS = 40  # Under a part's heading. They are read with its first chapter.
_MAX_COPYRIGHT_WORDS = 400
_COPYRIGHT = re.compile(
    r"©|(?i:\ball rights reserved\b|\bcopyright,? \(?c?\)? ?\d{4}|\bISBN\b|\blibrary of congress\b|सर्वाधिकार"
    r"|\b(?:first published|printed in)\b|\bmay be reproduced\b"
    r"|\A(?:produced|e-?text prepared|transcribed) (?:by|from) )"
)
_MATTER = "front or back matter"
_OPENING = "Opening"


@dataclass(frozen=True)
class BookChapter:
    title: str
    source: str = field(repr=False)  # Its text with what is left out of that, as `omissions` writes it.
    included: bool = True
    reason: str = ""  # Why it is not included unless the user says so.

    @functools.cached_property
    def text(self) -> str:
        """What is read. It starts with the heading, and has a blank line after each paragraph."""
        return text_of(self.source)

    @property
    def left_out(self) -> list[LeftOut]:
        return left_out_of(self.source)

    @property
    def num_words(self) -> int:
        return count_words(self.text)

    def with_put_back(self, put_back: Collection[str]) -> "BookChapter":
        """Return the chapter with what `put_back` names read in its place."""
        return dataclasses.replace(self, source=with_put_back(self.source, put_back))

    def edited(self, text: str) -> "BookChapter":
        """Return the chapter with another text. What was left out of a paragraph that has changed goes to the end."""
        if text == self.text:
            return self
        waiting: dict[str, list[str]] = {}  # The sources of paragraphs, by their text.
        last = waiting.setdefault("", [""])
        for source in self.source.split("\n\n"):
            if read := text_of(source):
                last = waiting.setdefault(read, [])
                last.append(source)
            else:
                last[-1] += f"\n\n{source}"
        sources = waiting.pop("") + [waiting[x].pop(0) if waiting.get(x) else x for x in text.split("\n\n")]
        displaced = left_out_of("".join(itertools.chain(*waiting.values())))
        sources += [omitted(piece.text, piece.reason) for piece in displaced]
        return dataclasses.replace(self, source="\n\n".join(sources).strip())


@dataclass
class _Section:
    """A heading, the paragraphs right under it, and the sections below those."""

    heading: Block | None
    body: list[Block] = field(default_factory=list)
    children: list["_Section"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return _name_of(self.heading) if self.heading else ""

    @functools.cached_property
    def num_words(self) -> int:
        return sum(block.text.count(" ") + 1 for block in self.body) + sum(x.num_words for x in self.children)

    def blocks(self) -> Iterator[Block]:
        yield from filter(None, [self.heading, *self.body])
        for child in self.children:
            yield from child.blocks()


@dataclass
class _Draft:
    headings: list[Block] = field(default_factory=list)
    body: list[Block] = field(default_factory=list)  # What is read of it.
    blocks: list[Block] = field(default_factory=list)  # All of it, in order.


def find_chapters(blocks: Sequence[Block], title: str, author: str) -> tuple[str, str, list[BookChapter]]:
    """Return the book's title and author, which are those of its title page if none are given, and its chapters."""
    _find_named_headings(_read(blocks))
    title, author = _leave_out_title_page(_read(blocks), title, author)
    book = _outline(_read(blocks))
    starts: dict[Block, bool] = {}
    _choose_starts(book, book.num_words, starts)
    drafts = _divide(blocks, starts)
    untitled = title if len(drafts) == 1 else _OPENING
    # Front and back matter lies outside the numbered chapters, or else among the first and last few.
    numbered = [place for place, draft in enumerate(drafts) if any(map(_is_numbered, draft.headings))]
    first_place, last_place = (numbered[0], numbered[-1]) if len(numbered) > 1 else (4, len(drafts) - 4)
    chapters = []
    for place, draft in enumerate(drafts):
        name = _title_of([block for block in draft.headings if not starts[block]] or draft.headings[-1:])
        is_at_an_end = not first_place <= place <= last_place
        reason = _matter_of(draft, name, is_at_an_end) if len(drafts) > 1 else ""
        if place < min(first_place, len(drafts) - 1) and _is_title_page(draft, name, [title, author]):
            reason = reason or TITLE_PAGE
        if not reason:
            _leave_out_matter(draft, is_opening=place == 0 and not name)
        sources = (omitted(block.source, block.reason) if block.reason else block.source for block in draft.blocks)
        chapters.append(BookChapter(name or untitled, "\n\n".join(filter(None, sources)), not reason, reason))
    return title, author, [chapter for chapter in chapters if has_words(chapter.source)]


def _read(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if block.is_read]


def _name_of(heading: Block) -> str:
    """Return a heading's first line, or its entry in the table of contents where that says more."""
    if heading.label and bare_letters(heading.text) in bare_letters(heading.label):
        return heading.label
    return heading.text.partition("\n")[0]


def _is_numbered(heading: Block) -> bool:
    return headings.is_numbered_heading(_name_of(heading)) or headings.leading_number(_name_of(heading)) is not None


def _title_of(blocks: list[Block]) -> str:
    blocks = blocks[next((place for place, block in enumerate(blocks) if _is_numbered(block)), 0) :]
    titles = [x.label if _name_of(x) == x.label else " ".join(x.text.split()) for x in blocks]
    if len(titles) > 1 and bare_letters(titles[-1]) in bare_letters(titles[0]):
        titles.pop()
    return ": ".join([*(part.rstrip(".:") for part in titles[:-1]), *titles[-1:]])[: 2 * headings.MAX_HEADING_CHARS]


def _find_named_headings(read: list[Block]) -> None:
    """Make headings of paragraphs such as "Chapter 3", in a document whose own headings do not divide it."""
    marked = [block for block in read if block.level]
    short = [block for block in read if not block.level and _is_short(block.text)]
    named = [block for block in short if headings.is_chapter_or_part_heading(block.text.partition("\n")[0])]
    if not any(
        headings.is_numbered_heading(block.text) and not headings.is_part_heading(block.text) for block in named
    ):
        named += _numbered_in_turn(short, read)
    if len(marked) > 1 and (len(marked) >= len(named) or any(block.label for block in marked)):
        return
    if named:
        named += [x for x in short if x.text.isupper() or x.text.istitle() if _may_be_matter_title(x.text)]
    for block in named:
        block.level = _NAMED_LEVEL - headings.is_part_heading(block.text.partition("\n")[0])
    chosen = set(named)
    for heading, block in itertools.pairwise(read):
        if heading in chosen and _is_title_under(heading, block):
            block.level = heading.level


def _is_short(text: str) -> bool:
    return len(text) <= 2 * headings.MAX_HEADING_CHARS and text.count("\n") < 2 and not headings.has_leader(text)


def _may_be_matter_title(text: str) -> bool:
    return headings.may_be_list_title(text) or (headings.is_extra_title(text) and "note" not in text.lower())


def _numbered_in_turn(short: list[Block], read: list[Block]) -> list[Block]:
    """Return the paragraphs such as "II" or "II. The Storm" that count up from one, each with text under it."""
    following = dict(itertools.pairwise(read))
    found: list[Block] = []
    last = 0
    for block in short:
        number = headings.leading_number(block.text)
        is_bare = headings.is_numeral(block.text.partition("\n")[0])
        is_item = not is_bare and (block.text[0].isdecimal() or is_prose(block))
        has_text = block in following and headings.leading_number(following[block].text) is None
        if number in (last + 1, 1) and has_text and not is_item:
            found.append(block)
            last = number or 0
    return found if any(headings.leading_number(block.text) == 2 for block in found) else []


def _is_title_under(heading: Block, block: Block) -> bool:
    """Return whether a paragraph is the title of a heading that has only a number."""
    is_named = len(heading.text.split()) == 2 and headings.is_numbered_heading(heading.text)
    is_short = len(block.text) <= 60 and "\n" not in block.text and not block.level and has_words(block.text[:2])
    is_short = is_short and (block.text[0].isalpha() or block.text.isupper())
    has_end = re.search(r"""[.,;:?!।"”’]$""", block.text) is not None and not block.text.isupper()
    return (is_named or headings.is_numeral(heading.text)) and is_short and not has_end


def _leave_out_title_page(read: list[Block], title: str, author: str) -> tuple[str, str]:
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
        if num_words > _MAX_TITLE_PAGE_WORDS or (block.level and _is_numbered(block)):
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


def _outline(read: list[Block]) -> _Section:
    """Nest the sections by the levels of their headings."""
    path = [_Section(None)]
    for block in read:
        if not block.level:
            path[-1].body.append(block)
            continue
        while path[-1].heading and path[-1].heading.level >= block.level:
            path.pop()
        path[-1].children.append(_Section(block))
        path.append(path[-1].children[-1])
    return path[0]


def _choose_starts(section: _Section, num_book_words: int, starts: dict[Block, bool]) -> None:
    """Note the headings in a section that start a chapter, each with whether it stands over other chapters."""
    for child in section.children:
        assert child.heading
        starts[child.heading] = _holds_chapters(child, num_book_words)
        if starts[child.heading]:
            _choose_starts(child, num_book_words, starts)
        elif len(child.children) == 1 and not child.body and child.children[0].heading:  # A number, and then a title.
            starts[child.children[0].heading] = False
        else:
            _leave_out_lists(child)


def _holds_chapters(section: _Section, num_book_words: int) -> bool:
    """Tell a part or a volume, whose subheadings are chapters, from a chapter that has subheadings."""
    names = [child.name for child in section.children]
    if not names:
        return False
    if headings.is_part_heading(section.name):
        return bool(section.children[0].body or len(names) > 1 or section.children[0].children)
    is_long = len(names) > 1 and section.num_words > _MAX_CHAPTER_WORDS
    if headings.is_numbered_heading(section.name):
        return is_long or any(map(headings.is_chapter_heading, filter(headings.is_numbered_heading, names)))
    if is_long or any(headings.is_numbered_heading(_name_of(x)) for x in section.blocks() if x.level):
        return True
    num_titled = sum(headings.leading_number(name) is not None and not headings.is_numeral(name) for name in names)
    is_part = not section.body and 2 * num_titled > len(names) > 1 and headings.leading_number(section.name) is None
    is_most_of_book = section.num_words > 0.8 * num_book_words and (len(names) > 1 or not section.body)
    return is_part or is_most_of_book


def _leave_out_lists(section: _Section) -> None:
    """Leave out an index that stands inside a chapter."""
    for child in section.children:
        blocks = list(child.blocks())
        if headings.may_be_list_title(child.name) and _lists_pages(blocks[1:]):
            for block in blocks:
                block.reason = INDEX


def _lists_pages(body: list[Block]) -> bool:
    """Return whether most lines end in a page number or are links, or else none is a sentence."""
    lines = [line for block in body for line in block.text.splitlines()]
    num_listed = sum(re.search(r"\d\W{0,3}$|, \d", line) is not None for line in lines)
    return 2 * num_listed > len(lines) or not any(is_prose(block) and not block.is_link for block in body)


def _divide(blocks: Sequence[Block], starts: dict[Block, bool]) -> list[_Draft]:
    """Lay all the blocks into chapters. Headings with no text between them are those of one chapter."""
    drafts = [_Draft()]
    for block in blocks:
        draft = drafts[-1]
        if block in starts and block.is_read:
            num_words = sum(count_words(x.text) for x in draft.body[:_MAX_EPIGRAPH_WORDS])
            opens_part = bool(draft.headings) and all(map(starts.get, draft.headings)) and _is_part(draft.headings[-1])
            if num_words > _MAX_EPIGRAPH_WORDS * opens_part:
                drafts.append(_Draft())
            elif draft.headings and _stands_alone(draft.headings[-1]):
                for heading in draft.headings:
                    heading.reason = _MATTER
                draft.headings = []
            drafts[-1].headings.append(block)
        elif block.is_read:
            draft.body.append(block)
        drafts[-1].blocks.append(block)
    last = drafts[-1]
    if len(drafts) > 1 and not last.body:  # Such as "The End", or the heading of notes that are left out.
        drafts.pop()
        drafts[-1].blocks += last.blocks
        for heading in filter(_stands_alone, last.headings):
            heading.reason = _MATTER
    return drafts


def _is_part(heading: Block) -> bool:
    return headings.is_part_heading(_name_of(heading))


def _stands_alone(heading: Block) -> bool:
    """Return whether a heading with no text under it has nothing to do with the next, as "Cover" has not."""
    name = _name_of(heading)
    return not heading.text or headings.is_extra_title(name) or headings.may_be_list_title(name)


def _matter_of(draft: _Draft, title: str, is_at_an_end: bool) -> str:
    """Return why a chapter is seldom read aloud, or "" if it is one of the book's own."""
    if draft.body and all(block.matter for block in draft.body):
        return draft.body[0].matter
    names = [title, *map(_name_of, draft.headings[:1])]
    if any(map(headings.may_be_list_title, names)) and _lists_pages(draft.body):
        return INDEX
    if any(map(headings.is_extra_title, names)) and (is_at_an_end or not any(map(is_prose, draft.body))):
        return _MATTER
    if not is_at_an_end or sum(count_words(block.text) for block in draft.body) > _MAX_COPYRIGHT_WORDS:
        return ""
    if _COPYRIGHT.match(title):  # A transcriber's credit is set as a heading.
        return COPYRIGHT
    notices = [len(_COPYRIGHT.findall(block.text)) for block in draft.body]
    has_own_text = any((is_prose(x) or _is_sentence(x)) and not n for x, n in zip(draft.body, notices, strict=True))
    is_notice = sum(notices) > 2 or (any(notices) and not has_own_text)
    return COPYRIGHT if is_notice and not headings.is_chapter_heading(title) else ""


def _is_title_page(draft: _Draft, title: str, names: list[str]) -> bool:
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


def _leave_out_matter(draft: _Draft, is_opening: bool) -> None:
    """Leave out the pages of front or back matter that stand inside a chapter which is read."""
    if all(block.matter for block in draft.body):
        return
    for place, block in enumerate(draft.body):
        is_notice = is_opening and place < 12 and len(block.text) < 400 and _COPYRIGHT.match(block.text) is not None
        block.reason = block.matter or (COPYRIGHT if is_notice else "")
