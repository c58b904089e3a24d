"""Segments long recordings into a dataset of short, transcribed clips. Run again, it resumes where it stopped.

Voice activity detection (VAD) finds the speech. The cuts are then chosen so that clips are 2 to 12 s long, end in
pauses and lose no speech.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from scipy import ndimage

from engine.audio.analysis.activity import Span, find_speech
from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db
from engine.audio.finishing import fade_edges
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.corpus import metadata_file
from engine.corpus.checking import AUTOMATIC, detect_language, transcribe
from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.rows import is_audio_name, language_code, tidy_text
from engine.corpus.readers.tables import JOURNAL, Slice, add_to_journal, read_journal
from engine.errors import SwaraError
from engine.recognition.whisper import check_whisper_name
from engine.runtime.progress import Progress, ignore_progress, progress_span
from engine.storage.integrity import file_checksum
from engine.storage.journal import append_lines
from engine.text.languages.registry import codes_with_rules

MIN_CLIP_S = 2.0
MAX_CLIP_S = 12.0
_MARGIN_S = 0.3  # The VAD is late for soft consonants, and early to let go of them.
_CLEAR_PAUSE_S = 0.5
_BEST_S = 7.0
_MAX_PEAK = 0.89  # A louder recording is turned down, since decoding and resampling can overshoot.
_FRAME_S = LEVEL_FRAME / SAMPLE_RATE
_SLACK_S = 0.001  # Keeps rounding to whole samples inside the limits.


@dataclass(frozen=True)
class SliceOptions:
    """How to transcribe and label the slices."""

    language: str | None = None  # None: detected for each recording.
    model: str = AUTOMATIC
    speaker: str | None = None  # None: each recording's name.

    def __post_init__(self) -> None:
        if language_code(self.language or "") is None:
            codes = " or ".join(codes_with_rules())
            raise SwaraError(f"{self.language!r} is not a language. Use a code such as {codes}.")
        if self.model != AUTOMATIC:
            check_whisper_name(self.model)


@dataclass(frozen=True)
class SlicingResult:
    """All the slices in the folder, including those of earlier runs."""

    slices: list[Slice]
    skipped: list[str]  # Why each recording that gave nothing was passed over.


def slice_recordings(
    recordings: Sequence[Path], out: Path, options: SliceOptions, progress: Progress = ignore_progress
) -> SlicingResult:
    """Slice files, or folders of them, into a dataset in `out`."""
    paths = [path for given in recordings for path in _audio_files(given, out)]
    if (out / metadata_file.NAME).exists() and not (out / JOURNAL).exists():
        raise SwaraError(f"{out} already has a {metadata_file.NAME} that slicing did not write. Choose a new folder.")
    skipped = []
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".slices.lock", timeout=0):
            _list_last_slice(out)
            for number, path in enumerate(paths):
                span = progress_span(progress, number / len(paths), (number + 1) / len(paths))
                if reason := _slice_recording(path, out, options, span):
                    skipped.append(reason)
    except Timeout as error:
        raise SwaraError(f"{out} is being sliced into already. Wait for that to end.") from error
    except OSError as error:
        raise SwaraError(f"Cannot use {error.filename or out}: {error.strerror}.") from error
    if len(skipped) == len(paths):
        raise SwaraError(" ".join(skipped) or "There are no audio files to slice.")
    return SlicingResult(read_journal(out), skipped)


def _audio_files(given: Path, out: Path) -> list[Path]:
    """Return a file, or the recordings under a folder. Slices that were written there earlier are not among them."""
    if not given.exists():
        raise SwaraError(f"{given} does not exist.")
    if not given.is_dir():
        return [given]
    slices_folder = out.resolve() / "wavs"
    paths = [path for path in given.rglob("*") if is_audio_name(path.name) and not path.name.startswith(".")]
    return sorted(path for path in paths if not path.resolve().is_relative_to(slices_folder))


def _slice_recording(path: Path, out: Path, options: SliceOptions, progress: Progress) -> str | None:
    """Make the slices of one recording that are missing. Return why it was passed over, if it was."""
    progress(0.0, f"Reading {path.name}")
    recording = file_checksum(path)[:16]
    done = [entry for entry in read_journal(out) if entry.recording == recording]
    if done and done[-1].is_last:
        return None
    try:
        samples = decode(path).samples
    except SwaraError as error:
        return str(error)
    peak = max(float(samples.max()), -float(samples.min()), _MAX_PEAK)
    samples *= np.float32(_MAX_PEAK / peak)
    spans = choose_clips(samples, find_speech(samples))
    if not spans:
        return f"No speech was found in {path.name}."
    clips = [samples[to_samples(start) : to_samples(end)] for start, end in spans]
    language = language_code(options.language or "") or _vote_on_language(clips, options.model, progress)
    stem = re.sub(r"[^\w\u0900-\u097f-]+", "_", path.stem)[:48].strip("-_") or "recording"
    speaker = tidy_text(options.speaker or "") or stem
    for number in range(len(done), len(clips)):
        progress(number / len(clips), f"Transcribing clip {number + 1} of {len(clips)} from {path.name}")
        text, _ = transcribe(clips[number], language, options.model, progress)
        audio_file = f"wavs/{stem}_{recording[:6]}_{number + 1:04}.wav"
        write_audio(out / audio_file, [fade_edges(clips[number])])
        start_s, end_s = spans[number]
        is_last = number + 1 == len(clips)
        entry = Slice(audio_file, text, speaker, language, recording, path.name, start_s, end_s, is_last)
        add_to_journal(out, entry)
        _add_row(out, entry)
    return None


def _vote_on_language(clips: list[Samples], model: str, progress: Progress) -> str:
    """Return the language that most of about three clips, spread over the recording, are heard in."""
    votes = Counter(detect_language(clip, model, progress) for clip in clips[:: 1 + len(clips) // 3])
    return votes.most_common(1)[0][0]


def _add_row(out: Path, entry: Slice) -> None:
    """Append a slice to the metadata. The file is never rewritten, so corrections that were typed into it survive."""
    path = out / metadata_file.NAME
    if not path.exists():
        metadata_file.write_metadata(path, [], metadata_file.COLUMNS[:4])
    row = metadata_file.format_row([entry.audio_file, entry.text, entry.speaker, entry.language])
    append_lines(path, [row])


def _list_last_slice(out: Path) -> None:
    """Add the journal's last slice to the metadata, if a kill came between the two."""
    slices = read_journal(out)
    if not slices:
        return
    path = out / metadata_file.NAME
    is_listed = path.exists() and any(slices[-1].audio_file in line for _, line in numbered_lines(path))
    if not is_listed:
        _add_row(out, slices[-1])


class _Grouping(NamedTuple):
    """A way to group the first so many stretches of speech into clips."""

    cost: float
    first: int  # The stretch that its last clip starts with.
    last_clip: Span


def choose_clips(samples: Samples, speech: list[Span]) -> list[Span]:
    """Find the cheapest way to group the stretches of speech into clips, by dynamic programming."""
    spans = [part for span in speech for part in _split_unbroken(samples, span)]
    pauses_s = [later[0] - earlier[1] for earlier, later in itertools.pairwise(spans)]
    middles_s = [span[1] + pause_s / 2 for span, pause_s in zip(spans, pauses_s, strict=False)]
    bounds_s = [0.0, *middles_s, len(samples) / SAMPLE_RATE]  # A clip's margins reach no further than these.
    pauses_s.append(math.inf)

    best = [_Grouping(0.0, 0, (0.0, 0.0))]  # By the number of stretches grouped.
    for end in range(1, len(spans) + 1):
        groupings = []
        for first in reversed(range(end)):
            start_s, end_s = _padded((spans[first][0], spans[end - 1][1]), bounds_s[first], bounds_s[end])
            if end_s - start_s > MAX_CLIP_S - _SLACK_S:
                break
            cost = _clip_cost(end_s - start_s, pauses_s[first : end - 1], pauses_s[end - 1])
            groupings.append(_Grouping(best[first].cost + cost, first, (start_s, end_s)))
        best.append(min(groupings))

    clips = []
    end = len(spans)
    while end:
        clips.append(best[end].last_clip)
        end = best[end].first
    return clips[::-1]


def _clip_cost(duration_s: float, inner_pauses_s: list[float], pause_after_s: float) -> float:
    """Penalise a clip's distance from the best length, a short pause at its end, and long pauses inside it."""
    cost = ((duration_s - _BEST_S) / 5) ** 2
    cost += 12 * max(0.0, _CLEAR_PAUSE_S - pause_after_s)
    cost += sum(4 * max(0.0, pause_s - 1.0) for pause_s in inner_pauses_s)
    if duration_s < MIN_CLIP_S:
        cost += 1000
    return cost


def _padded(span: Span, earliest: float, latest: float) -> Span:
    """Add margins, and more of the surrounding silence if the clip is short."""
    start = max(earliest, span[0] - _MARGIN_S)
    end = min(latest, span[1] + _MARGIN_S)
    needed = MIN_CLIP_S + _SLACK_S
    start = max(earliest, start - max(0.0, needed - (end - start)) / 2)
    end = min(latest, max(end, start + needed))
    return max(earliest, min(start, end - needed)), end


def _split_unbroken(samples: Samples, span: Span) -> list[Span]:
    """Cut speech that runs on for longer than a clip at its quietest moments."""
    start, end = span
    longest = MAX_CLIP_S - 2 * _MARGIN_S - MIN_CLIP_S  # Leaves room for a short neighbour to join it.
    parts = []
    while end - start > longest:
        low = start + MIN_CLIP_S
        high = min(start + longest, end - MIN_CLIP_S)
        levels = ndimage.uniform_filter1d(frame_levels_db(samples[to_samples(low) : to_samples(high)])[:-1], 5)
        cut = low + (int(levels.argmin()) + 0.5) * _FRAME_S
        parts.append((start, cut))
        start = cut
    return [*parts, (start, end)]
