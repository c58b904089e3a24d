"""The printed lines of a PDF's page, with their place and the size of their type."""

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

from engine.speech.books.headings import raised
from engine.speech.books.mending import is_drop_cap, with_drop_cap
from engine.speech.books.omissions import left_out_of, text_of
from engine.text.scripts import DEVANAGARI

_HYPHENS = "\x02\ufffe"  # What PDFium gives for a hyphen at the end of a line.
_DROP_CAP_SIZE = 1.45  # Of the size of the letters after it.
_RAISED_SIZE = 0.88
_MAX_SLANT = 0.2  # Radians. A stamp or a watermark is set at more of an angle.
_MIN_SPACE = 0.13  # Of the type's size.


@dataclass(eq=False)
class Line:
    """Places are in points, from the page's top left."""

    source: str  # With its notes' marks left out, as `omissions` writes that.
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
    lines: list[Line] = []
    cap = None
    for row in rows:
        is_cap = is_drop_cap("".join(glyph.text for glyph in row[:3]).strip())
        if cap and _is_beside(cap, row):
            row = [*cap, *row]
        elif cap:
            lines.append(_as_line(cap))
        cap = row if is_cap else None
        if not is_cap:
            lines.append(_as_line(row))
    lines += [_as_line(cap)] if cap else []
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
        if (
            end == last_x
        ):  # It adds one after every syllable that is drawn as a whole. Only the ink shows where that ends.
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
