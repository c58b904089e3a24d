"""Reads HTML: a page of its own, or one of an EPUB's. A formula in MathML becomes a line of text."""

import codecs
import html
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bs4.dammit import EncodingDetector
from selectolax.lexbor import LexborHTMLParser, LexborNode

from engine.runtime.progress import Progress
from engine.speech.books import document, headings
from engine.speech.books.document import MAX_MARKUP_BYTES, NOTE, NOTE_MARK, Block, Document, omitted, text_of
from engine.speech.books.mending import is_drop_cap
from engine.storage.text_files import decode_text, read_bytes, without_damage
from engine.text.left_out import has_words

# How a MathML element's parts are joined. Those of any other follow each other.
_MATHML_FORMS = {"msup": "{}^{}", "msubsup": "{} {}^{}", "mfrac": "{} / {}"}
_MAX_MATHML_DEPTH = 100

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_ANY_HEADING = ",".join(_HEADINGS)
_BLOCKS = {
    *_HEADINGS, "p", "div", "li", "dt", "dd", "blockquote", "pre", "tr", "section", "article", "header", "main", "body",
    "ul", "ol", "dl", "table", "caption", "figure", "figcaption", "aside", "address", "hr", "center", "hgroup",
    "footer", "nav", "details", "summary", "fieldset", "legend", "option",
}  # fmt: skip
_CODE = {"head", "title", "script", "style", "-comment", "-doctype"}  # These hold none of a book's words.
_UNREAD_TAGS = {
    "nav": document.CONTENTS,
    "button": "navigation",
    "svg": document.PICTURE,
    "del": document.DELETED,
    **dict.fromkeys(["rt", "rp"], document.RUBY),
    **dict.fromkeys(["noscript", "audio", "video", "iframe", "canvas", "epub:case"], document.HIDDEN),
}
# By what EPUB's and ARIA's attributes say that an element is.
_UNREAD_KINDS = {
    **dict.fromkeys(["note", "footnote", "footnotes", "endnote", "endnotes", "rearnote", "rearnotes"], NOTE),
    **dict.fromkeys(["noteref", "backlink"], NOTE_MARK),
    **dict.fromkeys(["toc", "landmarks", "page-list", "pagelist"], document.CONTENTS),
    **dict.fromkeys(["pageheader", "pagefooter"], document.RUNNING_HEAD),
}
MATTER_KINDS = {
    **dict.fromkeys(["titlepage", "title-page", "halftitlepage", "cover"], document.TITLE_PAGE),
    **dict.fromkeys(["copyright-page", "colophon", "imprint"], document.COPYRIGHT),
    **dict.fromkeys(["index", "loi", "lot"], document.INDEX),
    "bibliography": "bibliography",
}
_CLASSES = re.compile(
    r"(?i)(?:^|(?<!has)(?<!with)(?<!no)[-_ ])(?:(?P<mark>(?:foot|end)?[-_]?note[-_]?(?:ref|anchor|link)\w*|fnanchor)"
    r"|(?P<note>(?:sd|mso)?(?:foot|end)[-_]?notes?\w*|fnote|fn)|(?P<page>page[-_]?(?:num\w*|no))"
    r"|(?P<line>l(?:ine)?[-_]?(?:num\w*|no)|ln)|(?P<contents>toc\d?)|(?P<head>running[-_]?head\w*))(?:$|[-_ ])"
)
_CLASS_REASONS = {
    "mark": NOTE_MARK,
    "note": NOTE,
    "page": document.PAGE_NUMBER,
    "line": "line number",
    "contents": document.CONTENTS,
    "head": document.RUNNING_HEAD,
}
_MARK = re.compile(r"[\[(]?(?:\d{1,4}|[*†‡§]{1,3}|[A-Za-z]|[ivx]{1,5})[\])]?\.?")
_WORDS = re.compile(r"[^\W\d_]{8}|(?:[^\W\d_]+ ){2}")  # More than a mark or a number has.
_MAX_NUMBER_CHARS = 24
_MAX_MARK_NODES = 6
_HIDDEN = re.compile(r"(?i)display:\s*none")
_BREAK = "\ud803"  # Stands for <br> until white space has been collapsed.
# XHTML may close any element in its opening tag, where HTML would leave it open.
_SELF_CLOSED = re.compile(r"<(?!(?:br|hr|img|col|meta|link)\b)([A-Za-z][\w:.-]*+)((?:\s[^<>]*)?)/>")


def read_html(path: Path, progress: Progress) -> Document:
    """Read a web page, with the title and author of its head."""
    page, warnings = parse_html(read_bytes(path, MAX_MARKUP_BYTES), path.name)
    author = page.css_first('meta[name="author" i], meta[name="dc.creator" i]')
    title = page.css_first("head > title")
    stated_author = author.attributes.get("content") or "" if author else ""
    return Document(PageReader().read(page), title.text() if title else "", stated_author, warnings=warnings)


def parse_html(data: bytes, name: str) -> tuple[LexborHTMLParser, tuple[str, ...]]:
    """Parse HTML or XHTML as a browser does. Return the page, and a warning if it has a damaged byte."""
    text, warnings = without_damage(decode_text(data, name, _declared_encoding(data)), name)
    text = re.sub(r"<!\[CDATA\[((?:[^\]<]|<(?!!\[CDATA)|\](?!\]>))*+)\]\]>", lambda x: html.escape(x[1]), text)
    text = _SELF_CLOSED.sub(r"<\1\2></\1>", text)
    text = re.sub(r"<(/?)\w{1,8}:(?=math\b|m(?:[inos]|row|su[bp]|frac|sqrt|text)|semantics|annotation)", r"<\1", text)
    return LexborHTMLParser(text), warnings


def _declared_encoding(data: bytes) -> str:
    """Return the encoding to read a page in if it is not Unicode. Browsers take Latin-1 for Windows-1252."""
    with suppress(LookupError):
        name = codecs.lookup(EncodingDetector.find_declared_encoding(data, is_html=True) or "ascii").name
        if re.fullmatch(r"cp\d+|iso8859-(?!1$)\d+|koi8-.|euc_..|shift_jis|gb\w+|big5|mac-\w+", name):
            return name
    return "windows-1252"


@dataclass(frozen=True)
class _Context:
    """What the elements round a piece of text say of it."""

    level: int = 0
    reason: str = ""
    matter: str = ""
    is_link: bool = False
    keeps_lines: bool = False


class PageReader:
    """Turns the pages of one book into blocks. It remembers the marks of notes, which may be on a later page."""

    def __init__(self) -> None:
        self._note_ids: set[str] = set()  # Where the marks lead.
        self._mark_ids: set[str] = set()  # Of the marks themselves, where notes lead back to.
        self._blocks: list[Block] = []
        self._anchors: list[str] = []  # Those that are waiting for a block that is read.
        self._parts: list[str] = []
        self._tail = ""  # The end of what is read of the block so far.
        self._has_own_words = False  # Outside any link.
        self._has_link = False
        self._is_note = False

    def read(self, page: LexborHTMLParser, matter: str = "", reason: str = "") -> list[Block]:
        """Return all of a page's headings and paragraphs. `matter` and `reason` hold for the whole page."""
        self._blocks = []
        self._anchors = []
        top = _Context(matter=matter, reason=reason)
        # A node that is None ends a block. Unclosed tags nest too deep for recursion.
        pending: list[tuple[LexborNode | None, _Context, _Context]] = [(page.body, top, top)]
        while pending:
            node, context, block_context = pending.pop()
            if node is None:
                self._end_block(block_context)
            elif node.tag == "-text":
                self._add_text(node.text_content or "", context, block_context)
            elif node.tag not in _CODE and (inner := self._enter(node, context, block_context)):
                if node.tag in _BLOCKS:
                    block_context = inner
                    pending.append((None, inner, inner))
                pending += [(child, inner, block_context) for child in reversed(list(node.iter(include_text=True)))]
        return self._blocks

    def _enter(self, node: LexborNode, outer: _Context, block_context: _Context) -> _Context | None:
        """Start an element. Return the context of its children, or None if they have been dealt with."""
        tag = node.tag or ""
        attributes = {key: value or "" for key, value in node.attributes.items()}
        if tag in _BLOCKS:
            self._end_block(block_context)
        ids = [attributes[key] for key in ("id", "name") if key in attributes]
        self._anchors += ids
        context = self._context_of(node, tag, attributes, outer) if attributes or tag in _UNREAD_TAGS else outer
        if tag in _HEADINGS or tag == "pre":
            context = replace(context, level=_HEADINGS.get(tag, context.level), keeps_lines=tag == "pre")
        if tag in ("a", "sup") and not outer.reason and self._takes_mark(node, tag, ids, context):
            return None
        if tag == "math":
            self._add_text(f" {_formula_text(node)} ", context, block_context)
            return None
        if tag == "br":
            self._parts.append(_BREAK)
            self._tail = "\n"
        elif tag in ("td", "th") and self._tail.strip():
            self._parts = ["".join(self._parts).rstrip(), ", "]
            self._tail = " "
        elif tag == "img":
            alt = attributes.get("alt", "")
            shown = context if is_drop_cap(alt) else replace(context, reason=document.PICTURE)
            self._add_text(alt, shown, block_context)
        return context

    def _context_of(self, node: LexborNode, tag: str, attributes: dict[str, str], outer: _Context) -> _Context:
        roles = [role[4:] for role in attributes.get("role", "").split() if role.startswith("doc-")]
        kinds = [*attributes.get("epub:type", "").split(), *roles]
        reason = _UNREAD_TAGS.get(tag) or next(filter(None, map(_UNREAD_KINDS.get, kinds)), "")
        if "hidden" in attributes or _HIDDEN.search(attributes.get("style", "")):
            reason = reason or document.HIDDEN
        if "pagebreak" in kinds and len(node.text(strip=True)) <= _MAX_NUMBER_CHARS:
            reason = document.PAGE_NUMBER
        if not reason and not outer.reason and tag not in ("body", *_HEADINGS):
            reason = _guessed_reason(node, attributes.get("class", ""))
        if tag in ("p", "li", "aside", "dd") and attributes.get("id") in self._note_ids and not _holds_heading(node):
            reason = reason or NOTE
        matter = next(filter(None, map(MATTER_KINDS.get, kinds)), outer.matter)
        is_link = outer.is_link or (tag == "a" and ":" not in attributes.get("href", ":"))
        if not reason and (matter, is_link) == (outer.matter, outer.is_link):
            return outer
        return replace(outer, reason=outer.reason or reason, matter=matter, is_link=is_link)

    def _takes_mark(self, node: LexborNode, tag: str, ids: list[str], context: _Context) -> bool:
        """Deal with a link or raised text if it is a note's mark or a power. Return whether it has been dealt with."""
        inside = [x for x, _ in zip(node.traverse(include_text=True), range(_MAX_MARK_NODES + 1), strict=False)]
        if len(inside) > _MAX_MARK_NODES:
            return False
        text = node.text()
        link = next((x for x in inside if x.tag == "a" and "#" in (x.attributes.get("href") or "")), None)
        if link is None or not _MARK.fullmatch(text.strip()):
            if tag == "sup" and not context.reason:
                self._add_text(headings.raised(text, self._tail), context, context)
            return tag == "sup" and not context.reason
        target = (link.attributes["href"] or "").partition("#")[2]
        ids = [*ids, *self._anchors[-2:], *filter(None, (link.attributes.get(key) for key in ("id", "name")))]
        if not self._tail.strip() and not context.reason:  # It opens a note only if a mark has led here.
            self._is_note = not context.level and (target in self._mark_ids or not self._note_ids.isdisjoint(ids))
            self._add_text(f"{text} ", replace(context, is_link=False), context)
            return True
        is_raised = any(x.tag == "sup" for x in inside)
        is_word = text.strip(" .").isalnum() and (self._tail[-1:].isspace() or self._tail[-1:] in ("(", "[", "-", "–"))
        if is_word and not is_raised and not context.reason:  # As in "see page 12".
            return False
        self._note_ids.add(target)
        self._mark_ids.update(ids)
        self._parts.append(omitted(text, NOTE_MARK))
        return True

    def _add_text(self, text: str, context: _Context, block_context: _Context) -> None:
        if context.reason != block_context.reason:
            self._parts.append(omitted(text, context.reason) or (" " if text.isspace() else ""))
            return
        read = text_of(text)
        self._parts.append(text.replace("\n", _BREAK) if context.keeps_lines else text)
        self._tail = (self._tail + read)[-40:] if read.strip() or not self._tail[-1:].isspace() else self._tail
        if context.is_link:
            self._has_link = self._has_link or any(map(str.isalpha, read))
        elif not self._has_own_words:
            self._has_own_words = any(map(str.isalpha, read)) and not headings.is_numeral(read.strip())

    def _end_block(self, context: _Context) -> None:
        whole = "".join(self._parts)
        is_heading = context.level and not context.keeps_lines
        for paragraph in [whole] if is_heading else re.split(f"{_BREAK}\\s*{_BREAK}", whole):
            lines = (" ".join(line.split()) for line in paragraph.split(_BREAK))
            if source := "\n".join(filter(None, lines)):
                self._add_block(source, context)
        self._parts = []
        self._tail = ""
        self._has_own_words = False
        self._has_link = False
        self._is_note = False

    def _add_block(self, source: str, context: _Context) -> None:
        block = Block(source, context.level, context.reason or NOTE * self._is_note, matter=context.matter)
        block.is_link = not self._has_own_words and self._has_link and not is_drop_cap(block.text)
        if not block.level and headings.is_labelled_page_number(block.text):
            block.reason = block.reason or document.PAGE_NUMBER
        if block.is_read and has_words(block.text):
            block.anchors = tuple(self._anchors)
            self._anchors = []
        self._blocks.append(block)


def _guessed_reason(node: LexborNode, classes: str) -> str:
    """Return why an element's class suggests leaving it out, unless what it holds says otherwise."""
    match = _CLASSES.search(classes)
    if match is None or match.lastgroup is None:
        return ""
    if match.lastgroup in ("mark", "page", "line"):
        is_likely = len(node.text(strip=True)) <= _MAX_NUMBER_CHARS and not _WORDS.search(node.text())
        is_likely = is_likely and (match.lastgroup != "line" or not any(map(str.isalpha, node.text())))
    else:
        is_likely = not _holds_heading(node)
    return _CLASS_REASONS[match.lastgroup] if is_likely else ""


def _holds_heading(node: LexborNode) -> bool:
    """Return whether an element holds a heading of the book's own, and so is more than its notes or contents."""
    titles = (" ".join(heading.text().split()) for heading in node.css(_ANY_HEADING))
    return any(not headings.is_extra_title(title) and not headings.is_contents_title(title) for title in titles)


def _formula_text(node: LexborNode, depth: int = 0) -> str:
    """Return the formula as it is shown. Its source in another notation, such as TeX, is left out."""
    tag = node.tag or ""
    if tag.startswith("annotation"):
        return omitted(node.text(separator=" "), "formula's source")
    if tag in ("-text", "mi", "mn", "mo", "mtext", "ms") or depth > _MAX_MATHML_DEPTH:
        return node.text().strip()
    children = (child for child in node.iter(include_text=True) if child.tag != "-comment")
    parts = list(filter(None, (_formula_text(child, depth + 1) for child in children)))
    form = _MATHML_FORMS.get(tag, "")
    if form and form.count("{}") == len(parts):
        return form.format(*parts).replace("^2", "²") if parts[-1] == "2" else form.format(*parts)
    return "√" * (tag == "msqrt") + " ".join(parts)
