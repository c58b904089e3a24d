"""Chapter detection: divides a book's blocks into chapters, by its headings.

Those may be marked by the format, or by their words alone, as in plain text.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from engine.speech.books import chapter, headings
from engine.speech.books.boilerplate import is_prose
from engine.speech.books.chapter import MATTER, BookChapter, Draft, is_numbered, name_of
from engine.speech.books.document import INDEX, TITLE_PAGE, Block, leave_out, omitted
from engine.text.left_out import count_words, has_words
from engine.text.plain import bare_letters

_NAMED_LEVEL = 50  # Of a paragraph that only its words show to be a heading.

_MAX_CHAPTER_WORDS = 18_000  # Two hours, which is as long as ACX lets a file be.
_MAX_EPIGRAPH_WORDS = 40  # Under a part's heading. They are read with its first chapter.
_OPENING = "Opening"


@dataclass
class _Section:
    """A heading, the paragraphs right under it, and the sections below those."""

    heading: Block | None
    body: list[Block] = field(default_factory=list)
    children: list["_Section"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return name_of(self.heading) if self.heading else ""

    @functools.cached_property
    def num_words(self) -> int:
        return sum(block.text.count(" ") + 1 for block in self.body) + sum(x.num_words for x in self.children)

    def blocks(self) -> Iterator[Block]:
        yield from filter(None, [self.heading, *self.body])
        for child in self.children:
            yield from child.blocks()


def find_chapters(blocks: Sequence[Block], title: str, author: str) -> tuple[str, str, list[BookChapter]]:
    """Return the book's title and author, which are those of its title page if none are given, and its chapters."""
    _find_named_headings(_blocks_to_read(blocks))
    title, author = chapter.leave_out_title_page(_blocks_to_read(blocks), title, author)
    book = _outline(_blocks_to_read(blocks))
    starts: dict[Block, bool] = {}
    _choose_starts(book, book.num_words, starts)
    drafts = _divide(blocks, starts)
    untitled = title if len(drafts) == 1 else _OPENING
    # Front and back matter lies outside the numbered chapters, or else among the first and last few.
    numbered = [place for place, draft in enumerate(drafts) if any(map(is_numbered, draft.headings))]
    first_place, last_place = (numbered[0], numbered[-1]) if len(numbered) > 1 else (4, len(drafts) - 4)
    chapters = []
    for place, draft in enumerate(drafts):
        name = _title_of([block for block in draft.headings if not starts[block]] or draft.headings[-1:])
        is_at_an_end = not first_place <= place <= last_place
        reason = chapter.matter_of(draft, name, is_at_an_end) if len(drafts) > 1 else ""
        if place < min(first_place, len(drafts) - 1) and chapter.is_title_page(draft, name, [title, author]):
            reason = reason or TITLE_PAGE
        if not reason:
            chapter.leave_out_matter(draft, is_opening=place == 0 and not name)
        sources = (omitted(block.source, block.reason) if block.reason else block.source for block in draft.blocks)
        chapters.append(BookChapter(name or untitled, "\n\n".join(filter(None, sources)), not reason, reason))
    return title, author, [found for found in chapters if has_words(found.source)]


def _blocks_to_read(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if block.is_read]


def _title_of(blocks: list[Block]) -> str:
    blocks = blocks[next((place for place, block in enumerate(blocks) if is_numbered(block)), 0) :]
    titles = [x.label if name_of(x) == x.label else " ".join(x.text.split()) for x in blocks]
    if len(titles) > 1 and bare_letters(titles[-1]) in bare_letters(titles[0]):
        titles.pop()
    return ": ".join([*(part.rstrip(".:") for part in titles[:-1]), *titles[-1:]])[: 2 * headings.MAX_HEADING_CHARS]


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
    if is_long or any(headings.is_numbered_heading(name_of(x)) for x in section.blocks() if x.level):
        return True
    num_titled = sum(headings.leading_number(name) is not None and not headings.is_numeral(name) for name in names)
    is_part = not section.body and 2 * num_titled > len(names) > 1 and headings.leading_number(section.name) is None
    is_most_of_book = section.num_words > 0.8 * num_book_words and (len(names) > 1 or not section.body)
    return is_part or is_most_of_book


def _leave_out_lists(section: _Section) -> None:
    """Leave out an index that stands inside a chapter."""
    for child in section.children:
        blocks = list(child.blocks())
        if headings.may_be_list_title(child.name) and chapter.lists_pages(blocks[1:]):
            leave_out(blocks, INDEX)


def _divide(blocks: Sequence[Block], starts: dict[Block, bool]) -> list[Draft]:
    """Lay all the blocks into chapters. Headings with no text between them are those of one chapter."""
    drafts = [Draft()]
    for block in blocks:
        draft = drafts[-1]
        if block in starts and block.is_read:
            num_words = sum(count_words(x.text) for x in draft.body[:_MAX_EPIGRAPH_WORDS])
            is_over_chapters = bool(draft.headings) and all(map(starts.get, draft.headings))
            opens_part = is_over_chapters and headings.is_part_heading(name_of(draft.headings[-1]))
            if num_words > _MAX_EPIGRAPH_WORDS * opens_part:
                drafts.append(Draft())
            elif draft.headings and _stands_alone(draft.headings[-1]):
                leave_out(draft.headings, MATTER)
                draft.headings = []
            drafts[-1].headings.append(block)
        elif block.is_read:
            draft.body.append(block)
        drafts[-1].blocks.append(block)
    last = drafts[-1]
    if len(drafts) > 1 and not last.body:  # Such as "The End", or the heading of notes that are left out.
        drafts.pop()
        drafts[-1].blocks += last.blocks
        leave_out(filter(_stands_alone, last.headings), MATTER)
    return drafts


def _stands_alone(heading: Block) -> bool:
    """Return whether a heading with no text under it has nothing to do with the next, as "Cover" has not."""
    name = name_of(heading)
    return not heading.text or headings.is_extra_title(name) or headings.may_be_list_title(name)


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
