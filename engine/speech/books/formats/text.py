"""Reads Markdown and plain text. Paragraphs keep their marks, which direct the speech."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt

from engine.runtime.progress import Progress
from engine.speech.books import document, headings
from engine.speech.books.boilerplate import stated_in, without_bracketed
from engine.speech.books.document import MAX_BOOK_CHARS, Block, Document, omit_matches, past_limit, rewrite_read
from engine.speech.books.mending import LINE_BREAK
from engine.storage.text_files import read_prose

_FRONT_MATTER = re.compile(r"\A\s{0,20}---\n(?=[\w-]{1,40} ?:)(?:[^\n]*\n){1,200}?(?:---|\.\.\.)(?=\n)")
_UNREAD_MARKDOWN = (
    (_FRONT_MATTER, "front matter"),
    (re.compile(r"<!--(?:(?!<!--)[\s\S])*?-->"), document.COMMENT),
    (re.compile(r"(?m)^ {0,3}\[\^[^\]\s]{1,40}\]:.*(?:\n(?!\[\^|#)(?:.+|(?=\n(?: {4}|\t))))*"), document.NOTE),
    (re.compile(r"!\[[^\]\n]{0,200}\]\([^)\n]{0,500}\)"), document.PICTURE),
)
_INNER_LINK = re.compile(r"(?:[-*+]|\d{1,3}[.)])? ?\[[^\]\n]{1,200}\]\(#[^)\n]{0,200}\)")
_MIN_WRAP_CHARS = 40
_MIN_PAGES = 3  # Of bare numbers that count up, to be those of pages.


def read_markdown(path: Path, progress: Progress) -> Document:
    """Read Markdown, with the title and author of its front matter."""
    text, warnings = _read(path)
    front = _FRONT_MATTER.match(text)
    for pattern, reason in _UNREAD_MARKDOWN:
        text = omit_matches(text, pattern, reason)
    lines = text.split("\n")
    blocks: list[Block] = []
    done = 0
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    for token, content in itertools.pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            blocks += _paragraphs("\n".join(lines[done : token.map[0]]))
            heading = rewrite_read(content.content, lambda text: re.sub(r"\{#[^}]*\}$|[*_`]", "", text))
            blocks.append(Block(heading.strip(), int(token.tag[1])))
            done = token.map[1]
    blocks += _paragraphs("\n".join(lines[done:]))
    for block in blocks:
        block.is_link = all(map(_INNER_LINK.fullmatch, block.text.split("\n")))
    fields = front.group() if front else ""
    return Document(blocks, stated_in(fields, "title"), stated_in(fields, "author"), None, warnings, has_html=True)


def read_plain_text(path: Path, progress: Progress) -> Document:
    text, warnings = _read(path)
    paragraphs = list(_paragraphs(without_bracketed(text).replace("\f", "\n\n")))
    return Document(_without_page_numbers(paragraphs), warnings=warnings, has_html=True)


def _read(path: Path) -> tuple[str, tuple[str, ...]]:
    text, warnings = read_prose(path, 4 * MAX_BOOK_CHARS)
    if len(text) > MAX_BOOK_CHARS:
        raise past_limit(path.name, f"{len(text):,} characters", f"{MAX_BOOK_CHARS:,}")
    return text, warnings


def _paragraphs(text: str) -> Iterator[Block]:
    """Yield each run of lines. A heading such as "Chapter 3" is a run of its own, even with no blank line round it."""
    lines: list[str] = []
    for line in [*map(str.strip, text.split("\n")), ""]:
        may_be_heading = not lines or headings.ends_sentence(lines[-1])
        is_heading = may_be_heading and (headings.is_chapter_heading(line) or headings.is_contents_title(line))
        if lines and (is_heading or not line):
            yield Block("\n".join(lines))
            lines = []
        if is_heading:
            yield Block(line)
        elif line:
            lines.append(line)


def _without_page_numbers(blocks: list[Block]) -> list[Block]:
    """Leave out page numbers, and join a sentence that one divided."""
    places = [place for place, block in enumerate(blocks) if headings.is_page_number(block.text)]
    dividing = {place for place in places if 0 < place < len(blocks) - 1 and _is_unfinished(blocks[place - 1].text)}
    # A bare number may be a chapter's, a verse's or the text's own. Those of pages count up, and fall anywhere.
    bare = [place for place in places if blocks[place].text.isdecimal()]
    num_in_turn = sum(int(blocks[b].text) == int(blocks[a].text) + 1 for a, b in itertools.pairwise(bare))
    in_sentences = {place for place in dividing if blocks[place + 1].text[:1].islower()}
    are_pages = num_in_turn + 1 >= max(_MIN_PAGES, 0.8 * len(bare)) and not in_sentences.isdisjoint(bare)
    pages = {place for place in places if headings.is_labelled_page_number(blocks[place].text)}
    pages |= in_sentences.union(bare if are_pages else ())
    dividing &= pages
    kept: list[Block] = []
    for place, block in enumerate(blocks):
        if place in pages:
            block.reason = document.PAGE_NUMBER
        if place - 1 in dividing and not block.reason and not kept[-2].reason:
            kept[-2] = Block(kept[-2].source + LINE_BREAK + block.source)
            kept[-2:] = [kept[-1], kept[-2]]
        else:
            kept.append(block)
    return kept


def _is_unfinished(text: str) -> bool:
    return len(text) > _MIN_WRAP_CHARS and not headings.ends_sentence(text) and not headings.is_chapter_heading(text)
