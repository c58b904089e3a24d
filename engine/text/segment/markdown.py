"""Strips Markdown and HTML tags from a text, and keeps each character's offset.

For what starts a line (headings, list items, quotes, code fences and rules), markdown-it parses one line at a time.
Text is pasted from anywhere, so indentation shows no nesting or code, and what stands between fences is read like the
rest. It also keeps the time linear, which a whole document's is not.

Inside a paragraph there are emphasis, links, images, escapes, entities and tags. markdown-it's inline tokens have no
offsets, so a rule that runs before the others records each place where they start.
"""

import functools
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from engine.text.normalise.cleaning import clean
from engine.text.tracked_text import Edit, TrackedText

_BULLET = "• "

# A line that starts with a letter has no marks, and ">5" and ">=" are comparisons.
_MARKED_LINE = re.compile(r"(?m)^ *(?![^\W\d_]|>[\d=])(\S(?:.*\S)?)")

# The inline parser's time is not linear, so it is given this much at once. A link of half this length is never cut.
_WINDOW_CHARS = 2000
_MAX_NESTING = 5
_INLINE_MARKS = re.compile(r"[*`~\[\]<&\\]")
_PARAGRAPH_END = re.compile(r"\n *\n")

_TAG = re.compile(r"</?(?P<name>\w+)(?: ?/?>| [\w-]+ ?=)")
_SILENT_TAGS = {
    "a", "b", "i", "u", "em", "strong", "span", "code", "mark", "sub", "sup", "small", "big", "font", "del", "ins",
    "abbr", "cite", "q", "tt", "kbd", "img", "html", "body",
}  # fmt: skip
_BREAKING_TAGS = {
    "p", "br", "hr", "div", "li", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "section",
    "article", "center", "table", "tr", "td", "th", "title",
}  # fmt: skip
KNOWN_TAGS = _SILENT_TAGS | _BREAKING_TAGS


def strip_line_marks(source: TrackedText) -> TrackedText:
    """Write each line as plain text would. Items and headings start with `_BULLET`, and a heading ends its paragraph.

    An item's number stays, since it is spoken. Fences and rules leave a blank line.
    """
    edits: list[Edit] = []
    for line in _MARKED_LINE.finditer(source.text):
        offset = line.start(1)
        edits += [Edit(offset + start, offset + end, new) for start, end, new in _line_edits(line[1])]
    return source.edited(edits)


@functools.cache
def _block_parser() -> MarkdownIt:
    return MarkdownIt("zero").enable(["blockquote", "fence", "heading", "hr", "list"]).disable("inline")


def _line_edits(line: str) -> Iterator[Edit]:
    """Yield the edits for a line with no space at its ends."""
    parsed = _block_parser().parse(line)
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
    bullet = _BULLET if is_heading or "bullet_list_open" in tokens else ""
    yield Edit(0, start, bullet + numbers)
    if is_heading:
        last = start + len(content) - 1
        yield Edit(last, len(line), line[last] + "\n")


def _is_silent(line: str, tokens: dict[str, Token]) -> bool:
    """Say whether the line is a rule, a fence with at most the name of a language, or a blank line of a quote."""
    if "fence" in tokens:
        return re.fullmatch(r"[\w+#-]*", tokens["fence"].info.strip()) is not None
    return "hr" in tokens or not line.strip("> ")


class _Parser(MarkdownIt):
    """Takes any address as it is written, since none is followed."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def strip_inline_marks(source: TrackedText) -> TrackedText:
    """Keep only the words of the markup. A tag that breaks a line leaves a blank one."""
    pieces: list[str] = []
    origins: list[int] = []
    for start, end in _windows(source.text):
        window = source.cut(start, end)
        if _INLINE_MARKS.search(window.text):
            window = _plain_text(window)
        pieces.append(window.text)
        origins += window.origins
    return TrackedText("".join(pieces), origins)


def _windows(text: str) -> Iterator[tuple[int, int]]:
    """Cover `text` with its paragraphs. A long one is cut before a link or a tag, or else before a space."""
    start = 0
    while start < len(text):
        end = min(start + _WINDOW_CHARS, len(text))
        if paragraph_end := _PARAGRAPH_END.search(text, start, end):
            end = paragraph_end.end()
        elif end < len(text):
            middle = (start + end) // 2
            cuts = [text.rfind(mark, middle, end) for mark in ("![", "[", "<", " ")]
            end = next((cut for cut in cuts if cut >= 0), end)
        yield start, end
        start = end


def _plain_text(window: TrackedText) -> TrackedText:
    tokens: list[Token] = []
    _inline_parser().inline.parse(window.text, _inline_parser(), {}, tokens)
    characters: list[str] = []
    origins: list[int] = []
    position = 0
    for token in tokens:
        if token.type == "position":
            position = token.meta["offset"]
        elif token.type == "text":
            characters += token.content
            origins += window.origins[position : position + len(token.content)]
        elif token.type == "link_open":
            is_image = window.text[position - 1 : position + 1] == "![" and characters[-1:] == ["!"]
            if is_image:  # Its description is read like the text of a link.
                characters.pop()
                origins.pop()
        else:
            said = _said_for(token)
            characters += said
            origins += [window.origins[position]] * len(said)
    return TrackedText("".join(characters), origins)


def _said_for(token: Token) -> str:
    if token.type == "text_special":  # An escaped mark or an entity.
        return clean(TrackedText.of(token.content)).text.replace("`", "")
    if token.type == "hardbreak":
        return "\n"
    if token.type == "html_inline":
        return "\n\n" if _tag_name(token.content) in _BREAKING_TAGS else ""
    return ""


@functools.cache
def _inline_parser() -> MarkdownIt:
    parser = _Parser("zero", {"html": True, "maxNesting": _MAX_NESTING})
    parser.enable(["escape", "link", "autolink", "entity"])
    parser.inline.ruler.before("text", "position", _record_position)
    for rule in (_known_tag, _silent_mark, _link_end):
        parser.inline.ruler.push(rule.__name__, rule)
    return parser


def _record_position(state: StateInline, is_lookahead: bool) -> bool:
    if not is_lookahead:
        state.push("position", "", 0).meta = {"offset": state.pos}
    return False


def _known_tag(state: StateInline, is_lookahead: bool) -> bool:
    """Take an HTML tag that only styles or breaks text."""
    if state.src[state.pos] != "<" or _tag_name(state.src[state.pos :]) not in KNOWN_TAGS:
        return False
    return rules_inline.html_inline(state, is_lookahead)


def _tag_name(text: str) -> str:
    tag = _TAG.match(text)
    return tag["name"].lower() if tag else ""


def _silent_mark(state: StateInline, is_lookahead: bool) -> bool:
    """Skip a mark of code, emphasis or deletion. It needs no partner, since a subtitle may hold half of a span."""
    start = state.pos
    if state.src[start] == "`":
        state.pos += 1
    elif state.src.startswith("~~", start):
        state.pos += 2
    elif state.src[start] == "*":
        run = state.scanDelims(start, True)
        state.pos += run.length
        # Markdown would see emphasis in "2*3*4".
        is_inside_word = state.src[start - 1 : start].isalnum() and state.src[state.pos : state.pos + 1].isalnum()
        if (is_inside_word or not (run.can_open or run.can_close)) and not is_lookahead:
            state.pending += state.src[start : state.pos]
    return state.pos > start


def _link_end(state: StateInline, is_lookahead: bool) -> bool:
    """Skip the target of a link whose opening bracket is elsewhere, as when a subtitle starts inside the link."""
    if is_lookahead or not state.src.startswith("](", state.pos):
        return False
    completed = StateInline("[" + state.src[state.pos : state.posMax], state.md, {}, [])
    if not rules_inline.link(completed, True):
        return False
    state.pos += completed.pos - 1
    return True
