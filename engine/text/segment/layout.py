"""Splits a text into blocks: paragraphs, headings, list items and table rows, without their Markdown.

It also finds what a document holds that is not for reading aloud: front matter, comments, footnote marks and links'
targets.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from engine.text.languages.registry import all_cues
from engine.text.segment.markdown import strip_inline_marks, strip_line_marks
from engine.text.tracked_text import Edit, TrackedText

_SUPERSCRIPTS = "⁰¹²³⁴-⁹"
# A footnote's mark follows punctuation or a word. After a figure or a short name, it is a power or an index.
_AFTER_WORDS = r"""(?:(?<=[.,;:!?।"”’])|(?<=[^\W\d_]{3}\))|(?<=[^\W\d_]{3})|(?<=[\u0900-\u0963]))"""
_NOTE = r"\[(?:\d{1,3}(?: ?[,–-] ?\d{1,3}){0,8}|[a-z]|(?:note|nb) \d{1,3})\]"
# After one of these, a figure in brackets is part of the sentence: "press [1] for sales", "see [3] for more".
_NAMING_WORDS = "press dial see from with and the step item option interval range list array equation"
_NOT_NAMED = "".join(rf"(?<!\b(?i:{word}))" for word in _NAMING_WORDS.split())
_FENCE = r"(?:---|\+\+\+)"
_FRONT_MATTER_KEY = r"[\w-]{1,40} ?[:=](?!//)"
_FRONT_MATTER = (
    rf"\A\ufeff?\s{{0,20}}{_FENCE} *\r?\n(?={_FRONT_MATTER_KEY})(?:(?={_FRONT_MATTER_KEY}|[-\s#\[])[^\n]*\n){{1,200}}?"
    rf"(?:{_FENCE}|\.\.\.) *(?=\r?\n|\Z)"
)
_POWER = rf"[{_SUPERSCRIPTS}]{{1,3}}"
# Each repeat stops at the next opening of its kind, so that time stays linear.
_UNSPOKEN_MARKUP = re.compile(
    "|".join(
        [
            _FRONT_MATTER,
            r"<!--(?:(?!<!--)[\s\S])*?-->",
            r"(?i:<(?P<element>style|script)\b(?:(?!<(?P=element))[\s\S])*?</(?P=element)>)",
            r"<(?:\?xml|(?i:!doctype)) [^<>]{0,200}>",
            r"\{\\[a-z]{1,5}[^{}\n]{0,60}\}",  # A subtitle's styling.
            r"(?m:^ {0,3}\[(?!\^)[^\[\]\n]{1,40}\]: {1,4}(?:<?[a-z]{2,8}://|[/#]|www\.|\S{1,200}\.[a-z]{2,5}\b)[^\n]*)",
            r"\[\^[^\s\[\]]{1,40}\]:?",
            r"\[(?:citation|clarification) needed\]|\[edit\]",
            rf"{_AFTER_WORDS}(?:{_NOTE}){{1,12}}(?![(\w])",
            rf"(?<=\w) (?:{_NOTE}){{1,12}}(?=[.,;।])",
            rf"(?<=[^\W\d_]{{3}}|.[^\W\d_][,;]|..[\u0900-\u0963]){_NOT_NAMED} "
            rf"(?!\[(?:0|[a-z]\]))(?:{_NOTE}){{1,12}}(?= |$)",
            rf"{_AFTER_WORDS}(?<!\b(?:sin|cos|tan|sec)){_POWER}(?:[,˒]{_POWER}){{0,8}}(?!\w)",
            rf"{_AFTER_WORDS}<sup>\[?\d{{1,3}}\]?</sup>",
            "[†‡]",
        ]
    )
)

# The conventions of plain text, which are looser than Markdown's.
_RULE_IN_TABLE = r"(?m)^ *\|[-|: ]{2,400}\n"
_RULED_LINE = r"(?m)^ *[-=*_][-=*_|: ]{2,400}$"
_BULLET = re.compile(r"(?:– |[•◦▪●‣·] ?)(?:\[[ xX]\] )?")
_ITEM_NUMBER = re.compile(r"\d{1,3}[.)] ")
# Lines shorter than this were broken on purpose; no editor wraps so narrowly.
_MIN_WRAP_CHARS = 40


def find_unspoken_markup(text: str) -> list[Edit]:
    """Return the edits that remove a text's front matter, comments, footnote marks and link definitions."""
    return [Edit(match.start(), match.end(), "") for match in _UNSPOKEN_MARKUP.finditer(text)]


@dataclass(frozen=True)
class Block:
    """Text on one line with single spaces. No sentence runs from one block into the next."""

    content: TrackedText
    ends_paragraph: bool


def split_blocks(source: TrackedText) -> Iterator[Block]:
    """Join hard-wrapped lines, and keep apart those that were broken on purpose."""
    source = source.replace(r"\r\n?", "\n").replace(r"[^\S\n ]", " ")
    source = strip_line_marks(source).replace(_RULE_IN_TABLE, "").replace(_RULED_LINE, "")
    source = strip_inline_marks(source)
    for lines in _paragraphs(source.text):
        starts = _block_starts([source.text[start:end] for start, end in lines])
        for first, stop in pairwise([*starts, len(lines)]):
            content = source.cut(lines[first][0], lines[stop - 1][1])
            yield Block(_without_markers(content), ends_paragraph=stop == len(lines))


def _paragraphs(text: str) -> Iterator[list[tuple[int, int]]]:
    """Yield the start and end of each line, trimmed, for each run of lines with no blank one."""
    lines: list[tuple[int, int]] = []
    for line in re.finditer(r"\S(?:[^\n]*\S)?", text):
        if lines and text.count("\n", lines[-1][1], line.start()) > 1:
            yield lines
            lines = []
        lines.append(line.span())
    if lines:
        yield lines


def _block_starts(lines: list[str]) -> list[int]:
    """Return the index of each line of a paragraph that starts a block."""
    width = max(map(len, lines))
    starts = [0]
    for index, (line, following) in enumerate(pairwise(lines), start=1):
        opening = lines[starts[-1]]
        in_list = bool(_BULLET.match(opening) or _ITEM_NUMBER.match(opening))
        if _starts_block(line, following, in_list) or not _is_wrapped(line, following, width):
            starts.append(index)
    return starts


def _starts_block(line: str, following: str, in_list: bool) -> bool:
    if _BULLET.match(following) or _is_table_row(following):
        return True
    return bool(_ITEM_NUMBER.match(following)) and (in_list or following.startswith(("1.", "1)")))


def _is_wrapped(line: str, following: str, width: int) -> bool:
    """Say whether `line` was broken only because it had reached the paragraph's `width`, or in mid-phrase."""
    if following[0].islower() or re.search(rf"(?:[,;&(—-]|(?<!\S){all_cues().unfinished_endings})$", line[-8:]):
        return True
    next_word = following.split(maxsplit=1)[0]
    return len(line) >= _MIN_WRAP_CHARS and len(line) + len(next_word) >= 0.85 * width


def _is_table_row(line: str) -> bool:
    return line.startswith("|") and line.endswith("|")


def _without_markers(content: TrackedText) -> TrackedText:
    """Put a block on one line, without its bullet, and with commas between the cells of a table's row."""
    content = content.replace(r"(?<=[a-z]-)\n *(?=[a-z])", "").replace(r"\s+", " ")
    if marker := _BULLET.match(content.text):
        content = content.cut(marker.end(), len(content.text))
    if _is_table_row(content.text):
        return content.cut(1, len(content.text) - 1).replace(r" ?\|", ",")
    # An item's number is spoken, but its dot ends no sentence.
    if number := _ITEM_NUMBER.match(content.text):
        return content.replace(rf"(?<=^\d{{{number.end() - 2}}})[.)]", ",")
    return content
