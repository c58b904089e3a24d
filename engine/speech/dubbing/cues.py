"""Parses SRT and WebVTT into cues, and those into slots: who says what, from when to when.

A cue is a line of times and the rows under it. FFmpeg and the subtitle libraries are stricter, and pass over in silence
a cue or a row that they cannot place. A sentence that runs over several cues is one slot.
"""

import dataclasses
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.dubbing.captions import CaptionReader, rows_of
from engine.speech.file_kinds import kind_of_file
from engine.storage.text_files import read_prose, storable, without_code_fence
from engine.text.left_out import LeftOut, as_words, check_put_back, has_words
from engine.text.quoting import quoted

_MAX_SUBTITLE_BYTES = 4_000_000
_MAX_CUES = 20_000
_MAX_DURATION_S = 12 * 3600.0

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,6})|[:;](\d{3}))?"
_ARROW = r"\s*(?:-{1,3} ?>|[–—] ?>|→)\s*"
_TIMING = re.compile(rf"{_TIME}{_ARROW}{_TIME}(?:\s.*)?")
_IN_FRAMES = re.compile(rf"\d\d?:\d\d:\d\d[:;]\d\d?(?:{_ARROW}|$)")
_LIKE_TIMING = re.compile(r"\d:\d.{0,16}-->|-->.{0,6}\d:\d|^\d+:\d+:\d+[.,]\d+.{1,8}\d+:\d+:\d+[.,]\d+$")
_CUE_NUMBER = re.compile(r"\W?(\d{1,9})\W?")
_VTT_SYNTAX = re.compile(r"WEBVTT\b|(?:STYLE|REGION)$|::cue|##")

_MAX_GAP_S = 1.0  # Between the cues of one sentence.
_MAX_JOINED_S = 15.0  # Past this, speech would drift from its cues.
_MIN_PUNCTUATED = 0.2  # Of the cues. With fewer, as in automatic captions, only a comma joins two.
_MAX_ROLL_GAP_S = 0.1
SENTENCE_END = r"""(?:[?!।॥]|(?<!\.)(?<!\b(?:Mr|Ms|Dr|St))(?<!\bMrs)(?<!\b[A-Z])\.)["'”’)]*"""
_ENDS_SENTENCE = re.compile(rf"{SENTENCE_END}$")
_NEXT_SENTENCE = re.compile(rf"{SENTENCE_END}( )(?![a-z])")
_ELLIPSIS = r"(?:\.{3}|…)"


@dataclass(frozen=True)
class SubtitleCue:
    line: int  # Of its times, in the file.
    start_s: float
    end_s: float
    text: str  # With its markup and its line breaks.
    left_out: tuple[LeftOut, ...] = ()  # What the file has beside it, such as a comment.


def read_subtitle_file(path: Path) -> tuple[str, tuple[str, ...]]:
    """Return a file's text, with any warning of damage. A video in its place is refused."""
    if kind_of_file(path) == "act":
        raise SwaraError(
            f"{path.name} is a recording, and a dub is spoken from SRT or WebVTT subtitles. "
            f"Make them with `swara transcribe {path.name} --out film.srt`, and then: "
            f"swara dub film.srt --video {path.name} --out dubbed.mp4"
        )
    return read_prose(path, _MAX_SUBTITLE_BYTES)


def has_times(text: str) -> bool:
    """Return whether any line of a text is meant as a cue's times."""
    return any(_TIMING.fullmatch(x.strip()) or _LIKE_TIMING.search(x[:100]) for x in text.splitlines() if ":" in x)


def read_cues(text: str, name: str) -> list[SubtitleCue]:
    """Return the cues in the order of their starts. Times that cannot be read are refused by line."""
    lines = [line.lstrip("\ufeff") for line in storable(without_code_fence(text)).split("\n")]
    timings = {index: times for index, line in enumerate(lines) if (times := _times(line.strip(), index + 1, name))}
    if not timings:
        raise SwaraError(
            f"{name} has no cue. A cue is a line such as 00:00:01,000 --> 00:00:03,000, and words under it."
        )
    if len(timings) > _MAX_CUES:
        raise SwaraError(f"{name} has {len(timings):,} cues, and the limit is {_MAX_CUES:,}. Split it up.")
    is_vtt = next(filter(str.strip, lines)).lstrip().startswith("WEBVTT")
    places = list(timings)
    opening = lines[: places[0]]
    number = _take_number(opening, expected=None)
    left_out = _outside_cues(opening, is_vtt)
    cues = []
    for place, following in zip(places, [*places[1:], None], strict=True):
        rows = lines[place + 1 : following]
        if following is not None:
            number = _take_number(rows, expected=-1 if number is None else number + 1)
        if is_vtt:
            left_out += _outside_cues(_take_vtt_blocks(rows, is_last=following is None), is_vtt)
        cues.append(SubtitleCue(place + 1, *timings[place], "\n".join(filter(str.strip, rows)), tuple(left_out)))
        left_out = []
    return sorted(cues, key=lambda cue: cue.start_s)


def _take_number(rows: list[str], expected: int | None) -> int | None:
    """Take the next cue's number off the end of a cue's rows, and return it.

    A figure there is the cue's own last row, unless a blank line parts it from the rows or it is the `expected` one.
    """
    filled = [place for place, row in enumerate(rows) if row.strip()]
    match = _CUE_NUMBER.fullmatch(rows[filled[-1]].strip()) if filled else None
    if match is None:
        return None
    is_apart = filled[-1] > 0 and not rows[filled[-1] - 1].strip() and filled[-1] == len(rows) - 1
    is_next = int(match[1]) == expected and filled[-1] > 0
    if not (is_apart or is_next or expected is None):
        return None
    del rows[filled[-1] :]
    return int(match[1])


def _take_vtt_blocks(rows: list[str], is_last: bool) -> list[str]:
    """Take off a cue's rows, and return, what WebVTT has between cues: comments, styles and the next cue's name."""
    for place in range(1, len(rows)):
        is_name = not is_last and place == len(rows) - 1 and rows[place].strip() != ""
        if not rows[place - 1] and (is_name or re.match(r"NOTE\b|(?:STYLE|REGION)$", rows[place])):
            taken = rows[place:]
            del rows[place:]
            return taken
    return []


def _outside_cues(lines: list[str], is_vtt: bool) -> list[LeftOut]:
    left_out = []
    for block in re.split(r"\n\s*\n", "\n".join(lines).strip()):
        if is_vtt and re.match(r"NOTE\b", block):
            left_out.append(LeftOut(" ".join(block.split()[1:]), "comment"))
        elif not (is_vtt and _VTT_SYNTAX.match(block.partition("\n")[0])):
            left_out.append(LeftOut(" ".join(block.split()), "outside the cues"))
    return [piece for piece in left_out if has_words(piece.text)]


def _times(line: str, number: int, name: str) -> tuple[float, float] | None:
    """Return the start and end that a line gives, or None if it is no line of times."""
    if ":" not in line:
        return None
    where = f"Line {number} of {name}"
    timing = _TIMING.fullmatch(line)
    if timing is None:
        if not _LIKE_TIMING.search(line[:100]):
            return None
        if _IN_FRAMES.match(line):
            raise SwaraError(
                f"{where} counts frames, in {quoted(line)}, and does not say how many make a second. "
                "Export the subtitles with milliseconds, as in 00:00:01,480."
            )
        raise SwaraError(
            f"{where} has times that cannot be read: {quoted(line)}. Write them as 00:01:02,500 --> 00:01:04,000."
        )
    start_s = _to_seconds(*timing.groups()[:5])
    end_s = _to_seconds(*timing.groups()[5:])
    if end_s < start_s:
        raise SwaraError(f"{where} has a cue that ends before it starts. Correct its times.")
    if end_s > _MAX_DURATION_S:
        raise SwaraError(f"{where} is past {_MAX_DURATION_S / 3600:g} hours, the limit for a dub.")
    return start_s, end_s


def _to_seconds(hours: str | None, minutes: str, seconds: str, *fractions: str | None) -> float:
    fraction = next(filter(None, fractions), "0")
    return round(3600 * int(hours or 0) + 60 * int(minutes) + int(seconds) + int(fraction) / 10 ** len(fraction), 3)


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
            _merge_repeated_slot(slots)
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


def _merge_repeated_slot(slots: list[Slot]) -> None:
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
