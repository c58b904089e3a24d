"""Reads DOCX. Its notes, headers and footers lie outside the body, so they are never met."""

import re
from pathlib import Path
from typing import Any

import docx
from docx.opc.exceptions import OpcError
from docx.oxml.ns import qn
from lxml.etree import XMLSyntaxError

from engine.runtime.progress import Progress
from engine.speech.books.document import Block, Document, damaged
from engine.speech.books.formats.archive import open_archive
from engine.speech.books.headings import may_precede_note_mark

_UNREAD_STYLES = re.compile(r"toc .*|table of figures|(?:foot|end)note text|header|footer")
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_OUTSIDE_TEXT = "ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent"
_CONTENTS = "ancestor::w:sdt[w:sdtPr//w:docPartGallery[@w:val='Table of Contents']]"
_MAX_OUTLINE_LEVEL = 8  # From 0. Body text has 9.
_DEFAULT_PROPERTIES = ("word document", "python-docx", "microsoft office user", "windows user", "user", "admin")
_PARAGRAPHS_PER_REPORT = 200


def read_docx(path: Path, progress: Progress) -> Document:
    with open_archive(path), path.open("rb") as file:
        try:
            document = docx.Document(file)
        except (OpcError, XMLSyntaxError, AttributeError) as error:
            raise damaged(path.name) from error
    styles = {style.style_id: style for style in document.styles}
    title = _stated(document.core_properties.title)
    paragraphs = document.element.xpath(f"./w:body//w:p[not({_OUTSIDE_TEXT} or {_CONTENTS})]")
    blocks: list[Block] = []
    for number, paragraph in enumerate(paragraphs):
        if number % _PARAGRAPHS_PER_REPORT == 0:
            progress(0.9 * number / len(paragraphs), f"Reading {path.name}")
        style = styles.get(paragraph.style)
        style_name = (style.name or "").lower() if style else ""
        text = _text_of(paragraph)
        if not text or _UNREAD_STYLES.fullmatch(style_name):
            continue
        if style_name == "title" and len(blocks) < 3:
            title = text
        else:
            blocks.append(Block(text, _level_of(paragraph, style)))
    return Document(blocks, title, _stated(document.core_properties.author), _cover(document, paragraphs))


def _stated(value: str | None) -> str:
    """Return a property of the document, unless it is what a program fills in by itself."""
    return "" if not value or value.lower() in _DEFAULT_PROPERTIES else value


def _text_of(paragraph: Any) -> str:
    """Return a paragraph's words as they stand with its tracked changes accepted."""
    text = ""
    for run in paragraph.xpath(f".//w:r[not({_OUTSIDE_TEXT})]"):
        parts = (child.text or "" if child.tag == qn("w:t") else _CHARACTERS.get(child.tag, "") for child in run)
        own = "".join(parts)
        if run.rPr is None or not _is_unread(run.rPr, own, text):
            text += own
    lines = (re.sub(r"[^\S\t]+", " ", line).strip() for line in text.splitlines())
    return "\n".join(filter(None, lines))


def _is_unread(properties: Any, text: str, before: str) -> bool:
    """Return whether a run is hidden, or is the mark of a note that was typed by hand."""
    if properties.vanish is not None and properties.vanish.val:
        return True
    is_mark = bool(properties.superscript) and re.fullmatch(r"[\d*†‡,]+", text.strip()) is not None
    return is_mark and may_precede_note_mark(before)


def _level_of(paragraph: Any, style: Any) -> int:
    """Return the level of a heading, by its outline level or its style's. A paragraph has 0."""
    levels = paragraph.xpath("./w:pPr/w:outlineLvl/@w:val")
    for _ in range(5):  # Through the styles that its own is based on.
        if levels or style is None:
            break
        if named := re.fullmatch(r"heading (\d)", (style.name or "").lower()):
            return int(named[1])
        levels = style.element.xpath("./w:pPr/w:outlineLvl/@w:val")
        style = getattr(style, "base_style", None)
    return int(levels[0]) + 1 if levels and levels[0].isdecimal() and int(levels[0]) <= _MAX_OUTLINE_LEVEL else 0


def _cover(document: Any, paragraphs: list[Any]) -> bytes | None:
    """Return a picture that stands among the first paragraphs, before any prose."""
    for paragraph in paragraphs[:5]:
        for relation in paragraph.xpath(".//a:blip/@r:embed"):
            if part := document.part.related_parts.get(relation):
                return part.blob
        if len(paragraph.text) > 100:
            break
    return None
