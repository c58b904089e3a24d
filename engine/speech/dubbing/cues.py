"""Reads the cues of an SRT or WebVTT file.

A cue is a line of times and the rows under it. FFmpeg and the subtitle libraries are stricter, and pass over in silence
a cue or a row that they cannot place.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.speech.file_kinds import kind_of_file
from engine.storage.text_files import read_prose, storable, without_code_fence
from engine.text.left_out import LeftOut, has_words
from engine.text.quoting import quoted

MAX_SUBTITLE_BYTES = 4_000_000
MAX_CUES = 20_000
MAX_DURATION_S = 12 * 3600.0

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,6})|[:;](\d{3}))?"
_ARROW = r"\s*(?:-{1,3} ?>|[–—] ?>|→)\s*"
_TIMING = re.compile(rf"{_TIME}{_ARROW}{_TIME}(?:\s.*)?")
_IN_FRAMES = re.compile(rf"\d\d?:\d\d:\d\d[:;]\d\d?(?:{_ARROW}|$)")
_LIKE_TIMING = re.compile(r"\d:\d.{0,16}-->|-->.{0,6}\d:\d|^\d+:\d+:\d+[.,]\d+.{1,8}\d+:\d+:\d+[.,]\d+$")
_CUE_NUMBER = re.compile(r"\W?(\d{1,9})\W?")
_VTT_SYNTAX = re.compile(r"WEBVTT\b|(?:STYLE|REGION)$|::cue|##")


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
            f"{path.name} is a recording, and a dub is spoken from subtitles. "
            f"Give an SRT or WebVTT file, as in: swara dub film.srt --video {path.name} --out dubbed.mp4"
        )
    return read_prose(path, MAX_SUBTITLE_BYTES)


def read_cues(text: str, name: str) -> list[SubtitleCue]:
    """Return the cues in the order of their starts. Times that cannot be read are refused by line."""
    lines = [line.lstrip("\ufeff") for line in storable(without_code_fence(text)).split("\n")]
    timings = {index: times for index, line in enumerate(lines) if (times := _times(line.strip(), index + 1, name))}
    if not timings:
        raise SwaraError(
            f"{name} has no cue. A cue is a line such as 00:00:01,000 --> 00:00:03,000, and words under it."
        )
    if len(timings) > MAX_CUES:
        raise SwaraError(f"{name} has {len(timings):,} cues, and the limit is {MAX_CUES:,}. Split it up.")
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
    if end_s > MAX_DURATION_S:
        raise SwaraError(f"{where} is past {MAX_DURATION_S / 3600:g} hours, the limit for a dub.")
    return start_s, end_s


def _to_seconds(hours: str | None, minutes: str, seconds: str, *fractions: str | None) -> float:
    fraction = next(filter(None, fractions), "0")
    return round(3600 * int(hours or 0) + 60 * int(minutes) + int(seconds) + int(fraction) / 10 ** len(fraction), 3)
