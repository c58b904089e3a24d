"""Turns long recordings into a dataset of short, transcribed clips. Run again, it goes on where it stopped."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from engine.audio.analysis.activity import find_speech
from engine.audio.finishing import fade_edges
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.audio.spec import Samples, to_samples
from engine.corpus import metadata_file
from engine.corpus.checks.transcribing import AUTOMATIC, detect_language, transcribe
from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.locating import is_audio_name
from engine.corpus.readers.rows import language_code, tidy_text
from engine.corpus.slicing.cuts import choose_clips, headroom_gain
from engine.corpus.slicing.journal import JOURNAL, Slice, add_to_journal, read_journal
from engine.errors import SwaraError
from engine.recognition.whisper import check_whisper_name
from engine.runtime.progress import Progress, ignore_progress, progress_span
from engine.storage.checksums import file_checksum
from engine.text.languages.registry import codes_with_rules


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
    paths: list[Path] = []
    for given in recordings:
        paths += _audio_files(given, out)
    if (out / metadata_file.NAME).exists() and not (out / JOURNAL).exists():
        raise SwaraError(f"{out} already has a {metadata_file.NAME} that slicing did not write. Choose a new folder.")
    skipped = []
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".slices.lock", timeout=0):
            _list_last_slice(out)
            for number, path in enumerate(paths):
                span = progress_span(progress, number / len(paths), (number + 1) / len(paths))
                if reason := _slice_one(path, out, options, span):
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


def _slice_one(path: Path, out: Path, options: SliceOptions, progress: Progress) -> str | None:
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
    samples *= headroom_gain(samples)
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
    with path.open("rb+") as file:
        file.seek(-1, os.SEEK_END)
        if file.read(1) != b"\n":
            row = "\n" + row
        file.write(row.encode())


def _list_last_slice(out: Path) -> None:
    """Add the journal's last slice to the metadata, if a kill came between the two."""
    slices = read_journal(out)
    if not slices:
        return
    path = out / metadata_file.NAME
    is_listed = path.exists() and any(slices[-1].audio_file in line for _, line in numbered_lines(path))
    if not is_listed:
        _add_row(out, slices[-1])
