"""Finds the page numbers, running heads and footnotes on a PDF's pages."""

import itertools
import re
import statistics
from collections import Counter, defaultdict

from engine.speech.books.formats.pdf_lines import Line
from engine.speech.books.headings import ends_sentence, is_chapter_heading, is_page_number
from engine.speech.books.omissions import NOTE, PAGE_NUMBER, RUNNING_HEAD
from engine.text.plain import bare_letters

HEADING_SIZE = 1.12  # Of the body's.
_NOTE_SIZE = 0.94
_NUM_EDGE_LINES = 3  # A head may be a few pieces, side by side or stacked.
_SAME_ROW_PT = 3.0
_MIN_GAP = 1.5  # Between a head and the text, in sizes of the body's type.
_NOTE_START = re.compile(r"[\[(]?(\d{1,3}|[*∗†‡§]+|[¹²³⁴-⁹]+)[\]).]?\s?\S")

Page = list[Line]


def read_lines_of(page: Page) -> Page:
    return [line for line in page if not line.reason]


def leave_out_margins(pages: list[Page], body_size: float, names: list[str]) -> None:
    """Leave out each row at a page's top or bottom in which most pages have a number, or words that others repeat.

    `names` are the book's title and author, which are a head even on one page alone.
    """
    pages = list(map(read_lines_of, pages))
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
    for page in map(read_lines_of, pages):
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
    rows: defaultdict[int, list[Line]] = defaultdict(list)
    for line in page:
        rows[_row_of(line)].append(line)
    ordered = [rows[row] for row in sorted(rows)]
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
