"""Turns cues into slots: who says what, from when to when. A sentence that runs over several cues is one slot."""

import dataclasses
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from engine.errors import SwaraError
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.dubbing.captions import CaptionReader, rows_of
from engine.speech.dubbing.cues import SubtitleCue, read_cues
from engine.text.left_out import LeftOut, as_words, check_put_back

_MAX_GAP_S = 1.0  # Between the cues of one sentence.
_MAX_JOINED_S = 15.0  # Past this, speech would drift from its cues.
_MIN_PUNCTUATED = 0.2  # Of the cues. With fewer, as in automatic captions, only a comma joins two.
_MAX_ROLL_GAP_S = 0.1
_SENTENCE_END = r"""(?:[?!।॥]|(?<!\.)(?<!\b(?:Mr|Ms|Dr|St))(?<!\bMrs)(?<!\b[A-Z])\.)["'”’)]*"""
_ENDS_SENTENCE = re.compile(rf"{_SENTENCE_END}$")
_NEXT_SENTENCE = re.compile(rf"{_SENTENCE_END}( )(?![a-z])")
_ELLIPSIS = r"(?:\.{3}|…)"


@dataclass(frozen=True)
class Turn:
    """What one speaker says in a slot. The text is empty where all of a cue is left out."""

    speaker: str
    text: str
    line: int
    left_out: tuple[LeftOut, ...] = ()


@dataclass(frozen=True)
class Slot:
    start_s: float
    end_s: float
    turns: tuple[Turn, ...]

    @property
    def is_silent(self) -> bool:
        return not self.turns[0].text


def read_slots(text: str, name: str, put_back: Collection[str] = ()) -> list[Slot]:
    """Return the slots of an SRT or WebVTT file. Each word of the file is in a turn, or among what that leaves out.

    `put_back` has the reasons or the texts of what is to be spoken after all, or "all".
    """
    cues = read_cues(text, name)
    if put_back:
        check_put_back(put_back, left_out_of(_slots(cues, ())))
    return _slots(cues, put_back)


def speakers_in(slots: list[Slot]) -> list[str]:
    """Return who speaks in the slots."""
    return list(dict.fromkeys(turn.speaker for slot in slots for turn in slot.turns if turn.text))


def left_out_of(slots: list[Slot]) -> list[LeftOut]:
    return [piece for slot in slots for turn in slot.turns for piece in turn.left_out]


def check_has_speech(slots: list[Slot], name: str) -> None:
    if all(slot.is_silent for slot in slots):
        raise SwaraError(
            f"There is nothing to speak: the cues of {name} have no words, or only ones that are left out."
        )


def _slots(cues: list[SubtitleCue], put_back: Collection[str]) -> list[Slot]:
    all_rows = [rows_of(cue.text) for cue in cues]
    nums_repeated = _nums_repeated(cues, all_rows)
    reader = CaptionReader((row for rows, n in zip(all_rows, nums_repeated, strict=True) for row in rows[n:]), put_back)
    slots: list[Slot] = []
    speaker = NARRATOR
    for cue, rows, num_repeated in zip(cues, all_rows, nums_repeated, strict=True):
        repeated = (LeftOut(re.sub("\0.*\0", "", row), "repeated row") for row in rows[:num_repeated])
        aside = [*cue.left_out, *repeated]
        restored = [as_words(piece.text) for piece in aside if piece.is_among(put_back)]
        waiting = [piece for piece in aside if not piece.is_among(put_back)]
        turns: list[Turn] = []
        for speech in reader.read([*restored, *rows[num_repeated:]]):
            speaker = speaker if speech.speaker is None else speech.speaker
            waiting += speech.left_out
            if speech.text:
                turns.append(Turn(speaker, speech.text, cue.line, tuple(waiting)))
                waiting = []
        if waiting:
            last = turns.pop() if turns else Turn(speaker, "", cue.line)
            turns.append(dataclasses.replace(last, left_out=(*last.left_out, *waiting)))
        if turns:
            slots.append(Slot(cue.start_s, cue.end_s, tuple(turns)))
        if num_repeated == len(rows) > 0:
            _hold(slots)
    is_rolling = 3 * sum(map(bool, nums_repeated)) > len(cues)
    return _with_sentences_joined(list(_cut_at_sentences(slots)) if is_rolling else slots)


def _nums_repeated(cues: list[SubtitleCue], all_rows: list[list[str]]) -> list[int]:
    """Return how many of each cue's first rows are only still on the screen, as they are where captions roll."""
    nums = [0] * len(cues)
    filled = [place for place, rows in enumerate(all_rows) if rows]
    rolls = set()
    for last, place in itertools.pairwise(filled):
        shown, rows = all_rows[last], all_rows[place]
        if cues[place].start_s <= cues[place - 1].end_s + _MAX_ROLL_GAP_S:
            nums[place] = max(n for n in range(min(len(shown), len(rows), 4) + 1) if n == 0 or shown[-n:] == rows[:n])
            if 0 < nums[place] < len(rows) or (nums[place] and cues[place].end_s - cues[place].start_s < 0.1):
                rolls.add(place)
    # In ordinary subtitles, a row that comes twice is said twice.
    return nums if 10 * len(rolls) > len(filled) else [0] * len(cues)


def _hold(slots: list[Slot]) -> None:
    """Merge the last slot, which only repeats a row, into the one that shows that row."""
    if len(slots) > 1 and slots[-1].is_silent:
        held = slots.pop()
        *turns, last = slots[-1].turns
        turns.append(dataclasses.replace(last, left_out=(*last.left_out, *held.turns[0].left_out)))
        slots[-1] = Slot(slots[-1].start_s, max(slots[-1].end_s, held.end_s), tuple(turns))


def _cut_at_sentences(slots: list[Slot]) -> Iterator[Slot]:
    """Cut rolling rows, which end anywhere, where a sentence ends. The time is shared out by letters."""
    for slot in slots:
        (turn, *others) = slot.turns
        cuts = [match.start(1) for match in _NEXT_SENTENCE.finditer(turn.text)]
        if others or not cuts:
            yield slot
            continue
        for start, end in itertools.pairwise([0, *cuts, len(turn.text)]):
            times_s = [slot.start_s + (slot.end_s - slot.start_s) * x / len(turn.text) for x in (start, end)]
            part = Turn(turn.speaker, turn.text[start:end].strip(), turn.line, () if start else turn.left_out)
            yield Slot(round(times_s[0], 3), round(times_s[1], 3), (part,))


def _with_sentences_joined(slots: list[Slot]) -> list[Slot]:
    spoken = [slot for slot in slots if not slot.is_silent]
    num_punctuated = sum(_ENDS_SENTENCE.search(slot.turns[-1].text) is not None for slot in spoken)
    is_punctuated = num_punctuated >= _MIN_PUNCTUATED * len(spoken)
    joined = spoken[:1]
    for slot in spoken[1:]:
        if (is_punctuated or joined[-1].turns[-1].text.endswith(",")) and _goes_on(joined[-1], slot):
            joined[-1] = _joined(joined[-1], slot)
        else:
            joined.append(slot)
    return sorted([*joined, *(slot for slot in slots if slot.is_silent)], key=lambda slot: slot.start_s)


def _goes_on(slot: Slot, following: Slot) -> bool:
    last = slot.turns[-1]
    first = following.turns[0]
    is_near = following.start_s - slot.end_s <= _MAX_GAP_S and following.end_s - slot.start_s <= _MAX_JOINED_S
    if not is_near or first.speaker != last.speaker or _ENDS_SENTENCE.search(last.text):
        return False
    if re.search(rf"(?:{_ELLIPSIS}|--|—)$", last.text):  # It may trail off, or be cut off.
        return first.text[0].islower() or re.match(_ELLIPSIS, first.text) is not None
    return True


def _joined(slot: Slot, following: Slot) -> Slot:
    last = slot.turns[-1]
    first = following.turns[0]
    text = re.sub(rf"{_ELLIPSIS}$", "", last.text) + " " + re.sub(rf"^{_ELLIPSIS}\s*", "", first.text)
    turn = Turn(last.speaker, text, last.line, (*last.left_out, *first.left_out))
    return Slot(slot.start_s, max(slot.end_s, following.end_s), (*slot.turns[:-1], turn, *following.turns[1:]))
