"""Reads a PDF that has a text layer, and finds its paragraphs and headings by how they are set."""

import io
import itertools
import re
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pypdfium2

from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.speech.books import headings
from engine.speech.books.document import MAX_BOOK_CHARS, MAX_PAGES, Block, Document, damaged, past_limit
from engine.speech.books.formats import pdf_lines
from engine.speech.books.formats.pdf_lines import HEADING_SIZE, Line, Page, kept_lines
from engine.speech.books.mending import LINE_BREAK
from engine.speech.file_kinds import locked
from engine.text.plain import bare_letters
from engine.text.quoting import counted
from engine.text.scripts import DEVANAGARI

_MIN_PAGE_CHARS = 20  # A scanned page may have a stamp or a number as text.
_COVER_HEIGHT = 1400  # Pixels.
_LOCKED_CODES = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_MADE_UP = re.compile(r"(?i)\(?(?:untitled|anonymous|unspecified|unknown)\)?|microsoft word - .*|.*\.\w{3,4}")
_PRE_UNICODE_FONTS = re.compile(r"(?i)kruti|devlys|chanakya|shusha|shree-?dev|dv-?tt|aps-?dv")
_NO_LETTER = re.compile("[\x01-\x08\x0e-\x1b\ue000-\uf8ff\ufffd]")
# A vowel sign follows a consonant. A consonant that has lost its shape's letter leaves the sign alone.
_MISPLACED_SIGN = re.compile("(?<![\u0915-\u0939\u093c\u0958-\u095f\u200c\u200d])[\u093e-\u094d]")
_MAX_BROKEN_SHARE = 0.02  # Of the Hindi words.
_MAX_UNMAPPED_SHARE = 0.3  # Of all words. Formulas have some.
_in_use = threading.Lock()  # PDFium is not safe in two threads.


@dataclass(frozen=True)
class _BodyStyle:
    """How the body text is typeset, in points."""

    size: float
    leading: float  # From one baseline to the next.
    width: float


def read_pdf(path: Path, progress: Progress) -> Document:
    with _in_use, path.open("rb") as file:
        try:
            with pypdfium2.PdfDocument(file) as pdf:
                return _read(pdf, path.name, progress)
        except pypdfium2.PdfiumError as error:
            raise locked(path.name) if error.err_code in _LOCKED_CODES else damaged(path.name, "PDF") from error


def _read(pdf: Any, name: str, progress: Progress) -> Document:
    if len(pdf) > MAX_PAGES:
        raise past_limit(name, f"{len(pdf):,} pages", f"{MAX_PAGES:,}")
    pages: list[Page] = []
    pictures: list[int] = []  # The pages that have a picture and no text.
    num_chars = 0
    for number in range(len(pdf)):
        progress(0.9 * number / len(pdf), f"Reading page {number + 1:,} of {len(pdf):,}")
        page = pdf[number]
        pages.append([line for line in pdf_lines.read_lines(page) if line.source])
        if number == len(pdf) // 2 and _PRE_UNICODE_FONTS.search(font := pdf_lines.font_of(page)):
            raise _unreadable(name, f"its font, {font}, stores Hindi as Latin letters")
        own_chars = sum(len(line.text) for line in pages[-1])
        if own_chars < _MIN_PAGE_CHARS and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
            pictures.append(number)
        page.close()
        num_chars += own_chars
        if num_chars > MAX_BOOK_CHARS:
            raise past_limit(name, f"over {MAX_BOOK_CHARS:,} characters", f"{MAX_BOOK_CHARS:,}")
    if not num_chars or len(pictures) == len(pages):
        raise SwaraError(f"{name} is scanned: its pages are pictures, with no text layer. Run it through OCR first.")

    _check_letters(" ".join(line.text for line in itertools.chain(*pages)), name)

    title = _stated(pdf, "Title")
    author = _stated(pdf, "Author")
    size = _body_size(pages)
    pdf_lines.leave_out_margins(pages, size, [title, author])
    pdf_lines.leave_out_footnotes(pages, size)
    blocks = _blocks(pages, _body_style(pages, size), _outline(pdf))
    scanned = [number for number in pictures if number > 0]
    warning = f"{counted(len(scanned), 'page')} of {name}, such as page {min(scanned or [0]) + 1}, had only a picture."
    return Document(blocks, title, author, _cover(pdf) if 0 in pictures else None, (warning,) if scanned else ())


def _check_letters(text: str, name: str) -> None:
    """Refuse a text layer that holds the shapes of its letters, and not the letters."""
    words = text.split()
    num_devanagari = len(re.findall(f"(?<![{DEVANAGARI}])[{DEVANAGARI}]", text))
    if len(_MISPLACED_SIGN.findall(text)) > _MAX_BROKEN_SHARE * num_devanagari > 0:
        raise _unreadable(name, "it stores its Hindi in the order that it is drawn, or with letters missing")
    if sum(_NO_LETTER.search(word) is not None for word in words) > _MAX_UNMAPPED_SHARE * len(words):
        raise _unreadable(name, "its fonts do not say which letters they draw")


def _unreadable(name: str, cause: str) -> SwaraError:
    return SwaraError(
        f"The words of {name} cannot be read, because {cause}. Use its DOCX or EPUB, or run it through OCR."
    )


def _stated(pdf: Any, key: str) -> str:
    """Return a property of the document, unless it is what a program fills in by itself."""
    value = pdf.get_metadata_value(key).strip()
    return "" if _MADE_UP.fullmatch(value) else value


def _cover(pdf: Any) -> bytes:
    picture = io.BytesIO()
    pdf[0].render(_COVER_HEIGHT / max(pdf[0].get_size())).to_pil().save(picture, "PNG")
    return picture.getvalue()


def _outline(pdf: Any) -> dict[tuple[int, str], int]:
    """Return the level of each bookmark, by its page and its words."""
    levels = {}
    for bookmark in pdf.get_toc():
        if target := bookmark.get_dest():
            levels[target.get_index(), bare_letters(bookmark.get_title())] = bookmark.level + 1
    return levels


def _body_size(pages: list[Page]) -> float:
    num_chars: Counter[float] = Counter()
    for line in itertools.chain(*pages):
        num_chars[round(line.size, 1)] += len(line.text)
    return num_chars.most_common(1)[0][0] or 1.0


def _body_style(pages: list[Page], size: float) -> _BodyStyle:
    bodies = [[line for line in kept_lines(page) if abs(line.size - size) < 0.3] for page in pages]
    steps = [b.baseline - a.baseline for body in bodies for a, b in itertools.pairwise(body) if b.baseline > a.baseline]
    widths = sorted(line.right - line.left for line in itertools.chain(*bodies)) or [0.0]
    leading = min(sorted(steps)[len(steps) // 4], 2.6 * size) if steps else 1.2 * size
    return _BodyStyle(size, leading, widths[len(widths) * 9 // 10])


def _blocks(pages: list[Page], style: _BodyStyle, outline: dict[tuple[int, str], int]) -> list[Block]:
    """Join the lines into blocks. A heading's level goes by its size, or else by its bookmark."""
    sizes = {round(line.size) for line in itertools.chain(*pages) if line.size >= HEADING_SIZE * style.size}
    levels = {size: level for level, size in enumerate(sorted(sizes, reverse=True), start=1)}
    groups: list[tuple[int, list[Line]]] = []
    left_out: dict[int, list[Block]] = {}  # By the number of groups before them.
    for number, whole_page in enumerate(pages):
        page = [line for line in kept_lines(whole_page) if line.text]
        for place, line in enumerate(page):
            is_large = line.size >= HEADING_SIZE * style.size
            level = levels[round(line.size)] if is_large else 0
            if not is_large and (number, bare_letters(line.text)) in outline:
                level = len(levels) + outline[number, bare_letters(line.text)]
            if groups and groups[-1][0] == level and _goes_on(groups[-1][1], page, place, style, level > 0):
                groups[-1][1].append(line)
            else:
                groups.append((level, [line]))
        unread = (line for line in whole_page if line.reason or not line.text)
        for reason, lines in itertools.groupby(unread, lambda line: line.reason):
            left_out.setdefault(len(groups), []).append(Block(_joined(lines), reason=reason))
    blocks = left_out.get(0, [])
    for num_groups, (level, own) in enumerate(groups, start=1):
        # Large type that runs on is a quotation or an introduction.
        is_heading = sum(len(line.text) for line in own) <= 2 * headings.MAX_HEADING_CHARS
        blocks += [Block(_joined(own), level if is_heading else 0), *left_out.get(num_groups, ())]
    return blocks


def _joined(lines: Iterable[Line]) -> str:
    return LINE_BREAK.join(line.source for line in lines)


def _goes_on(block: list[Line], page: Page, place: int, style: _BodyStyle, is_heading: bool) -> bool:
    """Return whether the line at `place` belongs to the block before it."""
    last = block[-1]
    line = page[place]
    step = line.baseline - last.baseline
    if is_heading:
        is_number = len(block) == 1 and len(last.text.split()) <= 2 and headings.is_chapter_heading(last.text)
        return place > 0 and 0 < step < 1.6 * line.size and not is_number and not headings.is_chapter_heading(line.text)
    # The next line's first word would have fitted on this one.
    first_word = (len(line.text.partition(" ")[0]) + 1) * (line.right - line.left) / len(line.text)
    is_short = last.right - min(x.left for x in block[-3:]) + first_word + 3 * style.size < style.width
    if line.opens_with_drop_cap or headings.has_leader(last.text) or headings.has_leader(line.text):
        return False
    is_finished = headings.ends_sentence(last.text)
    if place > 0 and step > 1.3 * style.leading * max(1.0, line.size / style.size):
        return not is_finished and not is_short and line.text[0].islower()
    if not is_finished:
        return not is_short or line.text[0].islower() or last.text[-1] in ",-"
    if block[0].opens_with_drop_cap and len(block) < 4 and not is_short:
        return True
    column = [x.left for x in page if abs(x.left - line.left) < 5 * style.size and not x.opens_with_drop_cap]
    is_indented = line.left > min(column) + 0.6 * style.size
    return not is_short and not is_indented
