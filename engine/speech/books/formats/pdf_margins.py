"""Takes the page numbers, running heads and footnotes off a PDF's pages."""

import re
from collections import Counter, defaultdict

from engine.speech.books.formats.pdf_lines import Line
from engine.speech.books.headings import ends_sentence, is_chapter_heading, is_page_number
from engine.text.plain import bare_letters

HEADING_SIZE = 1.12  # Of the body's.
_NOTE_SIZE = 0.94
_NUM_EDGE_LINES = 3  # A head may be a few pieces, side by side or stacked.
_SAME_ROW_PT = 3.0
_MIN_GAP = 1.5  # Between a head and the text, in sizes of the body's type.
_NOTE_START = re.compile(r"[\[(]?(?:\d{1,3}|[*†‡§]+|[¹²³⁴-⁹]+)[\]).]?\s?\S")

Page = list[Line]


def without_margins(pages: list[Page], body_size: float, names: list[str]) -> list[Page]:
    """Drop each row at a page's top or bottom in which most pages have a number, or words that others repeat.

    `names` are the book's title and author, which are a head even on one page alone.
    """
    edges = [_edge_lines(page, body_size) for page in pages]
    num_repeats = Counter(key for lines in edges for key in {(_row_of(line), _wording(line)) for line in lines})
    known = set(map(bare_letters, filter(None, names)))
    num_heads: Counter[int] = Counter()
    for lines in edges:
        heads = (x for x in lines if is_page_number(x.text) or num_repeats[_row_of(x), _wording(x)] > 1)
        num_heads.update({_row_of(line) for line in [*heads, *(x for x in lines if _wording(x) in known)]})
    num_pages_using: Counter[int] = Counter(row for page in pages for row in set(map(_row_of, page)))
    margins = {row for row, count in num_heads.items() if 3 * count >= num_pages_using[row]}
    kept = []
    for page, lines in zip(pages, edges, strict=True):
        lowest = max((line.baseline for line in page), default=0)
        dropped = {
            line
            for line in lines
            if _row_of(line) in margins or (is_page_number(line.text) and line.baseline == lowest)
        }
        kept.append([line for line in page if line not in dropped])
    return kept


def without_footnotes(pages: list[Page], body_size: float) -> list[Page]:
    """Drop the small type at the foot of each page, from its first mark on, or all of it if a note has run over."""
    kept = []
    runs_over = False
    for page in pages:
        lowest_text = max((line.baseline for line in page if line.size >= _NOTE_SIZE * body_size), default=0)
        foot = sorted((line for line in page if line.baseline > lowest_text), key=lambda line: line.baseline)
        starts = [place for place, line in enumerate(foot) if line.opens_with_mark or _NOTE_START.match(line.text)]
        notes: list[Line] = foot if runs_over else foot[starts[0] :] if starts else []
        notes = notes or _marked_notes(page, runs_over)
        runs_over = bool(notes) and not ends_sentence(notes[-1].text)
        kept.append([line for line in page if line not in notes])
    return kept


def _marked_notes(page: Page, runs_over: bool) -> list[Line]:
    """Return notes in the body's own size: from a line that opens with a raised mark, or the gap before one's rest."""
    start = next((place for place, line in enumerate(page) if place and line.opens_with_mark), len(page))
    if runs_over:
        gaps = [x for x in range(1, start) if page[x].baseline - page[x - 1].baseline > _MIN_GAP * page[x].size]
        if gaps and page[gaps[-1]].text[0].islower():
            start = gaps[-1]
    return page[start:]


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
