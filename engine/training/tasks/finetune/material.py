"""Chooses and aligns the speech that a fine-tuning run learns from."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from engine.corpus.excerpts import first_clips, joined_reference, samples_of
from engine.errors import SwaraError
from engine.models.kokoro.cloning.enrolment import starting_table
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.speaker import Speaker
from engine.models.registry import load_model
from engine.models.voice import Reference
from engine.runtime.progress import Progress, progress_span
from engine.training.data import open_data
from engine.training.task import Setup
from engine.training.tasks.finetune.examples import CACHE_FOLDER, Example, make_examples
from engine.voices.trained import keep_reference

_REFERENCE_S = 20.0
_MAX_HELD_OUT_S = 20.0
# Two slow cores align two minutes of speech in a minute. This much for each minute of a budget costs an eighth of it.
_CPU_SPEECH_PER_BUDGET = 0.25


@dataclass(frozen=True, eq=False)
class Material:
    train: Sequence[Example]
    held_out: Sequence[Example]
    start: Speaker  # The blend that the changes are added to.
    language: str  # Of that blend.
    reference: Reference  # What the timbre filter is fitted on.
    previews: Sequence[tuple[str, str]] = ()  # Languages, each with the speaker's gender if that is known.


def load_kokoro(progress: Progress) -> KokoroModel:
    model = load_model(progress=progress)
    assert isinstance(model, KokoroModel)
    return model


def gather_material(setup: Setup, kokoro: KokoroModel) -> Material:
    config, options = setup.config, setup.config.task_options()
    dataset, selection = open_data(config, progress_span(setup.progress, 0.0, 0.1), lambda message: None)
    allowed_s = 60 * options.speech_minutes
    if config.max_minutes and setup.device.type == "cpu":
        allowed_s = min(allowed_s, 60 * max(1.0, _CPU_SPEECH_PER_BUDGET * config.max_minutes))
    train = first_clips(dataset, selection.train, allowed_s)
    held_out = first_clips(dataset, selection.validation, min(_MAX_HELD_OUT_S, allowed_s / 10))
    if len(train) < len(selection.train):
        minutes = sum(clip["duration_s"] for clip in train) / 60
        setup.say(f"Of those, {len(train):,} clips ({minutes:.1f} minutes) are used, to suit the preset and the time.")

    pitches_hz = [clip["pitch_hz"] for clip in train if clip["pitch_hz"]]
    if not pitches_hz:
        raise SwaraError(f"No pitch was found in {dataset.name}. Fine-tuning needs a normal speaking voice.")
    languages = Counter(clip["language"] for clip in train)
    origin = setup.origin or {
        "start_hz": round(statistics.median(pitches_hz)),
        "language": max(languages, key=languages.__getitem__),
    }
    start = Speaker(starting_table(origin["start_hz"], origin["language"]), pitch_hz=origin["start_hz"])

    examples: tuple[list[Example], list[Example]] = [], []
    for number, clip in enumerate(clips := [*train, *held_out]):
        setup.progress(0.1 + 0.9 * number / len(clips), f"Aligning clip {number + 1:,} of {len(clips):,}")
        samples = samples_of(dataset, clip)
        try:
            made = make_examples(kokoro, start, samples, clip["text"], clip["language"], dataset.folder / CACHE_FOLDER)
        except SwaraError as error:
            setup.say(f"{clip['audio_file']} is left out. {error}")
        else:
            examples[number >= len(train)].extend(made)
    if not all(examples):
        raise SwaraError(f"Too few clips of {dataset.name} match their transcripts. Check them in the Dataset tab.")

    reference = joined_reference(dataset, train, min(_REFERENCE_S, allowed_s))
    if setup.folder:
        keep_reference(setup.folder, reference, kokoro.base)
    previews = [(language, train[0]["gender"]) for language in sorted(languages)]
    return Material(*examples, start, origin["language"], reference, previews)
