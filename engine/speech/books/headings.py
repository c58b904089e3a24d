"""Tells headings, page numbers, note marks and lines of a table of contents by their words."""

import functools
import re

from engine.text.languages.cues import Cues
from engine.text.languages.registry import all_cues

MAX_HEADING_CHARS = 100
_ROMAN = r"(?=[MDCLXVI])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})"
_SMALL_ROMAN = r"(?=[xvil])(?:xl|l?x{0,3})(?:i[xv]|v?i{0,3})"
_PAGE_NUMBER = re.compile(
    rf"[-–—\[(|· ]*(?:(?i:page|p\.|पृष्ठ) ?)?(?:\d{{1,4}}|{_SMALL_ROMAN})(?: ?(?:of|/) ?\d{{1,4}})?[-–—\])|· ]*"
)
_LEADER = re.compile(rf"(?:(?:[.·_] ?){{4}}|…… ?|\t)(?:\d{{1,4}}|{_SMALL_ROMAN})$")
_NUMERAL = re.compile(rf"(?:\d{{1,3}}|{_ROMAN})\.?")
_SENTENCE_END = re.compile(r"""[.?!…।॥:][\s"'”’)\]*_]*$""")


def is_chapter_heading(text: str) -> bool:
    """Return whether a line is such as "Chapter 3", "CHAPTER IV. The Storm" or "Epilogue"."""
    return len(text) <= MAX_HEADING_CHARS and _patterns(all_cues())["chapter"].fullmatch(text) is not None


def is_part_heading(text: str) -> bool:
    """Return whether a line is such as "Part Two", which stands over several chapters."""
    return len(text) <= MAX_HEADING_CHARS and _patterns(all_cues())["part"].fullmatch(text) is not None


def is_chapter_or_part_heading(text: str) -> bool:
    return is_chapter_heading(text) or is_part_heading(text)


def is_contents_title(text: str) -> bool:
    return _patterns(all_cues())["contents"].fullmatch(text) is not None


def is_extra_title(text: str) -> bool:
    """Return whether a chapter of this title is seldom read aloud, as an index is."""
    return _patterns(all_cues())["extra"].fullmatch(text) is not None


def is_numeral(text: str) -> bool:
    return _NUMERAL.fullmatch(text) is not None


def is_page_number(text: str) -> bool:
    return len(text) < 30 and _PAGE_NUMBER.fullmatch(text) is not None


def has_leader(text: str) -> bool:
    """Return whether a line ends in dots or a tab, and a page number."""
    return _LEADER.search(text[-16:]) is not None


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text[-8:]) is not None


def may_precede_note_mark(before: str) -> bool:
    """Return whether a raised figure after this text marks a note. After a figure or a short name, it is a power."""
    return re.search(r"""(?:[^\W\d_]{3}|[.,;:!?।"”’)])$""", before[-3:]) is not None


@functools.lru_cache(maxsize=1)
def _patterns(cues: Cues) -> dict[str, re.Pattern[str]]:
    number = rf"(?:\d{{1,4}}|{_ROMAN}|(?i:{cues.heading_numbers}(?:[- ]{cues.heading_numbers}){{0,3}}))"
    # A title after the number is set off by a mark, or does not end as a sentence does.
    title = r"(?:\.|\s?[.:–—-]\s?\S.*|\s[^\sa-z].*(?<![.,;।]))?"
    lone = rf"(?i:{cues.lone_headings})(?:\.|\s?[:–—]\s?\S.*)?"
    return {
        "chapter": re.compile(rf"(?![a-z])(?:(?i:{cues.chapter_words})[ -]{number}{title}|{lone})"),
        "part": re.compile(rf"(?![a-z])(?i:{cues.part_words})[ -]{number}{title}"),
        "contents": re.compile(rf"(?i:{cues.contents_titles})[.:]?"),
        "extra": re.compile(rf"(?i:{cues.extra_titles})[.:]?"),
    }
