"""A script: rows of `Name: line`, with pauses."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from engine.errors import SwaraError
from engine.storage.workspace import name_key
from engine.text.languages.registry import names_with_rules
from engine.text.prepare import MAX_TEXT_CHARS

NARRATOR = ""  # Who reads the rows that have no name.
MAX_PAUSE_S = 60.0
_MAX_NAME_WORDS = 4
_ROW = re.compile(r"\s*(?:[-*]\s+)?(\*\*|__)?(?P<name>[^:：\[\]*#\n]{1,64}?)(?:\1)?\s*[:：](?!//)(?:\1)?(?P<line>.*)")
_PAUSE = re.compile(r"[\[(]\s*pause\b[:=]?([^\[\]()]{0,20})[\])]", re.IGNORECASE)
_LENGTH = re.compile(r"(\d+(?:[.,]\d+)?|\.\d+)\s*(ms|s|secs?|seconds?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Turn:
    speaker: str
    text: str
    line: int = 1
    pause_s: float | None = None  # After it. None leaves that to the punctuation.


def read_turns(text: str, is_script: bool) -> tuple[float, list[Turn]]:
    """Return the pause before the first word, and the turns. Prose is the narrator's, and may have pauses too."""
    if len(text) > MAX_TEXT_CHARS:
        raise SwaraError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}. Split it up.")
    turns: list[Turn] = []
    lead_s = 0.0
    rows = _rows(text) if is_script else [Turn(NARRATOR, text)]
    for row in rows:
        line = row.line
        for index, part in enumerate(_PAUSE.split(row.text)):
            if index % 2 == 0:  # Words and the lengths of pauses take turns.
                if any(map(str.isalnum, part)):
                    turns.append(replace(row, text=part, line=line))
                line += part.count("\n")
            elif turns:
                turns[-1] = replace(turns[-1], pause_s=(turns[-1].pause_s or 0) + _seconds(part, line))
            else:
                lead_s += _seconds(part, line)
    if not turns:
        raise SwaraError(f"There is nothing to speak: the text has no words. Type some {names_with_rules()}.")
    return lead_s, turns


def speakers_of(turns: list[Turn]) -> list[str]:
    return list(dict.fromkeys(turn.speaker for turn in turns))


def _rows(text: str) -> Iterator[Turn]:
    """Yield a script's turns. A row with no name goes on from the one above, or after a gap is the narrator's."""
    spellings: dict[str, str] = {}
    speaker = NARRATOR
    rows = list[str]()
    first = 1
    for number, row in enumerate(unicodedata.normalize("NFC", text).splitlines(), start=1):
        named = _split_name(row)
        if named:
            yield Turn(speaker, "\n".join(rows), first)
            name, words = named
            speaker = spellings.setdefault(name_key(name), name)
            rows = [words]
            first = number
        elif not row.strip() and any(map(str.strip, rows)):
            yield Turn(speaker, "\n".join(rows), first)
            speaker = NARRATOR
            rows = []
            first = number + 1
        else:
            rows.append(row)
    yield Turn(speaker, "\n".join(rows), first)


def _split_name(row: str) -> tuple[str, str] | None:
    """Return the name and the words of a `Name: line` row, or None for any other row."""
    match = _ROW.match(row)
    if match is None:
        return None
    name = " ".join(match["name"].split())
    is_time = name[-1:].isdigit() and match["line"][:1].isdigit()
    is_prose = len(name.split()) > _MAX_NAME_WORDS or re.search(r"[(,!?।]", name.partition(" (")[0])
    if is_time or is_prose or not any(map(str.isalpha, name)):
        return None
    name = re.sub(r"\s*\(.*\)$", "", name)  # A direction, such as (softly), is not read.
    return name, match["line"]


def _seconds(written: str, line: int) -> float:
    """Return the length of a pause. One with no number lasts a second."""
    match = _LENGTH.fullmatch(written.strip() or "1")
    if match:
        seconds = float(match[1].replace(",", "."))
        if (match[2] or "").lower() == "ms":
            seconds /= 1000
        if seconds <= MAX_PAUSE_S:
            return seconds
    raise SwaraError(f"Line {line} has a pause of {written.strip()!r}. Write [pause 1.5], in seconds up to 60.")
