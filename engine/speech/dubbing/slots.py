"""Turns cues into slots: who says what, from when to when. A sentence that runs over several cues is one slot."""

import dataclasses
import html
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from engine.errors import SwaraError
from engine.speech.chapters.scripts import NARRATOR, Turn, speakers_of, split_name
from engine.speech.dubbing.cues import SubtitleCue, read_cues
from engine.storage.workspace import name_key

_MAX_GAP_S = 1.0  # Between the cues of one sentence.
_MAX_JOINED_S = 15.0  # Past this, speech would drift from its cues.
_MIN_PUNCTUATED = 0.2  # Of the cues. With fewer, as in automatic captions, only a comma joins two.
_VOICE = re.compile(r"<v(?:\.[^\s>]{1,80})?\s+([^<>]{1,80})>")
_MARKUP = re.compile(r"<rt>[^<]*</rt>|</?[A-Za-z][^<>]{0,200}>|<[\d:.]{5,13}>|\{\\[^{}]{0,200}\}")
_BRACKETED_NAME = re.compile(r"\[(?P<name>[^\[\]]{1,40})\]: *(?P<line>\S.*)")
# Captions describe sounds in brackets. In round ones, only a whole row or the start of one is taken for that.
_SOUND = re.compile(r"\[[^\[\]]{0,200}\](?!\()|^\([^()]{0,200}\)|\([^a-z\d()]{6,60}\)|[♪♫]")
_NEW_SPEAKER = re.compile(r"(?:[-–—](?![\d-])|>>+)\s*")
_ENDS_SENTENCE = re.compile(r"""(?:[?!।॥]|(?<!\.)(?<!\b(?:Mr|Ms|Dr|St))(?<!\bMrs)\.)["'”’)]*$""")
_ELLIPSIS = r"(?:\.{3}|…)"


@dataclass(frozen=True)
class Slot:
    start_s: float
    end_s: float
    turns: tuple[Turn, ...]


def read_slots(text: str, name: str) -> list[Slot]:
    """Return the slots of an SRT or WebVTT file. Sounds that captions describe are left out."""
    spellings: dict[str, str] = {}
    slots = []
    previous_rows: list[str] = []
    previous_end_s = -1.0
    for cue in read_cues(text, name):
        rows = _rows(cue.text)
        # Automatic captions roll: each cue repeats the last row of the one before.
        is_rolling = cue.start_s <= previous_end_s and rows[:1] == previous_rows[-1:]
        is_rolling = is_rolling and (len(rows) > 1 or cue.end_s - cue.start_s < 0.1)
        previous_rows = rows or previous_rows
        previous_end_s = cue.end_s
        if turns := tuple(_turns(rows[1:] if is_rolling else rows, cue, spellings)):
            slots.append(Slot(cue.start_s, cue.end_s, turns))
    if not slots:
        raise SwaraError(f"There is nothing to speak: the cues of {name} have no words.")
    return _with_sentences_joined(slots)


def speakers_in(slots: list[Slot]) -> list[str]:
    """Return who speaks in the slots."""
    return speakers_of([turn for slot in slots for turn in slot.turns])


def _rows(text: str) -> list[str]:
    """Return a cue's rows without markup. A voice tag becomes a name in brackets, with a colon."""
    named = _VOICE.sub(lambda tag: f"\n[{re.sub(r'[][]', '', tag[1])}]: ", text.replace("\\N", "\n"))
    plain = html.unescape(_MARKUP.sub("", re.sub(r"(?i)<br ?/?>", "\n", named)))
    plain = re.sub(r"\[[^\[\]]*\]|\([^()]*\)|\]: \s*", lambda match: match.group().replace("\n", " "), plain)
    return [row for row in (" ".join(row.split()) for row in plain.splitlines()) if row]


def _turns(rows: list[str], cue: SubtitleCue, spellings: dict[str, str]) -> Iterator[Turn]:
    spoken: list[tuple[str, str]] = []
    speaker = NARRATOR
    for row in rows:
        if dash := _NEW_SPEAKER.match(row):
            row = row[dash.end() :]
            speaker = NARRATOR
        opens_sentence = not spoken or dash or _ENDS_SENTENCE.search(spoken[-1][1])
        if named := _bracketed_name(row) or (split_name(row) if opens_sentence else None):
            name, row = named
            speaker = spellings.setdefault(name_key(name), name) if name else speaker
        row = " ".join(_SOUND.sub("", row).split())
        if any(map(str.isalnum, row)):
            spoken.append((speaker, row))
    for speaker, own in itertools.groupby(spoken, lambda pair: pair[0]):
        yield Turn(speaker, " ".join(row for _, row in own), cue.line)


def _bracketed_name(row: str) -> tuple[str, str] | None:
    match = _BRACKETED_NAME.fullmatch(row)
    return (match["name"].strip(), match["line"]) if match else None


def _with_sentences_joined(slots: list[Slot]) -> list[Slot]:
    num_punctuated = sum(_ENDS_SENTENCE.search(slot.turns[-1].text) is not None for slot in slots)
    is_punctuated = num_punctuated >= _MIN_PUNCTUATED * len(slots)
    joined = [slots[0]]
    for slot in slots[1:]:
        if (is_punctuated or joined[-1].turns[-1].text.endswith(",")) and _goes_on(joined[-1], slot):
            joined[-1] = _joined(joined[-1], slot)
        else:
            joined.append(slot)
    return joined


def _goes_on(slot: Slot, following: Slot) -> bool:
    last = slot.turns[-1]
    first = following.turns[0]
    is_near = following.start_s - slot.end_s <= _MAX_GAP_S and following.end_s - slot.start_s <= _MAX_JOINED_S
    if not is_near or first.speaker not in (last.speaker, NARRATOR) or _ENDS_SENTENCE.search(last.text):
        return False
    if re.search(rf"(?:{_ELLIPSIS}|--|—)$", last.text):  # It may trail off, or be cut off.
        return first.text[0].islower() or re.match(_ELLIPSIS, first.text) is not None
    return True


def _joined(slot: Slot, following: Slot) -> Slot:
    last = slot.turns[-1]
    text = re.sub(rf"{_ELLIPSIS}$", "", last.text) + " " + re.sub(rf"^{_ELLIPSIS}\s*", "", following.turns[0].text)
    turns = (*slot.turns[:-1], dataclasses.replace(last, text=text), *following.turns[1:])
    return Slot(slot.start_s, max(slot.end_s, following.end_s), turns)
