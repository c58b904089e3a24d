"""Leaves out a book's boilerplate, in any format: Gutenberg's licence, notes in brackets, the table of contents."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from engine.speech.books import document, headings
from engine.speech.books.document import NOTE, NOTE_MARK, Block, leave_out, omit_matches, omitted, rewrite_read
from engine.text.left_out import as_words, count_words
from engine.text.marks import with_tags_as_words
from engine.text.plain import bare_letters
from engine.text.segment.layout import find_unspoken_markup

_GUTENBERG_HEADER = "Gutenberg's header"
_GUTENBERG_LICENCE = "Gutenberg's licence"
_NAVIGATION = "navigation"

_GUTENBERG_START = re.compile(
    r"(?i)\*{3} ?START\sOF\s(?:THE|THIS)\sPROJECT\sGUTENBERG(?:[^*]{0,300}\*{3}|.*)"
    r"|\*END[* ]THE SMALL PRINT(?:.{0,80}\*END\*|.*)"
)
_GUTENBERG_END = re.compile(
    r"(?im)\*{3} ?END\sOF\s(?:THE|THIS)\sPROJECT\sGUTENBERG|^End of (?:th(?:e|is) )?Project Gutenberg(?:'s|’s| E)"
)
_INSIDE = r"(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,8000}+"
# What transcribers put in square brackets. One may run over several paragraphs.
_IN_BRACKETS = {
    NOTE: re.compile(rf"\[(?:Footnote|Sidenote|Transcriber['’]?s [Nn]ote)\b{_INSIDE}\]"),
    document.PICTURE: re.compile(
        rf"\[(?:Illustration\b{_INSIDE}|(?i:image (?:not |un)available\.?|image|picture|decoration))\]"
    ),
    document.PAGE_NUMBER: re.compile(r"\[(?:[Pp]g\.?|[Pp]age) ?(?:\d{1,4}|[ivxlc]{1,7})\]"),
}
_OPENS_NOTE = re.compile(r"\[(\d{1,4}|[A-Za-z])\] ")
_NAVIGATION_LINK = re.compile(
    r"(?i)\W*(?:(?:(?:go |back |return |skip )(?:to )?)?(?:the )?(?:top|(?:table of )?contents|toc|text|home)"
    r"|back|next|prev(?:ious)?|up)\W*"
)
_ENDS_IN_PAGE = re.compile(r"[\s,.](?:\d{1,4}|[ivxl]{1,6})\.?$")
_MIN_RUN = 3  # Of links or of lines with page numbers, to be a table of contents without its title.
_MAX_ENTRY_CHARS = 300
_MAX_OTHER_ENTRIES = 4  # In a row, in a table of contents: such lines as "Page" and "Part One".


def without_gutenberg(blocks: Sequence[Block]) -> tuple[list[Block], str]:
    """Leave out what stands before Project Gutenberg's START line and after its END line. Return that header too."""
    blocks = list(blocks)
    header = ""
    if start := _find(blocks, _GUTENBERG_START):
        place, match = start
        header = "\n".join(block.source for block in blocks[: place + 1])
        blocks[place : place + 1] = _split(blocks[place], match.end())
        leave_out(blocks[: place + 1], _GUTENBERG_HEADER)
    if end := _find(blocks, _GUTENBERG_END, start[0] + 1 if start else 0):
        place, match = end
        blocks[place : place + 1] = _split(blocks[place], match.start())
        leave_out(blocks[place + 1 :], _GUTENBERG_LICENCE)
    return blocks, header


def stated_in(header: str, field: str) -> str:
    """Return the value on a header's line such as "Title: Emma", or "" if it has none."""
    found = re.search(rf"(?im)^{field}: *([^\n\ud800]+)", header)
    return found[1].strip(" \"'[]") if found else ""


def _find(blocks: list[Block], pattern: re.Pattern[str], first: int = 0) -> tuple[int, re.Match[str]] | None:
    for place, block in enumerate(blocks[first:], first):
        if re.search(r"Gutenberg|GUTENBERG|\*END", block.text) and (match := pattern.search(block.source)):
            return place, match
    return None


def _split(block: Block, offset: int) -> list[Block]:
    parts = (block.source[:offset], block.source[offset:])
    return [dataclasses.replace(block, source=part.strip()) for part in parts]


def without_bracketed(source: str) -> str:
    """Leave out the notes, pictures and page numbers that a transcriber has put in square brackets."""
    for reason, pattern in _IN_BRACKETS.items() if "[" in source else ():
        source = omit_matches(source, pattern, reason)
    return source


def without_unspoken_markup(blocks: Sequence[Block], has_html: bool) -> Iterator[Block]:
    """Leave out all that speaking would drop, so that it is listed, and each note whose mark has been met."""
    marks: set[str] = set()

    def omit_markup(text: str) -> str:
        for start, end, _ in reversed(find_unspoken_markup(text)):
            piece = text[start:end]
            marks.update(re.findall(r"\[(\w{1,4})\]", piece))
            is_markup = piece[0] in "<{"
            reason = document.COMMENT if is_markup else NOTE_MARK
            new = as_words(piece) if is_markup and not has_html else omitted(piece, reason)
            text = text[:start] + new + text[end:]
        return with_tags_as_words(text, lambda tag: omitted(tag, "stage direction"), has_html)

    for block in blocks:
        if block.is_read and re.search(r"[\[<{⁰¹²³⁴-⁹]", block.text):
            opening = _OPENS_NOTE.match(block.text)
            if opening and opening[1] in marks:
                marks.remove(opening[1])
                block.reason = NOTE
            else:
                block = dataclasses.replace(block, source=rewrite_read(without_bracketed(block.source), omit_markup))
        yield block


def leave_out_contents(blocks: Sequence[Block]) -> None:
    """Leave out tables of contents, with a title or without, and links that lead back to them."""
    read = [block for block in blocks if block.is_read]
    last_places = {_entry_key(block.text): place for place, block in enumerate(read) if len(block.text) < 200}
    for place, block in enumerate(read):
        if block.is_link and _NAVIGATION_LINK.fullmatch(block.text):
            block.reason = _NAVIGATION
        elif not block.reason and headings.is_contents_title(block.text or block.label):
            leave_out(read[place : _end_of_contents(read, place, last_places)], document.CONTENTS)
    for is_listing, group in itertools.groupby((block for block in blocks if block.is_read), _is_listing):
        run = list(group)
        if is_listing and sum(block.text.count("\n") + 1 for block in run) >= _MIN_RUN and _has_rising_pages(run):
            leave_out(run, document.CONTENTS)


def _is_listing(block: Block) -> bool:
    if block.level or block.matter:
        return False
    lines = block.text.splitlines()
    return all(len(line) <= _MAX_ENTRY_CHARS and (block.is_link or headings.has_leader(line)) for line in lines)


def _has_rising_pages(run: list[Block]) -> bool:
    """Tell page numbers, which only rise, from the figures of a table."""
    pages = [int(page) for block in run if not block.is_link for page in re.findall(r"(?m)\d{1,4}$", block.text)]
    return pages == sorted(pages)


def _end_of_contents(read: list[Block], title_place: int, last_places: dict[str, int]) -> int:
    """Return the place after the last line that is surely an entry. With none, only the title is left out."""
    end = title_place + 1
    seen: set[str] = set()
    for place in range(end, len(read)):
        block = read[place]
        lines = block.text.splitlines()
        key = _entry_key(block.text)
        is_named_later = any(last_places.get(_entry_key(line), 0) > place for line in lines)
        opens_text = place + 1 < len(read) and is_prose(read[place + 1]) and not is_named_later
        if (
            block.label
            or place - end > _MAX_OTHER_ENTRIES
            or (block.level and not block.is_link and not is_named_later)
        ):
            break
        if opens_text and (key in seen or headings.is_chapter_or_part_heading(lines[0])) and not block.is_link:
            break
        has_page = any(_ENDS_IN_PAGE.search(line[-8:]) for line in lines) and not is_prose(block)
        if _is_listing(block) or block.is_link or has_page or (is_named_later and key not in seen):
            end = place + 1
            seen.add(key)
        elif is_prose(block) or key in seen:
            break
    return end


def is_prose(block: Block) -> bool:
    """Return whether a block is a sentence or more, and so no title, name or entry."""
    text = block.text
    if block.level or count_words(text[:200]) < 5:
        return False
    words = text[:400].split()
    is_title_case = 2 * sum(word[0].isupper() for word in words) >= len(words)
    return not is_title_case and (headings.ends_sentence(text) or (len(text) > _MAX_ENTRY_CHARS and "\n" not in text))


def _entry_key(text: str) -> str:
    """Return what a heading and its entry share: the first two words of "Chapter 3", or else all the words."""
    first_line = text.partition("\n")[0][:200]
    words = bare_letters(first_line).split()
    return " ".join(words[:2] if headings.is_numbered_heading(first_line) else words)
