"""PDF layout analysis: a page's printed lines, and which are page numbers, running heads or footnotes."""

import ctypes
import itertools
import math
import re
import statistics
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as pdfium

from engine.speech.books.document import NOTE, PAGE_NUMBER, RUNNING_HEAD, left_out_of, text_of
from engine.speech.books.headings import ends_sentence, is_chapter_heading, is_page_number, raised
from engine.speech.books.mending import is_drop_cap, with_drop_cap
from engine.text.plain import bare_letters
from engine.text.scripts import DEVANAGARI

_HYPHENS = "\x02\ufffe"  # What PDFium gives for a hyphen at the end of a line.
_DROP_CAP_SIZE = 1.45  # Of the size of the letters after it.
_RAISED_SIZE = 0.88
_MAX_SLANT = 0.2  # Radians. A stamp or a watermark is set at more of an angle.
_MIN_SPACE = 0.13  # Of the type's size.

HEADING_SIZE = 1.12  # Of the body's.
_NOTE_SIZE = 0.94
_NUM_EDGE_LINES = 3  # A head may be a few pieces, side by side or stacked.
_SAME_ROW_PT = 3.0
_MIN_GAP = 1.5  # Between a head and the text, in sizes of the body's type.
_NOTE_START = re.compile(r"[\[(]?(\d{1,3}|[*∗†‡§]+|[¹²³⁴-⁹]+)[\]).]?\s?\S")


@dataclass(eq=False)
class Line:
    """Places are in points, from the page's top left."""

    source: str  # With its notes' marks left out, as `omitted` writes that.
    text: str
    size: float
    left: float
    right: float
    baseline: float
    opening_mark: str = ""  # The raised figure or sign that it starts with, as a footnote or a verse does.
    opens_with_drop_cap: bool = False
    reason: str = ""  # Why it is left out, if it is.

    @property
    def marks(self) -> list[str]:
        """The marks of the notes that it refers to."""
        return [mark for piece in left_out_of(self.source) for mark in re.findall(r"\d+|[*†‡§]+", piece.text)]


class _Glyph(NamedTuple):
    text: str  # With a space before it, if it starts a word.
    size: float
    x: float
    baseline: float
    angle: float


def read_lines(page: Any) -> list[Line]:
    """Return a page's lines in the order that they were set. What is set at an angle to the rest comes last."""
    glyphs, slanted = _upright(_glyphs(page))
    rows: list[list[_Glyph]] = []
    for glyph in glyphs:
        if rows and _goes_on(rows[-1], glyph):
            rows[-1].append(glyph)
        else:
            rows.append([glyph])
    joined: list[list[_Glyph]] = []
    follows_cap = False
    for row in rows:
        if follows_cap and _is_beside(joined[-1], row):
            joined[-1] += row
        else:
            joined.append(row)
        follows_cap = is_drop_cap("".join(glyph.text for glyph in row[:3]).strip())
    lines = list(map(_as_line, joined))
    return [*lines, Line(slanted, slanted, 0, 0, 0, 0, reason="slanted text")] if slanted else lines


def font_of(page: Any) -> str:
    """Return the name of the font in the middle of a page's text."""
    text_page = page.get_textpage()
    name = ctypes.create_string_buffer(256)
    pdfium.FPDFText_GetFontInfo(text_page.raw, text_page.count_chars() // 2, name, len(name), ctypes.c_int())
    text_page.close()
    return name.value.decode(errors="replace")


def _glyphs(page: Any) -> list[_Glyph]:
    text_page = page.get_textpage()
    handle = text_page.raw
    top = page.get_cropbox()[3]
    x = ctypes.c_double()
    y = ctypes.c_double()
    matrix = pdfium.FS_MATRIX()
    codes = (pdfium.FPDFText_GetUnicode(handle, index) for index in range(text_page.count_chars()))
    chars = "".join(chr(code) if 0 < code < 0xD800 or 0xDFFF < code < 0x110000 else "\ufffd" for code in codes)
    false_spaces = _false_spaces(page, handle, chars)
    glyphs = []
    space = ""
    for index, char in enumerate(chars):
        if char.isspace():
            space = space if index in false_spaces else " "
            continue
        pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
        size = _size_at(handle, index, matrix)
        text = space + ("-" if char in _HYPHENS else char)
        glyphs.append(_Glyph(text, size, x.value, top - y.value, math.atan2(matrix.b, matrix.a)))
        space = ""
    text_page.close()
    return glyphs


def _size_at(handle: Any, index: int, matrix: Any) -> float:
    """Return the size of a character's type on the page, and leave its transform in `matrix`."""
    pdfium.FPDFText_GetMatrix(handle, index, matrix)
    return abs(pdfium.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)


def _false_spaces(page: Any, handle: Any, chars: str) -> set[int]:
    """Return the spaces that PDFium has put inside Devanagari words, whose signs are not drawn from left to right."""
    places = [match.start() for match in re.finditer(f"(?<=[{DEVANAGARI}]) (?=.)", chars)]
    guessed = [place for place in places if pdfium.FPDFText_IsGenerated(handle, place)]
    if not guessed:
        return set()

    def origin(place: int) -> tuple[float, float]:
        x = ctypes.c_double()
        y = ctypes.c_double()
        pdfium.FPDFText_GetCharOrigin(handle, place, x, y)
        return x.value, y.value

    has_own_spaces = 2 * len(guessed) < len(places)
    pieces = page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT])
    left, bottom, right, top = np.array([piece.get_bounds() for piece in pieces]).reshape(-1, 4).T
    false = set()
    for place in guessed:
        last_x, last_y = origin(place - 1)
        x, y = origin(place + 1)
        size = _size_at(handle, place - 1, pdfium.FS_MATRIX())
        if abs(y - last_y) > size / 2 or not last_x - size < x < last_x + 3 * size:
            continue
        end = origin(place)[0]
        if end == last_x:
            # It adds one after every syllable that is drawn as a whole. Only the ink shows where that ends.
            is_before = (left < x - _MIN_SPACE * size) & (bottom < y + size / 2) & (top > y + size / 4)
            end = right[is_before].max(initial=last_x)
        elif not has_own_spaces:
            continue
        if x - end < _MIN_SPACE * size:
            false.add(place)
    return false


def _upright(glyphs: list[_Glyph]) -> tuple[list[_Glyph], str]:
    """Return the glyphs that run the way most do, as if the page were turned to suit, and the text of the others."""
    turns = Counter(round(2 * glyph.angle / math.pi) for glyph in glyphs).most_common(1)
    angle = turns[0][0] * math.pi / 2 if turns else 0.0
    level = []
    slanted = ""
    for glyph in glyphs:
        if abs(math.remainder(glyph.angle - angle, math.tau)) > _MAX_SLANT:
            slanted += glyph.text
        elif angle:
            place = complex(glyph.x, glyph.baseline) * complex(math.cos(angle), math.sin(angle))
            level.append(glyph._replace(x=place.real, baseline=place.imag))
        else:
            level.append(glyph)
    return level, slanted.strip()


def _goes_on(row: list[_Glyph], glyph: _Glyph) -> bool:
    """Return whether a glyph is on the same line as those before it. A footnote's mark is raised a little."""
    last = row[-1]
    return abs(glyph.baseline - last.baseline) < 0.65 * max(glyph.size, last.size) and glyph.x > last.x - 2 * last.size


def _is_beside(cap: list[_Glyph], row: list[_Glyph]) -> bool:
    is_large = cap[-1].size >= _DROP_CAP_SIZE * row[0].size
    return is_large and row[0].x > cap[-1].x and row[0].baseline <= cap[-1].baseline + 1


def _as_line(row: list[_Glyph]) -> Line:
    size = statistics.median_high(glyph.size for glyph in row)
    baseline = statistics.median_high(glyph.baseline for glyph in row)

    def is_raised(glyph: _Glyph) -> bool:
        return glyph.size < _RAISED_SIZE * size and glyph.baseline < baseline - 0.15 * size

    large = itertools.takewhile(lambda glyph: glyph.size >= _DROP_CAP_SIZE * size, row[:2])
    cap = "".join(glyph.text for glyph in large).strip()
    has_cap = is_drop_cap(cap) and len(row) > 2 and row[2].size < _DROP_CAP_SIZE * size
    source = ""
    opening_mark = ""
    for is_high, run in itertools.groupby(row[len(cap) if has_cap else 0 :], is_raised):
        text = "".join(glyph.text for glyph in run)
        if is_high and not source:
            opening_mark = text.strip(" [].")
        # PDFium sees a gap before a raised figure whether there is a space or not.
        source += raised(text.strip(), text_of(source)) if is_high else text
    source = with_drop_cap(cap, source) if has_cap else " ".join(source.split())
    return Line(source, text_of(source), size, row[0].x, row[-1].x + 0.5 * size, baseline, opening_mark, has_cap)


Page = list[Line]


def kept_lines(page: Page) -> Page:
    return [line for line in page if not line.reason]


def leave_out_margins(pages: list[Page], body_size: float, names: list[str]) -> None:
    """Leave out each row at a page's top or bottom in which most pages have a number, or words that others repeat.

    `names` are the book's title and author, which are a head even on one page alone.
    """
    pages = list(map(kept_lines, pages))
    edges = [_edge_lines(page, body_size) for page in pages]
    num_repeats = Counter(key for lines in edges for key in {(_row_of(line), _wording(line)) for line in lines})
    known = set(map(bare_letters, filter(None, names)))

    def is_head(line: Line) -> bool:
        return is_page_number(line.text) or num_repeats[_row_of(line), _wording(line)] > 1 or _wording(line) in known

    num_heads = Counter(row for lines in edges for row in {_row_of(line) for line in lines if is_head(line)})
    num_pages_using = Counter(row for page in pages for row in set(map(_row_of, page)))
    margins = {row for row, count in num_heads.items() if 3 * count >= max(num_pages_using[row], len(pages) / 3)}
    for page, lines in zip(pages, edges, strict=True):
        lowest_row = max(map(_row_of, page), default=0)
        lowest = [line for line in page if _row_of(line) >= lowest_row - 3]
        for line in lines:
            is_number = is_page_number(line.text)
            is_in_margin = _row_of(line) in margins and (is_head(line) or not _is_full_line(line, page))
            if is_in_margin or (is_number and [line] == lowest):
                line.reason = PAGE_NUMBER if is_number else RUNNING_HEAD


def _is_full_line(line: Line, page: Page) -> bool:
    """Return whether a line reads and is set like the text, which a head that only this page has would not be."""
    words = line.text.split()
    is_sentence = 2 * sum(word.islower() for word in words) > len(words) > 3 and not re.search(r"^\d|\d$", line.text)
    return is_sentence and line.size >= statistics.median(x.size for x in page)


def leave_out_footnotes(pages: list[Page], body_size: float) -> None:
    """Leave out the notes at the foot of each column: from the first mark on, or all of it if a note has run over."""
    runs_over = False
    for page in map(kept_lines, pages):
        marks = {mark for line in page for mark in line.marks}
        for column in _columns(page, body_size):
            notes = _small_notes(column, body_size, marks, runs_over) or _marked_notes(column, marks, runs_over)
            runs_over = bool(notes) and not ends_sentence(notes[-1].text)
            for line in notes:
                line.reason = NOTE


def _columns(page: Page, body_size: float) -> list[Page]:
    """Divide a page where its text goes back up and to the right. Each column is in order from the top."""
    columns: list[Page] = [page[:1]]
    for last, line in itertools.pairwise(page):
        if line.baseline < last.baseline and line.left > min(x.left for x in columns[-1]) + 8 * body_size:
            columns.append([])
        columns[-1].append(line)
    return [sorted(column, key=lambda line: line.baseline) for column in columns]


def _small_notes(column: Page, body_size: float, marks: set[str], runs_over: bool) -> list[Line]:
    lowest_text = max((line.baseline for line in column if line.size >= _NOTE_SIZE * body_size), default=None)
    if lowest_text is None:  # A page of small type is an appendix or an index.
        return []
    foot = [line for line in column if line.baseline > lowest_text]
    starts = [place for place, line in enumerate(foot) if line.opening_mark or _opens_note(line.text, marks)]
    return foot if runs_over else foot[starts[0] :] if starts else []


def _opens_note(text: str, marks: set[str]) -> bool:
    """Return whether a line starts with a sign, or with a figure that the page has as a mark."""
    start = _NOTE_START.match(text)
    return start is not None and (start[1] in marks or not start[1].isdecimal())


def _marked_notes(column: Page, marks: set[str], runs_over: bool) -> list[Line]:
    """Return notes in the body's own size: from a mark that the page refers to, or from the gap before one's rest."""
    gaps = [x for x in range(1, len(column)) if column[x].baseline - column[x - 1].baseline > _MIN_GAP * column[x].size]
    start = next((place for place in gaps if column[place].opening_mark in marks), len(column))
    earlier = [place for place in gaps if place < start]
    if runs_over and earlier and column[earlier[-1]].text[:1].islower():
        start = earlier[-1]
    return column[start:]


def _edge_lines(page: Page, body_size: float) -> list[Line]:
    """Return the lines at the very top and bottom that are set apart or smaller, and are no headings."""
    ordered = [list(row) for _, row in itertools.groupby(sorted(page, key=_row_of), _row_of)]
    edges: list[Line] = []
    for inwards in (ordered, ordered[::-1]):
        passed: list[Line] = []
        for row, following in zip(inwards[:_NUM_EDGE_LINES], [*inwards[1:], None], strict=False):
            passed += row
            is_apart = following is None or abs(following[0].baseline - row[0].baseline) > _MIN_GAP * body_size
            if is_apart or all(is_page_number(x.text) or x.size < _NOTE_SIZE * body_size for x in passed):
                edges += passed
                break
    return [line for line in edges if line.size < HEADING_SIZE * body_size or is_page_number(line.text)]


def _row_of(line: Line) -> int:
    return round(line.baseline / _SAME_ROW_PT)


def _wording(line: Line) -> str:
    """Return a line without a page number in it. "Chapter 3" keeps its own."""
    letters = bare_letters(line.text)
    return letters if is_chapter_heading(line.text) else re.sub(r"\d+", "", letters).strip()
