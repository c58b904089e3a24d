"""The Markdown that starts a line: headings, list items, quotes, code fences and rules.

markdown-it parses one line at a time. Text is pasted from anywhere, so indentation shows no nesting or code, and what
stands between fences is read like the rest. It also keeps the time linear, which a whole document's is not.
"""

import functools
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from engine.text.segment.tracked_text import Edit, TrackedText

BULLET = "• "

# A line that starts with a letter has no marks, and ">5" and ">=" are comparisons.
_MARKED_LINE = re.compile(r"(?m)^ *(?![^\W\d_]|>[\d=])(\S(?:.*\S)?)")


def strip_line_marks(source: TrackedText) -> TrackedText:
    """Write each line as plain text would. Items and headings start with `BULLET`, and a heading ends its paragraph.

    An item's number stays, since it is spoken. Fences and rules leave a blank line.
    """
    edits: list[Edit] = []
    for line in _MARKED_LINE.finditer(source.text):
        offset = line.start(1)
        edits += [Edit(offset + start, offset + end, new) for start, end, new in _line_edits(line[1])]
    return source.edited(edits)


@functools.cache
def _parser() -> MarkdownIt:
    return MarkdownIt("zero").enable(["blockquote", "fence", "heading", "hr", "list"]).disable("inline")


def _line_edits(line: str) -> Iterator[Edit]:
    """Yield the edits for a line with no space at its ends."""
    parsed = _parser().parse(line)
    tokens = {token.type: token for token in parsed}
    items = [token for token in parsed if token.type == "list_item_open"]
    numbers = "".join(f"{item.info}{item.markup} " for item in items if item.info)
    if _is_silent(line, tokens):
        yield Edit(0, len(line), numbers)
    if "inline" not in tokens or not tokens["inline"].content:
        return
    content = tokens["inline"].content
    # The parser has put U+FFFD for each NUL.
    start = line.replace("\0", "\ufffd").rfind(content)
    is_heading = "heading_open" in tokens
    bullet = BULLET if is_heading or "bullet_list_open" in tokens else ""
    yield Edit(0, start, bullet + numbers)
    if is_heading:
        last = start + len(content) - 1
        yield Edit(last, len(line), line[last] + "\n")


def _is_silent(line: str, tokens: dict[str, Token]) -> bool:
    """Say whether the line is a rule, a fence with at most the name of a language, or a blank line of a quote."""
    if "fence" in tokens:
        return re.fullmatch(r"[\w+#-]*", tokens["fence"].info.strip()) is not None
    return "hr" in tokens or not line.strip("> ")
