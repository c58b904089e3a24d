"""Reads DOCX: its body, and the notes, comments, headers and footers that lie outside that."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docx
from docx.opc.exceptions import OpcError
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml.etree import XMLSyntaxError

from engine.runtime.progress import Progress
from engine.speech.books import document
from engine.speech.books.document import Block, Document, damaged, omitted, text_of
from engine.speech.books.formats.archive import open_archive
from engine.speech.books.headings import raised

_UNREAD_STYLES = {
    r"toc .*|table of figures": document.CONTENTS,
    r"(?:foot|end)note text": document.NOTE,
    r"header|footer": document.RUNNING_HEAD,
}
_UNREAD_ELEMENTS = {qn("w:del"): document.DELETED, qn("w:moveFrom"): document.DELETED, qn("w:rt"): document.RUBY}
# The parts outside the body, by the end of their relationship's type.
_NOTE_PARTS = {"footnotes": document.NOTE, "endnotes": document.NOTE, "comments": document.COMMENT}
_REFERENCES = {qn(f"w:{part[:-1]}Reference"): part for part in _NOTE_PARTS}
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_TEXTS = (qn("w:t"), qn("w:delText"), qn("m:t"))
# A drawing is stored twice: as it is, and for older programs.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_NO_TEXT = (qn("w:pPr"), qn("w:rPr"), qn("w:txbxContent"), _FALLBACK)
_IN_CONTENTS = "ancestor::w:sdt[w:sdtPr//w:docPartGallery[@w:val='Table of Contents']]"
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_MAX_OUTLINE_LEVEL = 8  # From 0. Body text has 9.
_DEFAULT_PROPERTIES = ("word document", "python-docx", "microsoft office user", "windows user", "user", "admin")
_PARAGRAPHS_PER_REPORT = 200


def read_docx(path: Path, progress: Progress) -> Document:
    with open_archive(path) as archive, path.open("rb") as file:
        try:
            word_file = docx.Document(_as_transitional(archive) if _is_strict(archive) else file)
            notes, margins = _outside_body(word_file)
        except (OpcError, XMLSyntaxError, AttributeError) as error:
            raise damaged(path.name) from error
    styles = {style.style_id: style for style in word_file.styles}
    title = _stated(word_file.core_properties.title)
    paragraphs = list(_paragraphs(word_file.element))
    in_contents = set(word_file.element.xpath(f".//w:p[{_IN_CONTENTS}]"))
    blocks: list[Block] = []
    for number, paragraph in enumerate(paragraphs):
        if number % _PARAGRAPHS_PER_REPORT == 0:
            progress(0.9 * number / len(paragraphs), f"Reading {path.name}")
        style = styles.get(paragraph.style)
        style_name = (style.name or "").lower() if style else ""
        reason = next((reason for name, reason in _UNREAD_STYLES.items() if re.fullmatch(name, style_name)), "")
        block = Block(_source_of(paragraph), _level_of(paragraph, style), reason)
        if paragraph in in_contents:
            block.reason = document.CONTENTS
        elif style_name == "title" and len(blocks) < 3 and block.text:
            title = block.text
            block.reason = document.TITLE_PAGE
        blocks += [block] if block.source else []
        for reference in paragraph.iter(*_REFERENCES):
            blocks += notes.pop((_REFERENCES[reference.tag], reference.get(qn("w:id"))), [])
    blocks += [*(block for note in notes.values() for block in note), *margins]
    return Document(blocks, title, _stated(word_file.core_properties.author), _cover(word_file, paragraphs))


def _is_strict(archive: zipfile.ZipFile) -> bool:
    return _STRICT_NAMESPACE.search(archive.read("_rels/.rels")) is not None


def _as_transitional(archive: zipfile.ZipFile) -> io.BytesIO:
    """Return a Strict document in the namespaces of an ordinary one, which are all that python-docx knows."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as written:
        for name in dict.fromkeys(archive.namelist()):
            data = archive.read(name)
            if name.endswith((".xml", ".rels")):
                data = _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", data)
            written.writestr(name, data)
    return copy


def _outside_body(word_file: Any) -> tuple[dict[tuple[str, str], list[Block]], list[Block]]:
    """Return the notes and comments by their part and id, and the headers and footers."""
    notes = {}
    margins = []
    for relation in word_file.part.rels.values():
        kind = relation.reltype.rpartition("/")[2]
        if kind in _NOTE_PARTS:
            for note in parse_xml(relation.target_part.blob):
                notes[kind, note.get(qn("w:id"))] = _left_out(note, _NOTE_PARTS[kind])
        elif kind in ("header", "footer"):
            margins += _left_out(parse_xml(relation.target_part.blob), document.RUNNING_HEAD)
    return notes, margins


def _left_out(element: Any, reason: str) -> list[Block]:
    return [Block(source, reason=reason) for source in map(_source_of, _paragraphs(element)) if source]


def _paragraphs(element: Any) -> Iterator[Any]:
    """Yield the paragraphs in an element. Those of a text box follow the one that it is anchored in."""
    repeated = {paragraph for fallback in element.iter(_FALLBACK) for paragraph in fallback.iter(qn("w:p"))}
    return (paragraph for paragraph in element.iter(qn("w:p")) if paragraph not in repeated)


def _stated(value: str | None) -> str:
    """Return a property of the document, unless it is what a program fills in by itself."""
    return "" if not value or value.lower() in _DEFAULT_PROPERTIES else value


def _source_of(paragraph: Any) -> str:
    """Return a paragraph's words as they stand with its tracked changes accepted."""
    lines = (re.sub(r"[^\S\t]+", " ", line).strip() for line in _text_in(paragraph).splitlines())
    return "\n".join(filter(None, lines))


def _text_in(element: Any) -> str:
    text = ""
    superscript = ""  # Word may divide one into several runs.
    for child in element:
        if child.tag in _NO_TEXT:
            continue
        own = child.text or "" if child.tag in _TEXTS else _CHARACTERS.get(child.tag) or _text_in(child)
        properties = child.rPr if child.tag == qn("w:r") else None
        if properties is not None and properties.vanish is not None and properties.vanish.val:
            own = omitted(own, document.HIDDEN)
        elif child.tag in _UNREAD_ELEMENTS:
            own = omitted(own, _UNREAD_ELEMENTS[child.tag])
        elif child.tag == qn("m:sup") and own:
            own = f"^{own} "
        elif child.tag == qn("m:den"):
            own = f" / {own} "
        elif properties is not None and properties.superscript:
            superscript += own
            continue
        if own:
            text += _raised_after(text, superscript) + own
            superscript = ""
    return text + _raised_after(text, superscript)


def _raised_after(source: str, superscript: str) -> str:
    return raised(superscript, text_of(source)) if superscript else ""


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


def _cover(word_file: Any, paragraphs: list[Any]) -> bytes | None:
    """Return a picture that stands among the first paragraphs, before any prose."""
    for paragraph in paragraphs[:5]:
        for relation in paragraph.xpath(".//a:blip/@r:embed"):
            if part := word_file.part.related_parts.get(relation):
                return part.blob
        if len(paragraph.text) > 100:
            break
    return None
