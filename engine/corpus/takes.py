"""Recording a dataset from prompts: checks each take, and keeps it in a dataset that belongs to the voice.

The dataset is an ordinary one. A file in its folder knows the voice by its recording, so either can be renamed.
"""

import csv
import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.analysis.activity import find_speech
from engine.audio.analysis.measures import high_pass, is_clipped, signal_to_noise_db, speech_level_db
from engine.audio.finishing import to_pcm16
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.corpus import metadata_file
from engine.corpus.dataset import Dataset, datasets_folder, load_dataset, register
from engine.corpus.importing.sources import refresh
from engine.corpus.summary import summarise
from engine.errors import SwaraError
from engine.models.voice import Voice
from engine.recognition.matching import transcribe_letters
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.atomic import write_lock
from engine.storage.files import remove_file
from engine.storage.holds import holding
from engine.storage.text_files import read_text
from engine.text.prompts import Prompt
from engine.voices.reference import as_stored, without_noise, words_said

MAX_TAKE_S = 30.0
_MAX_METADATA_BYTES = 10_000_000
_MARGIN_S = 0.3  # Of silence at each end. It leaves out the clicks of the buttons.
_QUIET_DB = -50.0
_NOISY_SNR_DB = 15.0


@dataclass(frozen=True, eq=False)
class CheckedTake:
    """A recording of a prompt: trimmed, levelled and, if it needs that, denoised."""

    prompt: Prompt
    samples: Samples
    problems: tuple[str, ...]  # Each is a reason to record it again.
    was_cleaned: bool


def check_take(path: Path, prompt: Prompt) -> CheckedTake:
    """Check a recording's level, noise and words. One with no speech is refused."""
    recording = decode(path, max_duration_s=2 * MAX_TAKE_S)
    whole = high_pass(recording.samples)
    speech = find_speech(as_stored(whole)) if np.ptp(whole) > 1e-4 else []
    if not speech:
        raise SwaraError("No speech was heard. Check that the right microphone is chosen, and record it again.")
    trimmed = whole[max(0, to_samples(speech[0][0] - _MARGIN_S)) : to_samples(speech[-1][1] + _MARGIN_S)]
    if len(trimmed) > to_samples(MAX_TAKE_S):
        raise SwaraError(f"The take lasts {len(trimmed) / SAMPLE_RATE:.0f} s, and the limit is {MAX_TAKE_S:g} s.")
    problems = []
    if is_clipped(recording):
        problems.append("It is too loud, and clipped. Lower the input level, or move back from the microphone.")
    if speech_level_db(trimmed) < _QUIET_DB:
        problems.append("It is very quiet. Raise the input level, or move closer to the microphone.")
    if signal_to_noise_db(whole) < _NOISY_SNR_DB:
        problems.append("There is loud noise behind it. Find a quieter place, or move closer to the microphone.")
    levelled = as_stored(trimmed)
    cleaned = without_noise(levelled)
    samples = levelled if cleaned is None else cleaned
    said = words_said(transcribe_letters(samples), prompt.text, prompt.language, is_whole=True)
    if said is None:
        problems.append("The words do not seem to be those of the sentence. Read it as it is written.")
    elif said != prompt.text:
        problems.append(f"Only a part of the sentence was heard: “{said}” Read all of it before you press Stop.")
    return CheckedTake(prompt, samples, tuple(problems), was_cleaned=cleaned is not None)


@dataclass(frozen=True)
class Take:
    """A take that is kept."""

    prompt: Prompt
    path: Path


def recording_id(voice: Voice) -> str | None:
    """Return a hash of a voice's recording, which neither a rename nor refining changes."""
    return hashlib.sha256(to_pcm16(voice.reference.samples).tobytes()).hexdigest()[:32] if voice.reference else None


def takes_dataset(voice: Voice) -> Dataset | None:
    """Return the dataset of a voice's takes, if it has any."""
    marker = min(datasets_folder().glob(f"[!.]*/{_marker_of(voice)}"), default=None)
    return load_dataset(marker.parent.name) if marker else None


def list_takes(dataset: Dataset | None) -> list[Take]:
    """Return a dataset's takes, the newest last."""
    if dataset is None:
        return []
    takes = [Take(Prompt(text, language), dataset.root / file) for file, text, _, language, _ in _read_rows(dataset)]
    return [take for take in takes if take.path.is_file()]


def usable_s(dataset: Dataset | None) -> float:
    """Return how much speech a dataset of takes has, less what the user has excluded."""
    return summarise(dataset).total_s if dataset else 0.0


def keep_take(voice: Voice, take: CheckedTake, progress: Progress = ignore_progress) -> Dataset:
    """Add a take to the voice's dataset, in place of any earlier one of its prompt. The first makes the dataset."""
    if voice.reference is None:
        raise SwaraError(f"The voice {voice.name!r} holds no recording, so it is no clone that could be made closer.")
    marker = _marker_of(voice)
    with write_lock(datasets_folder() / ".takes"):
        dataset = takes_dataset(voice) or register(f"{voice.name} takes", fill=lambda x: (x / marker).touch())
        with holding(dataset.folder, "a new take"):
            rows = _read_rows(dataset)
            audio_file = f"takes/{time.time_ns()}.flac"  # A new name, since edits are to a file by its name.
            write_audio(dataset.root / audio_file, [take.samples])
            speaker = rows[0][2] if rows else voice.name
            kept = [row for row in rows if row[1] != take.prompt.text]
            new_row = [audio_file, take.prompt.text, speaker, take.prompt.language, ""]
            metadata_file.write_metadata(dataset.root / metadata_file.NAME, [*kept, new_row])
            for row in rows:
                if row not in kept and (dataset.root / row[0]).parent == dataset.root / "takes":
                    remove_file(dataset.root / row[0])
    refresh(dataset, progress)
    return dataset


def _read_rows(dataset: Dataset) -> list[list[str]]:
    path = dataset.root / metadata_file.NAME
    if not path.exists():
        return []
    try:
        lines = [line.strip() for line in read_text(path, _MAX_METADATA_BYTES).split("\n")]
        header, *rows = filter(any, csv.reader(lines, delimiter="|"))
        if tuple(header) != metadata_file.COLUMNS or any(len(row) != len(header) for row in rows):
            raise ValueError("its columns have changed")
    except (ValueError, csv.Error) as error:
        columns = "|".join(metadata_file.COLUMNS)
        raise SwaraError(f"No take can be added to {path}. It must have the columns {columns}.") from error
    return [list(map(metadata_file.unescape_formula, row)) for row in rows]


def _marker_of(voice: Voice) -> str:
    """Return the name of the empty file that marks a voice's dataset."""
    return f"voice-{recording_id(voice)}"
