"""SRT and WebVTT subtitles, in the written form."""

import difflib
import html
import itertools
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.models.protocol import TimedWord
from engine.speech.chapters.store import Line
from engine.storage.atomic import write_bytes
from engine.text.plain import bare_letters
from engine.text.segment.layout import split_blocks
from engine.text.segment.tracked_text import TrackedText

SUBTITLE_FORMATS = ("srt", "vtt")
_ROW_CHARS = 42
_CUE_CHARS = 2 * _ROW_CHARS
_AUDIBLE = 0.02  # Of the take's peak.


@dataclass(frozen=True)
class Cue:
    start_s: float
    end_s: float
    text: str
    speaker: str


def check_subtitle_path(path: Path) -> None:
    if path.is_dir() or path.suffix.lower()[1:] not in SUBTITLE_FORMATS:
        raise SwaraError(f"Cannot write subtitles to {path.name}: give a file whose name ends in .srt or .vtt.")


def cues_of(line: Line, samples: Samples, timed: Sequence[TimedWord], offset_s: float) -> Iterator[Cue]:
    """A sentence's ends are measured on its sound. A long one is cut before words whose times the model gave."""
    blocks = split_blocks(TrackedText.of(line.chunk.written))
    words = " ".join(block.content.text for block in blocks).split() or line.chunk.written.split()
    matcher = difflib.SequenceMatcher(
        None, list(map(bare_letters, words)), [bare_letters(x.text) for x in timed], False
    )
    places = {a + n: b + n for a, b, size in matcher.get_matching_blocks() for n in range(size) if a + n and b + n}
    cuts = _choose_cuts(words, list(places))
    audible_s = np.flatnonzero(np.abs(samples) >= _AUDIBLE * np.abs(samples).max()) / SAMPLE_RATE
    starts_s = [audible_s[0], *(timed[places[cut]].start_s for cut in cuts)]
    ends_s = [*(timed[places[cut] - 1].end_s for cut in cuts), audible_s[-1]]
    for (first, last), start_s, end_s in zip(itertools.pairwise([0, *cuts, len(words)]), starts_s, ends_s, strict=True):
        yield Cue(offset_s + start_s, offset_s + max(end_s, start_s + 0.01), " ".join(words[first:last]), line.speaker)


def _choose_cuts(words: list[str], allowed: list[int]) -> list[int]:
    """Aim at parts of even length, and go a little out of the way for punctuation."""
    before = [0, *itertools.accumulate(len(word) + 1 for word in words)]
    count = math.ceil(before[-1] / (_CUE_CHARS - 8)) if before[-1] > _CUE_CHARS + 1 and allowed else 1

    def nearest(target: float) -> int:
        return min(allowed, key=lambda cut: abs(before[cut] - target) - 14 * (words[cut - 1][-1] in ",;:—।"))

    return sorted({nearest(before[-1] * part / count) for part in range(1, count)})


def write_subtitles(path: Path, cues: Iterable[Cue]) -> None:
    check_subtitle_path(path)
    is_vtt = path.suffix.lower() == ".vtt"
    blocks = ["WEBVTT"] * is_vtt
    for number, cue in enumerate(cues, start=1):
        width = _ROW_CHARS if len(cue.text) <= _ROW_CHARS else len(cue.text) // 2 + 10
        text = "\n".join(textwrap.wrap(cue.text, width, break_long_words=False, break_on_hyphens=False))
        times = " --> ".join(_clock(seconds, "." if is_vtt else ",") for seconds in (cue.start_s, cue.end_s))
        if is_vtt:
            text = f"<v {html.escape(cue.speaker, False)}>" * bool(cue.speaker) + html.escape(text, False)
        blocks.append(f"{number}\n{times}\n{text.replace('-->', '→')}")  # SRT has no way to escape.
    write_bytes(path, ("\n\n".join(blocks) + "\n").encode(errors="replace"))


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"
