"""Reads Markdown and plain text. Paragraphs keep their marks, which direct the speech."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt

from engine.runtime.progress import Progress
from engine.speech.books import headings
from engine.speech.books.document import MAX_BOOK_CHARS, Block, Document, past_limit
from engine.speech.books.mending import LINE_BREAK
from engine.storage.text_files import read_text
from engine.text.segment.debris import debris_in
from engine.text.segment.tracked_text import TrackedText

_FRONT_MATTER = re.compile(r"\A\s{0,20}---\n(?P<fields>(?:[^\n]*\n){1,200}?)(?:---|\.\.\.)\n")
_FOOTNOTE = re.compile(r"(?m)^ {0,3}\[\^[^\]\s]{1,40}\]:.*(?:\n(?!\[\^|#)(?:.+|(?=\n(?: {4}|\t))))*")
_INNER_LINK = re.compile(r"(?m)^[ \t]{0,12}(?:[-*+]|\d{1,3}[.)])? ?\[[^\]\n]{1,200}\]\(#[^)\n]{0,200}\)[ \t]*$")
_PICTURE = re.compile(r"!\[[^\]\n]{0,200}\]\([^)\n]{0,500}\)")
_GUTENBERG_START = re.compile(r"(?m)^\*{3} ?START OF (?:THE|THIS) PROJECT GUTENBERG.*$")
_GUTENBERG_END = re.compile(r"(?m)^\*{3} ?END OF (?:THE|THIS) PROJECT GUTENBERG")
_GUTENBERG_NOTE = re.compile(r"\[(?:Footnote|Illustration|Sidenote)\b[^\[\]]{0,5000}\]")
_NOTE = re.compile(r"\[\d{1,3}\] ")
_MIN_WRAP_CHARS = 40


def read_markdown(path: Path, progress: Progress) -> Document:
    """Read Markdown, with the title and author of its front matter."""
    text = _read(path)
    front = _FRONT_MATTER.match(text)
    fields = front["fields"] if front else ""
    for unread in (_FOOTNOTE, _INNER_LINK, _PICTURE):
        text = unread.sub("", text)
    text = TrackedText.of(text).edited(debris_in(text)).text
    lines = text.split("\n")
    blocks: list[Block] = []
    done = 0
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    for token, content in itertools.pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            blocks += _paragraphs("\n".join(lines[done : token.map[0]]))
            heading = re.sub(r"\{#[^}]*\}$|[*_`]", "", content.content).strip()
            blocks.append(Block(heading, int(token.tag[1])))
            done = token.map[1]
    blocks += _paragraphs("\n".join(lines[done:]))
    return Document(blocks, _field("title", fields), _field("author", fields))


def read_plain_text(path: Path, progress: Progress) -> Document:
    """Read plain text. Of a Project Gutenberg file, only the book itself is read."""
    text = _read(path)
    header = ""
    if start := _GUTENBERG_START.search(text):
        header = text[: start.start()]
        text = _GUTENBERG_END.split(text[start.end() :])[0]
    paragraphs = _paragraphs(_GUTENBERG_NOTE.sub("", text).replace("\f", "\n\n"))
    blocks = [block for block in paragraphs if not _NOTE.match(block.text)]
    return Document(_without_page_numbers(blocks), _field("title", header), _field("author", header))


def _read(path: Path) -> str:
    text = read_text(path, 4 * MAX_BOOK_CHARS)
    if len(text) > MAX_BOOK_CHARS:
        raise past_limit(path.name, f"{len(text):,} characters", f"{MAX_BOOK_CHARS:,}")
    return text


def _field(name: str, header: str) -> str:
    found = re.search(rf"(?im)^{name}: *(.+)$", header)
    return found[1].strip(" \"'[]") if found else ""


def _paragraphs(text: str) -> Iterator[Block]:
    """Yield each run of lines. A heading such as "Chapter 3" is a run of its own, even with no blank line round it."""
    lines: list[str] = []
    for line in [*map(str.strip, text.split("\n")), ""]:
        is_heading = headings.is_chapter_heading(line) or headings.is_contents_title(line)
        is_heading = is_heading and (not lines or headings.ends_sentence(lines[-1]))
        if lines and (is_heading or not line):
            yield Block("\n".join(lines))
            lines = []
        if is_heading:
            yield Block(line)
        elif line:
            lines.append(line)


def _without_page_numbers(blocks: list[Block]) -> list[Block]:
    """Drop page numbers, and join a sentence that one divided. Bare numbers between sentences may be chapters'."""
    places = [place for place, block in enumerate(blocks) if place and headings.is_page_number(block.text)]
    has_chapters = any(headings.is_chapter_heading(block.text) for block in blocks)
    divide_sentences = any(_is_unfinished(blocks[place - 1].text) for place in places)
    pages = {place for place in places if has_chapters or divide_sentences or not blocks[place].text.isalnum()}
    kept: list[Block] = []
    for place, block in enumerate(blocks):
        if place in pages:
            continue
        if place - 1 in pages and _is_unfinished(kept[-1].text):
            block = Block(kept.pop().text + LINE_BREAK + block.text)
        kept.append(block)
    return kept


def _is_unfinished(text: str) -> bool:
    return len(text) > _MIN_WRAP_CHARS and not headings.ends_sentence(text) and not headings.is_chapter_heading(text)
