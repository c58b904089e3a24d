"""Recognises headings, page numbers, footnote marks and lines of a table of contents by their words."""

import re

from engine.speech.books.document import NOTE_MARK, omitted
from engine.text.languages.registry import all_cues
from engine.text.languages.rules import roman_value
from engine.text.left_out import has_words

MAX_HEADING_CHARS = 100
_ROMAN = r"(?=[MDCLXVI])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})"
_SMALL_ROMAN = r"(?=[xvil])(?:xl|l?x{0,3})(?:i[xv]|v?i{0,3})"
_PAGE_NUMBER = re.compile(
    rf"[-–—\[(|· ]*(?:(?i:page|p\.|पृष्ठ) ?)?(?:\d{{1,4}}|{_SMALL_ROMAN})(?: ?(?:of|/) ?\d{{1,4}})?[-–—\])|· ]*"
)
_LEADER = re.compile(rf"(?:(?:[.·_] ?){{4}}|…… ?|\t)(?:\d{{1,4}}|{_SMALL_ROMAN})$")
_NUMERAL = re.compile(rf"(?:\d{{1,3}}|{_ROMAN})\.?")
_NUMBERED = re.compile(rf"(\d{{1,3}}|(?![MD]|C[MD]){_ROMAN})(?:\.?$|\.?\n|\s?(?:[.:)]\s|\.?[–—]|\.?--|- ))")
_NOTE_MARKS = re.compile(r"[\[(]?(?:(?!0)\d{1,4}|[*∗†‡§]{1,3})(?: ?[,–-] ?\d{1,3}){0,8}[\])]?,?|\[[a-z]\]")
# What a power follows: a figure that is no year, one letter, or the bracket that ends a formula.
_BASE = re.compile(
    r"(?:(?<!\d)\d{1,3}|\d{5}|(?<![\w'’\u0900-\u0963])[A-Za-zα-ω]|\d[a-z]|(?<![^\W\d_]{3})(?<![.\d]{4})\))$"
)
_SHORT_NAME = re.compile(r"(?:(?<![^\W\d_])[A-Za-z]{2}|\b(?:sin|cos|tan))$")
_OPERATORS = "=+-−×/<>("
_SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_SENTENCE_END = re.compile(r"""[.?!…।॥:][\s"'”’)\]*_]*$""")

_CUES = all_cues()
_IN_WORDS = rf"(?i:{_CUES.heading_numbers}(?:[- ]{_CUES.heading_numbers}){{0,3}})"
_NUMBER = rf"(?:\d{{1,4}}|{_ROMAN}|{_IN_WORDS})"
_ORDINAL_FIRST = rf"(?i:the ){_IN_WORDS}(?i: {_CUES.chapter_words})\.?"
# A title after the number is set off by a mark, or does not end as a sentence does.
_TITLE = r"(?:\.|\s?[.:–—-]\s?\S.*|\s[^\sa-z].*(?<![.,;।]))?"
_LONE = re.compile(rf"(?i:{_CUES.lone_headings})(?:\.|\s?[:–—]\s?\S.*)?")
_CHAPTER = re.compile(rf"(?![a-z])(?:(?i:{_CUES.chapter_words})[ -]{_NUMBER}{_TITLE}|{_ORDINAL_FIRST}|{_LONE.pattern})")
_PART = re.compile(rf"(?![a-z])(?i:{_CUES.part_words})[ -]{_NUMBER}{_TITLE}")
_LIST_TITLE = re.compile(rf"(?i:{_CUES.list_titles})[.:]?")
_CONTENTS_TITLE = re.compile(rf"(?i:{_CUES.contents_titles})[.:]?")
_EXTRA_TITLE = re.compile(rf"(?i:{_CUES.extra_titles})[.:]?")


def is_chapter_heading(text: str) -> bool:
    """Return whether a line is such as "Chapter 3", "CHAPTER IV. The Storm" or "Epilogue"."""
    return len(text) <= MAX_HEADING_CHARS and _CHAPTER.fullmatch(text) is not None


def is_part_heading(text: str) -> bool:
    """Return whether a line is such as "Part Two", which stands over several chapters."""
    return len(text) <= MAX_HEADING_CHARS and _PART.fullmatch(text) is not None


def is_chapter_or_part_heading(text: str) -> bool:
    return is_chapter_heading(text) or is_part_heading(text)


def is_contents_title(text: str) -> bool:
    return _CONTENTS_TITLE.fullmatch(text) is not None


def is_extra_title(text: str) -> bool:
    """Return whether a chapter of this title is seldom read aloud, as a bibliography is."""
    return _EXTRA_TITLE.fullmatch(text) is not None


def may_be_list_title(text: str) -> bool:
    """Return whether a title may be that of an index or a list of pictures. Only what follows it can settle that."""
    return len(text) <= MAX_HEADING_CHARS and _LIST_TITLE.fullmatch(text) is not None


def is_numbered_heading(text: str) -> bool:
    """Return whether a line is such as "Chapter 3" or "Part Two", and not such as "Epilogue"."""
    return is_chapter_or_part_heading(text) and _LONE.fullmatch(text) is None


def is_numeral(text: str) -> bool:
    return _NUMERAL.fullmatch(text) is not None


def leading_number(text: str) -> int | None:
    """Return the number of a line such as "12", "IV." or "IV: The Storm", or None for another line."""
    match = _NUMBERED.match(text)
    if match is None:
        return None
    return int(match[1]) if match[1].isdecimal() else roman_value(match[1])


def is_page_number(text: str) -> bool:
    return len(text) < 30 and _PAGE_NUMBER.fullmatch(text) is not None


def is_labelled_page_number(text: str) -> bool:
    """Return whether a line is such as "- 12 -" or "Page 7". A bare figure, or one in brackets, may be the text's."""
    return is_page_number(text) and re.search(r"^[-–—|·].*[-–—|·]$|(?i:^\W*(?:page|p\.|पृष्ठ))", text) is not None


def has_leader(text: str) -> bool:
    """Return whether a line ends in dots or a tab, and a page number."""
    return _LEADER.search(text[-16:]) is not None


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text[-8:]) is not None


def raised(figure: str, before: str) -> str:
    """Return how a superscript is written after `before`: as a power, a left-out footnote mark, or plain words."""
    bare = figure.strip()
    before = before[-12:]
    if not before.strip() or before[-1].isspace():  # As the number of a verse is.
        return f"{figure} " if bare.isdecimal() else figure
    is_base = _BASE.search(before) is not None or (bare in ("2", "3") and _SHORT_NAME.search(before) is not None)
    if is_base and re.fullmatch(r"[-−]?\d+", bare):
        return bare.translate(_SUPERSCRIPTS)
    if is_base and re.fullmatch(r"[-−+/.()\d ]*[nkx]?[-−+/.()\d ]*", bare) and has_words(bare):
        return f"^{bare}"
    return omitted(figure, NOTE_MARK) if _NOTE_MARKS.fullmatch(bare) and before[-1] not in _OPERATORS else figure
