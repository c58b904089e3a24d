"""Reads the cues of an SRT or WebVTT file, through FFmpeg."""

import bisect
import io
import itertools
import re
from dataclasses import dataclass

import av

from engine.errors import SwaraError
from engine.speech.chapters.subtitles import clock
from engine.storage.text_files import storable, without_code_fence
from engine.text.quoting import quoted

MAX_SUBTITLE_BYTES = 4_000_000
MAX_CUES = 20_000
MAX_DURATION_S = 12 * 3600.0

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[.,:](\d{1,3}))?"
_TIMING = re.compile(rf"{_TIME}\s*(?:-{{1,3}} ?>|[–—] ?>|→)\s*{_TIME}(?:\s.*)?")
_LIKE_TIMING = re.compile(r"\d:\d.{0,16}-->|-->.{0,6}\d:\d|^\d+:\d+:\d+[.,]\d+.{1,8}\d+:\d+:\d+[.,]\d+$")
_VTT_BLOCK = re.compile(r"(?m)(?:\A|(?<=\n\n))(?:NOTE\b|STYLE$|REGION$).*(?:\n(?!.*-->).+)*")


@dataclass(frozen=True)
class SubtitleCue:
    line: int  # Of its times, in the file.
    start_s: float
    end_s: float
    text: str  # With its markup and its line breaks.


def read_cues(text: str, name: str) -> list[SubtitleCue]:
    """Return the cues that have text, in the order of their starts. Times that cannot be read are refused by line."""
    lines = _as_srt(text, name)
    data = "\n".join(lines).encode()
    line_starts = list(itertools.accumulate((len(line.encode()) + 1 for line in lines), initial=0))
    cues = []
    with av.open(io.BytesIO(data), "r", "srt") as container:
        for packet in container.demux():
            if packet.pts is None:
                continue
            line = bisect.bisect(line_starts, packet.pos or 0)
            end_ms = packet.pts + (packet.duration or 0)
            cues.append(SubtitleCue(line, packet.pts / 1000, end_ms / 1000, bytes(packet).decode()))
    if not cues:
        raise SwaraError(
            f"{name} has no cue with text. A cue is a line such as 00:00:01,000 --> 00:00:03,000, and words."
        )
    if len(cues) > MAX_CUES:
        raise SwaraError(f"{name} has {len(cues):,} cues, and the limit is {MAX_CUES:,}. Split it up.")
    return cues


def _as_srt(text: str, name: str) -> list[str]:
    """Return the file's lines with the times in SRT's one spelling, and with WebVTT's comments and names blank.

    FFmpeg passes over a cue whose times it cannot read, and its WebVTT reader stops there. Neither says so.
    """
    lines = [line.strip().strip("\ufeff") for line in storable(without_code_fence(text)).split("\n")]
    is_vtt = next(filter(None, lines), "").startswith("WEBVTT")
    if is_vtt:
        lines = _VTT_BLOCK.sub(lambda block: "\n" * block.group().count("\n"), "\n".join(lines)).split("\n")
    for index, line in enumerate(lines):
        if timing := _TIMING.fullmatch(line):
            lines[index] = _checked_times(timing, f"Line {index + 1} of {name}")
            has_name = index >= 2 and not lines[index - 2] and (is_vtt or re.fullmatch(r"\W?\d+\W?", lines[index - 1]))
            if has_name and "-->" not in lines[index - 1]:
                lines[index - 1] = ""
        elif _LIKE_TIMING.search(line[:100]):
            raise SwaraError(
                f"Line {index + 1} of {name} has times that cannot be read: {quoted(line)}. "
                "Write them as 00:01:02,500 --> 00:01:04,000."
            )
    return lines


def _to_ms(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> int:
    return 1000 * (3600 * int(hours or 0) + 60 * int(minutes) + int(seconds)) + int(f"{fraction or '':0<3}")


def _checked_times(timing: re.Match[str], where: str) -> str:
    """Return a cue's times as SRT spells them."""
    start_ms = _to_ms(*timing.groups()[:4])
    end_ms = _to_ms(*timing.groups()[4:])
    if end_ms < start_ms:
        raise SwaraError(f"{where} has a cue that ends before it starts. Correct its times.")
    if end_ms > 1000 * MAX_DURATION_S:
        raise SwaraError(f"{where} is past {MAX_DURATION_S / 3600:g} hours, the limit for a dub.")
    return f"{clock(start_ms / 1000, ',')} --> {clock(end_ms / 1000, ',')}"
