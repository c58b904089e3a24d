"""Writes a chapter out: its audio, joined a take at a time, its subtitles, and the report of its ASR check.

Subtitles (SRT or WebVTT) show the written form, and are timed by the takes' word timestamps.
"""

import difflib
import functools
import html
import itertools
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.io.encode import deliver_speech
from engine.audio.io.formats import Delivery
from engine.audio.io.labels import NO_LABELS, Labels
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import SwaraError
from engine.models.protocol import TimedWord
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.store import Chapter, Line, Notes, Section
from engine.storage.atomic import write_bytes
from engine.storage.text_files import write_table
from engine.text.marks import read_marks
from engine.text.plain import bare_letters
from engine.text.prepare import Chunk
from engine.text.quoting import counted
from engine.text.segment.layout import split_blocks

SUBTITLE_FORMATS = ("srt", "vtt")
_ROW_CHARS = 42
_CUE_CHARS = 2 * _ROW_CHARS
_PUNCTUATION_CHARS = 14  # How far out of its way a cut goes to follow punctuation.
_AUDIBLE = 0.02  # Of the take's peak.


def write_lines(
    chapter: Chapter,
    numbers: range,
    path: Path,
    delivery: Delivery,
    progress: Progress,
    labels: Labels = NO_LABELS,
    lead_s: float = 0.0,
    subtitles: Path | None = None,
) -> float:
    """Write some sentences end to end, each with its pause, after `lead_s` of silence. Return the length in seconds."""
    lead_s += _lead_s(chapter, numbers)
    source = functools.partial(_pieces, chapter, numbers, lead_s, f"Writing {path.name}")
    duration_s = deliver_speech(path, source, delivery, progress, labels)
    if subtitles:
        write_subtitles(subtitles, _cues(chapter, numbers, delivery.lead_s + lead_s, progress_span(progress, 1.0, 1.0)))
    return duration_s


def write_chapter_audio(
    chapter: Chapter, audio: Path, subtitles: Path | None, delivery: Delivery, progress: Progress
) -> float:
    """Write all of a chapter as one file, and its subtitles if asked. Return the length in seconds."""
    return write_lines(chapter, range(len(chapter.plan.lines)), audio, delivery, progress, subtitles=subtitles)


def duration_of(chapter: Chapter, numbers: range) -> float:
    """Return how long `write_lines` makes some sentences, without reading their sound."""
    num_samples = to_samples(_lead_s(chapter, numbers))
    for number in numbers:
        num_samples += chapter.num_samples(number) + to_samples(chapter.plan.lines[number].pause_s)
    return num_samples / SAMPLE_RATE


def _lead_s(chapter: Chapter, numbers: range) -> float:
    return chapter.plan.lead_s if numbers.start == 0 else 0.0


def _pieces(chapter: Chapter, numbers: range, lead_s: float, message: str, progress: Progress) -> Iterator[Samples]:
    yield np.zeros(to_samples(lead_s), np.float32)
    for index, number in enumerate(numbers):
        progress(index / len(numbers), message)
        samples, _ = chapter.take(number)
        yield np.pad(samples, (0, to_samples(chapter.plan.lines[number].pause_s)))


@dataclass(frozen=True)
class Cue:
    start_s: float
    end_s: float
    text: str
    speaker: str


def check_subtitle_path(path: Path) -> None:
    if path.is_dir() or path.suffix.lower()[1:] not in SUBTITLE_FORMATS:
        raise SwaraError(f"Cannot write subtitles to {path.name}: give a file whose name ends in .srt or .vtt.")


def write_subtitles(path: Path, cues: Iterable[Cue]) -> None:
    """Write SRT or WebVTT, by the name's ending."""
    check_subtitle_path(path)
    write_bytes(path, format_subtitles(cues, is_vtt=path.suffix.lower() == ".vtt").encode(errors="replace"))


def format_subtitles(cues: Iterable[Cue], is_vtt: bool = False) -> str:
    blocks = ["WEBVTT"] if is_vtt else []
    for number, cue in enumerate(cues, start=1):
        width = _ROW_CHARS if len(cue.text) <= _ROW_CHARS else len(cue.text) // 2 + 10
        text = "\n".join(textwrap.wrap(cue.text, width, break_long_words=False, break_on_hyphens=False))
        times = " --> ".join(clock(seconds, "." if is_vtt else ",") for seconds in (cue.start_s, cue.end_s))
        if is_vtt:
            text = html.escape(text, quote=False)
            if cue.speaker:
                text = f"<v {html.escape(cue.speaker, quote=False)}>{text}"
        else:  # SRT has no way to escape, so what a player would take for markup is written in like signs.
            text = re.sub("<(?=[A-Za-z/])", "‹", text).replace("{\\", "{⧵")
        blocks.append(f"{number}\n{times}\n{text.replace('-->', '→')}")
    return "\n\n".join(blocks) + "\n"


def clock(seconds: float, point: str) -> str:
    """Format a subtitle's timestamp, with `point` before the milliseconds."""
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def _cues(chapter: Chapter, numbers: range, offset_s: float, progress: Progress) -> Iterator[Cue]:
    position = 0
    for number in numbers:
        progress(0.0, "Writing the subtitles")
        line = chapter.plan.lines[number]
        samples, notes = chapter.take(number)
        yield from cues_of(line, samples, notes.words, offset_s + position / SAMPLE_RATE)
        position += len(samples) + to_samples(line.pause_s)


def cues_of(line: Line, samples: Samples, timed: Sequence[TimedWord], offset_s: float) -> Iterator[Cue]:
    """Yield a sentence's cues. Its ends are measured on its sound, and a long one is cut before timed words."""
    words = _shown_words(line.chunk)
    timed_index = _match_words(words, timed)
    cuts = _choose_cuts(words, list(timed_index))
    audible_s = np.flatnonzero(np.abs(samples) >= _AUDIBLE * np.abs(samples).max()) / SAMPLE_RATE
    starts_s = [audible_s[0], *(timed[timed_index[cut]].start_s for cut in cuts)]
    ends_s = [*(timed[timed_index[cut] - 1].end_s for cut in cuts), audible_s[-1]]
    parts = itertools.pairwise([0, *cuts, len(words)])
    for (first, last), start_s, end_s in zip(parts, starts_s, ends_s, strict=True):
        yield Cue(offset_s + start_s, offset_s + max(end_s, start_s + 0.01), " ".join(words[first:last]), line.speaker)


def _shown_words(chunk: Chunk) -> list[str]:
    """Return a chunk's words as they were typed, without marks or markup."""
    blocks = split_blocks(read_marks(chunk.written, as_written=True).content)
    text = " ".join(block.content.text for block in blocks)
    if chunk.directions and text.count("[") > text.count("]"):  # A marked span goes on in the next chunk.
        text = "".join(text.rsplit("[", 1))
    return text.split() or chunk.spoken.split()


def _match_words(words: list[str], timed: Sequence[TimedWord]) -> dict[int, int]:
    """Map the index of each written word to that of the same spoken word. First words are left out."""
    written = [bare_letters(word) for word in words]
    spoken = [bare_letters(word.text) for word in timed]
    matches: dict[int, int] = {}
    matcher = difflib.SequenceMatcher(None, written, spoken, autojunk=False)
    for _, start, stop, spoken_start, spoken_stop in matcher.get_opcodes():
        if stop - start == spoken_stop - spoken_start:  # The same words, or the same in another script.
            pairs = zip(range(start, stop), range(spoken_start, spoken_stop), strict=True)
            matches.update((index, spoken_index) for index, spoken_index in pairs if index and spoken_index)
    return matches


def _choose_cuts(words: list[str], allowed: list[int]) -> list[int]:
    """Choose the words that begin new cues: for parts of even length, with a leaning towards punctuation."""
    chars_before = [0, *itertools.accumulate(len(word) + 1 for word in words)]
    num_chars = chars_before[-1]
    if num_chars <= _CUE_CHARS + 1 or not allowed:
        return []
    num_parts = math.ceil(num_chars / (_CUE_CHARS - 8))

    def cost(cut: int, target: float) -> float:
        bonus = _PUNCTUATION_CHARS if words[cut - 1][-1] in ",;:—।" else 0
        return abs(chars_before[cut] - target) - bonus

    targets = [num_chars * part / num_parts for part in range(1, num_parts)]
    return sorted({min(allowed, key=functools.partial(cost, target=target)) for target in targets})


_COLUMNS = ("sentence", "part", "time in the part", "problem", "written", "heard")


def tally(chapter: Chapter) -> str:
    """Return a sentence that counts the sentences that were checked, retaken, and are still in doubt."""
    all_notes = list(filter(None, map(chapter.notes, range(len(chapter.plan.lines)))))
    checked = [notes for notes in all_notes if notes.heard is not None]
    num_retaken = sum(notes.attempt > 0 for notes in checked)
    num_in_doubt = sum(notes.is_in_doubt for notes in all_notes)
    return f"Checked {counted(len(checked), 'sentence')}: {num_retaken:,} retaken, {num_in_doubt:,} still in doubt."


def describe_doubts(chapter: Chapter) -> list[str]:
    """Return a warning for each sentence that still lacks words, or is of an unlikely length."""
    lines = chapter.plan.lines
    doubts = chapter.doubts().items()
    return [f"Sentence {number + 1} {_doubt(notes)}: {lines[number].chunk.written}" for number, notes in doubts]


def write_report(chapter: Chapter, path: Path) -> None:
    """Write a row for each sentence that is in doubt, with where to find it, for a spreadsheet."""
    plan = chapter.plan
    doubts = chapter.doubts()
    rows = []
    for section in plan.sections or (Section("", 0, len(plan.lines)),):
        time_s = section.start_s
        counted_to = section.first
        for number in filter(doubts.__contains__, section.numbers):
            time_s += duration_of(chapter, range(counted_to, number))
            counted_to = number
            notes = doubts[number]
            written = plan.lines[number].chunk.written
            rows.append((number + 1, section.title, _clock(time_s), _doubt(notes), written, notes.heard or ""))
    write_table(path, _COLUMNS, rows)


def _doubt(notes: Notes) -> str:
    return notes.doubt or f"may lack {', '.join(map(repr, notes.lost))}"


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
