"""Lines to blocks: paragraphs, headings, list items and table rows, without their Markdown."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from engine.text.segment.tracked_text import TrackedText

_INLINE_MARKUP = (
    r"(?m)^ {0,8}(?:```|~~~)[\w+#-]{0,20} *$",
    r"(?m)^ {0,8}(?:> ?){1,8}(?![\d=])",
    r"(?m)^ {0,8}\|[-|: ]{2,400}\n",
    r"(?m)^ {0,8}[-=*_][-=*_|: ]{2,400}$",
    r"!(?=\[[^\[\]\n]{0,300}\]\()",
    r"\[(?=[^\[\]]{0,300}\]\([^\s()]{1,500}[ )(])",
    r"\]\((?:[^\s()]|\([^\s()]{0,99}\)){1,500}(?: \"[^\"\n]{0,200}\")?\)",
    r"(?i)</?(?:a|b|i|u|em|strong|span|code|mark|sub|sup|small)(?: [a-z-]{1,20}=[^<>\n]{1,300})?>",
    r"<(?=https?://)|\\(?=[*_#`\[\]().!$-])",
    r"`+|~~|(?<![^\s(\"“])\*{1,3}(?=[^\s*])|(?<![\s*])\*{1,3}(?![\w*])",
)
_HTML_BREAK = r"(?i)</?(?:p|br|div|li|ul|ol|h[1-6]) ?/?>"
_HTML_ENTITY = r"&(?:amp|lt|gt|quot|apos|#39|mdash|ndash|hellip);"

_HEADING = re.compile(r"#{1,6} ")
_BULLET = re.compile(r"(?:[-*+–] |[•◦▪●‣·] ?)(?:\[[ xX]\] )?")
_ITEM_NUMBER = re.compile(r"\d{1,3}[.)] ")
_CARRIES_ON = re.compile(
    r"(?i)(?:[,;&(—-]|(?<!\S)(?:an?|the|of|to|in|on|at|by|for|from|with|and|or|but|that|is|was|mrs?\.|ms\.|dr\."
    r"|का|की|के|को|में|से|पर|ने|और|कि|डॉ\.))$"
)
# Lines shorter than this were broken on purpose; no editor wraps so narrowly.
_MIN_WRAP_CHARS = 40


@dataclass(frozen=True)
class Block:
    """Text on one line with single spaces. No sentence runs from one block into the next."""

    content: TrackedText
    ends_paragraph: bool


def split_blocks(source: TrackedText) -> Iterator[Block]:
    """Join hard-wrapped lines, and keep apart those that were broken on purpose."""
    source = source.replace(_HTML_BREAK, "\n\n").replace("&nbsp;", " ")
    for pattern in _INLINE_MARKUP:
        source = source.replace(pattern, "")
    source = source.replace(_HTML_ENTITY, lambda match: html.unescape(match.group()))
    for lines in _paragraphs(source.text):
        starts = _block_starts([source.text[start:end] for start, end in lines])
        for first, stop in pairwise([*starts, len(lines)]):
            content = source.cut(lines[first][0], lines[stop - 1][1])
            is_heading = _HEADING.match(content.text) is not None
            yield Block(_without_markers(content), ends_paragraph=is_heading or stop == len(lines))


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
    width = max(map(len, lines))
    starts = [0]
    for index, (line, following) in enumerate(pairwise(lines), start=1):
        opening = lines[starts[-1]]
        in_list = bool(_BULLET.match(opening) or _ITEM_NUMBER.match(opening))
        if _starts_block(line, following, in_list) or not _is_wrapped(line, following, width):
            starts.append(index)
    return starts


def _starts_block(line: str, following: str, in_list: bool) -> bool:
    if _HEADING.match(line) or _HEADING.match(following) or _BULLET.match(following) or _is_table_row(following):
        return True
    return bool(_ITEM_NUMBER.match(following)) and (in_list or following.startswith(("1.", "1)")))


def _is_wrapped(line: str, following: str, width: int) -> bool:
    if following[0].islower() or _CARRIES_ON.search(line[-8:]):
        return True
    next_word = following.split(maxsplit=1)[0]
    return len(line) >= _MIN_WRAP_CHARS and len(line) + len(next_word) >= 0.85 * width


def _is_table_row(line: str) -> bool:
    return line.startswith("|") and line.endswith("|")


def _without_markers(content: TrackedText) -> TrackedText:
    content = content.replace(r"(?<=[a-z]-)\n *(?=[a-z])", "").replace(r"\s+", " ")
    if marker := _HEADING.match(content.text) or _BULLET.match(content.text):
        content = content.cut(marker.end(), len(content.text))
    if _is_table_row(content.text):
        return content.cut(1, len(content.text) - 1).replace(r" ?\|", ",")
    # An item's number is spoken, but its dot ends no sentence.
    if number := _ITEM_NUMBER.match(content.text):
        return content.replace(rf"(?<=^\d{{{number.end() - 2}}})[.)]", ",")
    return content
