"""Divides a document into chapters, and leaves out its table of contents and title page."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from engine.speech.books import headings
from engine.speech.books.document import SUBHEADING, Block
from engine.text.plain import bare_letters

_NAMED_LEVEL = 50  # Of a paragraph that only its words show to be a heading.
_MAX_TITLE_PAGE_BLOCKS = 12
_MAX_TITLE_PAGE_WORDS = 40
_MAX_COPYRIGHT_WORDS = 400
_COPYRIGHT = re.compile(r"©|(?i:\ball rights reserved\b|\bcopyright \(?c?\)? ?\d{4}|\bISBN\b)")
_OPENING = "Opening"


@dataclass(frozen=True)
class BookChapter:
    title: str
    text: str = field(repr=False)  # It starts with the heading, and has a blank line after each paragraph.
    included: bool = True

    @property
    def num_words(self) -> int:
        return sum(any(map(str.isalnum, word)) for word in self.text.split())


@dataclass
class _Draft:
    headings: list[Block] = field(default_factory=list)
    body: list[Block] = field(default_factory=list)


def find_chapters(blocks: Sequence[Block], title: str, author: str) -> tuple[str, str, list[BookChapter]]:
    """Return the book's title and author, which are those of its title page if none are given, and its chapters."""
    blocks = list(_without_contents(_with_named_headings(blocks)))
    title, blocks = _without_title_page(blocks, title, author)
    level = _chapter_level(blocks)
    drafts = [_Draft()]
    for block in blocks:
        starts_chapter = 0 < block.level <= level
        if starts_chapter and (drafts[-1].body or _stands_alone(drafts[-1])):
            drafts.append(_Draft())
        (drafts[-1].headings if starts_chapter else drafts[-1].body).append(block)
    if len(drafts) > 1 and not drafts[0].headings:
        author = author or _named_author(drafts[0].body)
        if _is_title_page(drafts[0].body, [title, author, *(block.text for block in blocks if block.level)]):
            del drafts[0]
    drafts = [draft for draft in drafts if any(any(map(str.isalnum, block.text)) for block in draft.body)]
    untitled = title if len(drafts) == 1 else _OPENING
    return title, author, [_as_chapter(draft, untitled, len(drafts) == 1) for draft in drafts]


def _named_author(front: list[Block]) -> str:
    found = (re.fullmatch(r"(?i:by) +([^\n]{1,60})", block.text) for block in front[:_MAX_TITLE_PAGE_BLOCKS])
    return next((match[1] for match in found if match), "")


def _is_title_page(front: list[Block], names: list[str]) -> bool:
    """Return whether what stands before the first chapter is only names, or a list of the headings with no title."""
    words = [word for block in front for word in bare_letters(block.text).split() if not word.isdecimal()]
    known = {word for name in names for word in bare_letters(name).split()}
    num_other = sum(word not in known for word in words)
    has_sentence = any(headings.ends_sentence(block.text) for block in front)
    return num_other < _MAX_TITLE_PAGE_BLOCKS and not has_sentence


def _stands_alone(draft: _Draft) -> bool:
    """Return whether headings with no text under them have nothing to do with the next, as "Cover" has not."""
    return any(block.is_silent or headings.is_extra_title(block.text) for block in draft.headings)


def _as_chapter(draft: _Draft, untitled: str, is_whole_book: bool) -> BookChapter:
    titles = [" ".join(block.text.split()) for block in draft.headings]
    if len(titles) > 1 and headings.is_part_heading(titles[0]):
        titles = titles[1:]
    title = ": ".join([*(part.rstrip(".:") for part in titles[:-1]), *titles[-1:]])[: 2 * headings.MAX_HEADING_CHARS]
    text = "\n\n".join(block.text for block in [*draft.headings, *draft.body] if not block.is_silent)
    num_words = len(text.split())
    is_extra = (
        headings.is_extra_title(title)
        or all(block.is_extra for block in draft.body)
        or (not title and num_words < _MAX_COPYRIGHT_WORDS and _COPYRIGHT.search(text) is not None)
    )
    return BookChapter(title or untitled, text, included=is_whole_book or not is_extra)


def _with_named_headings(blocks: Sequence[Block]) -> list[Block]:
    """Make headings of paragraphs such as "Chapter 3", in a document whose own headings do not divide it."""
    marked = [block for block in blocks if 0 < block.level < SUBHEADING]
    named = [block for block in blocks if not block.level and _is_named_heading(block.text)]
    if len(marked) > 1 and len(marked) >= len(named):
        return list(blocks)
    if not named:
        named = [block for block in blocks if not block.level and headings.is_numeral(block.text)]
        named = named if len(named) > 1 else []
    chosen = set(map(id, named))
    result: list[Block] = []
    for block in blocks:
        if id(block) in chosen or (result and _is_title_under(result[-1], block)):
            block = dataclasses.replace(block, level=_NAMED_LEVEL)
        result.append(block)
    return result


def _is_named_heading(text: str) -> bool:
    first, _, rest = text.partition("\n")
    is_named = headings.is_chapter_or_part_heading(first)
    return is_named and len(rest) < headings.MAX_HEADING_CHARS and "\n" not in rest and not headings.has_leader(text)


def _is_title_under(heading: Block, block: Block) -> bool:
    """Return whether a paragraph is the title of a heading that has only a number."""
    is_bare = heading.level == _NAMED_LEVEL and len(heading.text.split()) <= 2 and _is_named_heading(heading.text)
    is_short = len(block.text) <= 60 and "\n" not in block.text and not block.level
    return is_bare and is_short and block.text[0].isalpha() and not re.search(r"""[.,;:?!।"”’]$""", block.text)


def _without_contents(blocks: list[Block]) -> Iterator[Block]:
    """Leave out a table of contents: its title, and the lines that have a page number or name a later heading."""
    last_places = {_entry_key(block.text): place for place, block in enumerate(blocks) if block.level}
    in_contents = False
    for place, block in enumerate(blocks):
        if headings.is_contents_title(block.text):
            in_contents = True
            continue
        lines = block.text.splitlines()
        if all(map(headings.has_leader, lines)):
            continue
        if in_contents and _is_entry(block, lines, place, last_places):
            continue
        in_contents = False
        yield block


def _is_entry(block: Block, lines: list[str], place: int, last_places: dict[str, int]) -> bool:
    if block.level:
        return block.level == _NAMED_LEVEL and last_places[_entry_key(block.text)] > place
    if any(len(line) > headings.MAX_HEADING_CHARS for line in lines):
        return False
    return all(not headings.ends_sentence(line) or last_places.get(_entry_key(line), 0) > place for line in lines)


def _entry_key(text: str) -> str:
    """Return what a heading and its entry share: the first two words of "Chapter 3", or else all the words."""
    first_line = text.partition("\n")[0]
    words = bare_letters(first_line).split()
    is_numbered = headings.is_chapter_or_part_heading(first_line)
    return " ".join(words[:2] if is_numbered else words)


def _without_title_page(blocks: list[Block], title: str, author: str) -> tuple[str, list[Block]]:
    """Take the title, and the lines round it that name the author, off the front."""
    marked = [block for block in blocks if block.level]
    if not marked:
        return title, blocks
    first = marked[0]
    is_named = headings.is_chapter_or_part_heading(first.text)
    is_above_all = len(marked) > 1 and all(first.level < block.level for block in marked[1:])
    if not title and not is_named and is_above_all and blocks.index(first) < _MAX_TITLE_PAGE_BLOCKS:
        title = " ".join(first.text.split())
    known = {bare_letters(text) for text in (title, author, f"by {author}", f"{title} by {author}", "by")}
    kept: list[Block] = []
    for place, block in enumerate(blocks):
        is_known = bare_letters(block.text[:300]) in known
        is_chapter = block.level and (not is_known or _has_prose(blocks[place + 1 : place + 2]))
        if is_chapter and is_known and is_above_all and block is first:
            continue
        if is_chapter or place >= _MAX_TITLE_PAGE_BLOCKS:
            return title, [*kept, *blocks[place:]]
        if not is_known:
            kept.append(block)
    return title, kept


def _has_prose(blocks: list[Block]) -> bool:
    return any(not block.level and len(block.text.split()) > _MAX_TITLE_PAGE_WORDS for block in blocks)


def _chapter_level(blocks: list[Block]) -> int:
    """Return the deepest level of heading that starts a chapter."""
    by_level: defaultdict[int, list[str]] = defaultdict(list)
    for block in blocks:
        if 0 < block.level < SUBHEADING:
            by_level[block.level].append(block.text.partition("\n")[0])
    levels = sorted(by_level)
    for level in levels:
        texts = by_level[level]
        holds_parts = any(map(headings.is_part_heading, texts)) and level != levels[-1]
        has_chapters_below = any(
            2 * sum(map(_is_numbered_chapter, by_level[deeper])) > len(by_level[deeper]) > 1
            for deeper in levels
            if deeper > level
        )
        is_named = any(map(_is_numbered_chapter, texts))
        if is_named or (len(texts) > 1 and not holds_parts and not has_chapters_below):
            return level
    return levels[-1] if levels else 0


def _is_numbered_chapter(text: str) -> bool:
    return headings.is_chapter_heading(text) and len(text.split()) > 1
