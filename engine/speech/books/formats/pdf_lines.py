"""The printed lines of a PDF's page, with their place and the size of their type."""

import ctypes
import math
import re
import statistics
from dataclasses import dataclass
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from engine.speech.books.mending import is_drop_cap, with_drop_cap

_HYPHENS = "\x02\ufffe"  # What PDFium gives for a hyphen at the end of a line.
_DROP_CAP_SIZE = 1.45  # Of the size of the letters after it.
_RAISED_SIZE = 0.88
_NOTE_MARK = re.compile(r"[\d*†‡§,\[\]]+")


@dataclass(frozen=True)
class Line:
    """Places are in points, from the page's top left."""

    text: str
    size: float
    left: float
    right: float
    baseline: float
    opens_with_mark: bool = False  # As a footnote does.
    opens_with_drop_cap: bool = False


class _Glyph(NamedTuple):
    text: str  # With a space before it, if it starts a word.
    size: float
    x: float
    baseline: float


def read_lines(page: Any) -> list[Line]:
    """Return a page's lines in the order that they were set, without the marks of footnotes."""
    rows: list[list[_Glyph]] = []
    for glyph in _glyphs(page):
        if rows and _goes_on(rows[-1], glyph):
            rows[-1].append(glyph)
        else:
            rows.append([glyph])
    lines: list[Line] = []
    cap = None
    for row in rows:
        is_cap = is_drop_cap("".join(glyph.text for glyph in row).strip())
        if cap and _is_beside(cap, row):
            row = [*cap, *row]
        elif cap:
            lines.append(_as_line(cap))
        cap = row if is_cap else None
        if not is_cap:
            lines.append(_as_line(row))
    return [*lines, _as_line(cap)] if cap else lines


def _glyphs(page: Any) -> list[_Glyph]:
    text_page = page.get_textpage()
    handle = text_page.raw
    top = page.get_cropbox()[3]
    x = ctypes.c_double()
    y = ctypes.c_double()
    matrix = pdfium.FS_MATRIX()
    glyphs = []
    space = ""
    for index in range(text_page.count_chars()):
        char = chr(pdfium.FPDFText_GetUnicode(handle, index) or 0xFFFD)
        if char.isspace():
            space = " "
            continue
        pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
        pdfium.FPDFText_GetMatrix(handle, index, matrix)
        size = abs(pdfium.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
        is_level = abs(matrix.b) <= 0.2 * abs(matrix.a)  # A stamp or a watermark is set at an angle.
        if is_level:
            glyphs.append(_Glyph(space + ("-" if char in _HYPHENS else char), size, x.value, top - y.value))
            space = ""
    text_page.close()
    return glyphs


def _goes_on(row: list[_Glyph], glyph: _Glyph) -> bool:
    """Return whether a glyph is on the same line as those before it. A footnote's mark is raised a little."""
    last = row[-1]
    return abs(glyph.baseline - last.baseline) < 0.65 * max(glyph.size, last.size) and glyph.x > last.x - 2 * last.size


def _is_beside(cap: list[_Glyph], row: list[_Glyph]) -> bool:
    is_large = cap[-1].size >= _DROP_CAP_SIZE * row[0].size
    return is_large and row[0].x > cap[-1].x and row[0].baseline <= cap[-1].baseline + 1


def _as_line(row: list[_Glyph]) -> Line:
    size = statistics.median_low(glyph.size for glyph in row)
    baseline = statistics.median_low(glyph.baseline for glyph in row)

    def is_mark(glyph: _Glyph) -> bool:
        is_raised = glyph.size < _RAISED_SIZE * size and glyph.baseline < baseline - 0.15 * size
        return is_raised and _NOTE_MARK.fullmatch(glyph.text.strip()) is not None

    cap = "".join(glyph.text for glyph in row[:2] if glyph.size >= _DROP_CAP_SIZE * size).strip()
    has_cap = is_drop_cap(cap) and len(row) > 2 and row[2].size < _DROP_CAP_SIZE * size
    text = ""
    for glyph in row[len(cap) if has_cap else 0 :]:
        is_power = glyph.text.isdigit() and re.search(r"(?:^|\s)(?:\d+|[a-z]{1,2})$", text[-6:]) is not None
        if not is_mark(glyph):
            text += glyph.text
        elif is_power and glyph.text in "23" and not re.search(r"\d{4}$|\b[a-z][^m]$", text[-4:]):
            text += "²³"[glyph.text == "3"]
    text = with_drop_cap(cap, text) if has_cap else text.strip()
    return Line(text, size, row[0].x, row[-1].x + 0.5 * size, baseline, is_mark(row[0]), has_cap)
