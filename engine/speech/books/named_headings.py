"""Finds the headings that only their words mark, as in plain text."""

import itertools
import re

from engine.speech.books import headings
from engine.speech.books.document import Block
from engine.speech.books.furniture import is_prose
from engine.text.left_out import has_words

_NAMED_LEVEL = 50  # Of a paragraph that only its words show to be a heading.


def find_named_headings(read: list[Block]) -> None:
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
