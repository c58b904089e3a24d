"""A script: rows of `Name: line`, with directions for the actors that are not read."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from engine.errors import SwaraError
from engine.storage.workspace import name_key
from engine.text.languages.registry import all_cues, names_with_rules
from engine.text.left_out import has_words
from engine.text.marks import read_marks
from engine.text.prepare import check_length
from engine.text.segment.layout import find_unspoken_markup
from engine.text.tracked_text import Edit, TrackedText

NARRATOR = ""  # Who reads the rows that have no name.
_MAX_NAME_WORDS = 4
_STYLE = r"(?:\*{1,2}|_{1,2})?"
_IN_BRACKETS = r"(?:\([^()\n]{1,80}\)|\[[^\[\]\n]{1,80}\]|\{[^{}\n]{1,80}\})"
_ROW = re.compile(
    rf"(?:[-*•] )?(?:[\[(]?\d\d?(?::\d\d){{1,2}}(?:[.,]\d{{1,3}})?[\])]? (?:- )?)?{_STYLE}"  # A transcript's time.
    rf"(?P<name>[^:：\[\](){{}}<>*#\n]{{1,64}}?){_STYLE}"
    rf"(?:(?:, | [-–—] )(?:\w+(?:ly|ing)|aside|offstage)|(?: ?{_STYLE}{_IN_BRACKETS}{_STYLE}){{1,3}})?"
    rf"{_STYLE} ?[:：](?!//)(?:\*\*|__|[*_](?= ))?(?P<line>.*)"
)
# One that opens a line or follows a sentence. A pause, a link and a marked span look much the same.
_DIRECTION = re.compile(
    rf"(?:^|(?<=[.?!।…] ))\s*{_STYLE}(?!.\s?(?i:pause)\b(?![ ]for)){_IN_BRACKETS}(?![(\[]){_STYLE}(?=\s|$)"
)
_MAX_DIRECTION_WORDS = 4  # Inside a line. More in brackets is an aside, and is read.


@dataclass(frozen=True)
class Turn:
    speaker: str
    text: str
    line: int = 1


def read_turns(text: str, is_script: bool) -> list[Turn]:
    """Return the turns of a script. Prose is one turn, the narrator's."""
    check_length(text)
    read_marks(text)  # A wrong mark is refused here, where its line is known.
    turns: list[Turn] = []
    wordless: list[str] = []  # Rows with only a pause, which go with the next words or else with the last.
    for turn in _turns(text) if is_script else [Turn(NARRATOR, text)]:
        if has_words(read_marks(turn.text).content.text):
            turns.append(replace(turn, text="\n".join([*wordless, turn.text])))
            wordless = []
        elif turn.text.strip():
            wordless.append(turn.text)
    if not turns:
        raise SwaraError(f"There is nothing to speak: the text has no words. Type some {names_with_rules()}.")
    turns[-1] = replace(turns[-1], text="\n".join([turns[-1].text, *wordless]))
    return turns


def speakers_of(turns: list[Turn]) -> list[str]:
    return list(dict.fromkeys(turn.speaker for turn in turns))


def _turns(text: str) -> Iterator[Turn]:
    """Yield a script's turns. A row with no name goes on from the one above, or after a gap is the narrator's."""
    spellings: dict[str, str] = {}
    speaker = NARRATOR
    rows: list[str] = []
    first = 1
    for number, row in enumerate(_rows(text), start=1):
        if named := split_name(row):
            yield Turn(speaker, "\n".join(rows), first)
            name, words = named
            speaker = spellings.setdefault(name_key(name), name)
            rows = [_without_directions(words)]
            first = number
        elif row:
            rows.append(row if speaker == NARRATOR else _without_directions(row))
        elif any(rows):
            yield Turn(speaker, "\n".join(rows), first)
            speaker = NARRATOR
            rows = []
            first = number + 1
    yield Turn(speaker, "\n".join(rows), first)


def _rows(text: str) -> list[str]:
    """Return the rows with single spaces. A comment or front matter leaves empty ones, so it names no speaker."""
    blanks = []
    for start, end, _ in find_unspoken_markup(text):
        if "\n" in text[start:end] or text.startswith("<!--", start):
            blanks.append(Edit(start, end, "\n" * text.count("\n", start, end)))
    rows = unicodedata.normalize("NFC", TrackedText.of(text).edited(blanks).text).splitlines()
    return [" ".join(row.split()) for row in rows]


def split_name(row: str) -> tuple[str, str] | None:
    """Return the name and the words of a `Name: line` row, or None for another. A heading is the narrator's."""
    match = _ROW.match(row)
    if match is None:
        return None
    name = match["name"].strip()
    if re.fullmatch(rf"(?i:{all_cues().headings})(?: \S+)?", name):
        return NARRATOR, row
    is_time = name[-1:].isdigit() and match["line"][:1].isdigit()
    if is_time or not any(map(str.isalpha, name)) or _is_prose(name):
        return None
    return name, match["line"].strip()


def _is_prose(before_colon: str) -> bool:
    """Return whether the words before a colon are a clause, and so nobody's name."""
    words = before_colon.lower().split()
    if len(words) > _MAX_NAME_WORDS or re.search(r"[,;!?।“”\"]", before_colon):
        return True
    is_title_case = all(word[0].isupper() for word in before_colon.split())  # As "Will Said" is.
    return len(words) > 1 and not is_title_case and any(re.fullmatch(all_cues().clause_words, word) for word in words)


def _without_directions(line: str) -> str:
    """Remove what a line has in brackets for its actor."""

    def remove(match: re.Match[str]) -> str:
        return "" if match.start() == 0 or len(match.group().split()) <= _MAX_DIRECTION_WORDS else match.group()

    return _DIRECTION.sub(remove, line).strip()
