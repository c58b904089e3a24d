"""A script: rows of `Name: line`, with pauses."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from engine.errors import SwaraError
from engine.storage.workspace import name_key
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
    for row in _rows(text) if is_script else [Turn(NARRATOR, text)]:
        line = row.line
        for index, part in enumerate(_PAUSE.split(row.text)):
            if index % 2 == 0:
                turns += [replace(row, text=part, line=line)] * any(map(str.isalnum, part))
                line += part.count("\n")
            elif turns:
                turns[-1] = replace(turns[-1], pause_s=(turns[-1].pause_s or 0) + _seconds(part, line))
            else:
                lead_s += _seconds(part, line)
    if not turns:
        raise SwaraError("There is nothing to speak: the text has no words. Type some English or Hindi.")
    return lead_s, turns


def speakers_of(turns: list[Turn]) -> list[str]:
    return list(dict.fromkeys(turn.speaker for turn in turns))


def _rows(text: str) -> Iterator[Turn]:
    """A row with no name goes on from the row above it. After a blank line, it is the narrator's."""
    spellings: dict[str, str] = {}
    speaker, rows, first = NARRATOR, list[str](), 1
    for number, row in enumerate(unicodedata.normalize("NFC", text).splitlines(), start=1):
        match = _ROW.match(row)
        name = " ".join(match["name"].split()) if match else ""
        is_time = bool(match and name[-1:].isdigit() and match["line"][:1].isdigit())
        is_named = any(map(str.isalpha, name)) and len(name.split()) <= _MAX_NAME_WORDS and not is_time
        if match and is_named and not re.search(r"[(,!?।]", name.partition(" (")[0]):
            yield Turn(speaker, "\n".join(rows), first)
            name = re.sub(r"\s*\(.*\)$", "", name)  # A direction, such as (softly), is not read.
            speaker, rows, first = spellings.setdefault(name_key(name), name), [match["line"]], number
        elif not row.strip() and any(map(str.strip, rows)):
            yield Turn(speaker, "\n".join(rows), first)
            speaker, rows, first = NARRATOR, [], number + 1
        else:
            rows.append(row)
    yield Turn(speaker, "\n".join(rows), first)


def _seconds(written: str, line: int) -> float:
    match = _LENGTH.fullmatch(written.strip() or "1")
    seconds = float(match[1].replace(",", ".")) / (1000 if (match[2] or "").lower() == "ms" else 1) if match else -1.0
    if not 0 <= seconds <= MAX_PAUSE_S:
        raise SwaraError(f"Line {line} has a pause of {written.strip()!r}. Write [pause 1.5], in seconds up to 60.")
    return seconds
