"""Chooses and aligns the speech that a fine-tuning run learns from."""

import dataclasses
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from engine.corpus.excerpts import first_clips, joined_reference, samples_of
from engine.errors import SwaraError
from engine.models.kokoro.cloning.accent import choose_accent, known_accent
from engine.models.kokoro.cloning.enrolment import starting_language, starting_table
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.record import ACCENTS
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
    """The aligned speech of one speaker, and the voice that training starts from."""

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
    """Choose as many of the dataset's clips as the preset and the time allow, and align them."""
    dataset, selection = open_data(setup.config, progress_span(setup.progress, 0.0, 0.1), lambda message: None)
    allowed_s = _allowed_speech_s(setup)
    train = first_clips(dataset, selection.train, allowed_s)
    held_out = first_clips(dataset, selection.validation, min(_MAX_HELD_OUT_S, allowed_s / 10))
    if len(train) < len(selection.train):
        minutes = sum(clip["duration_s"] for clip in train) / 60
        setup.say(f"Of those, {len(train):,} clips ({minutes:.1f} minutes) are used, to suit the preset and the time.")

    pitches_hz = [clip["pitch_hz"] for clip in train if clip["pitch_hz"]]
    if not pitches_hz:
        raise SwaraError(f"No pitch was found in {dataset.name}. Fine-tuning needs a normal speaking voice.")
    languages = Counter(clip["language"] for clip in train)
    reference = joined_reference(dataset, train, min(_REFERENCE_S, allowed_s))
    if setup.origin:
        accent = setup.origin.get("accent") or known_accent(reference) or ACCENTS[0]
        start_hz = setup.origin["start_hz"]
        start_language = setup.origin["language"]
    else:
        accent = choose_accent(kokoro.network, kokoro.symbols, reference)
        start_hz = round(statistics.median(pitches_hz))
        start_language = starting_language(languages.most_common(1)[0][0], accent)
    start = Speaker(starting_table(start_hz, start_language), accent, pitch_hz=start_hz)

    train_examples: list[Example] = []
    held_out_examples: list[Example] = []
    clips = [*train, *held_out]
    cache = dataset.folder / CACHE_FOLDER
    for number, clip in enumerate(clips):
        setup.progress(0.1 + 0.9 * number / len(clips), f"Aligning clip {number + 1:,} of {len(clips):,}")
        samples = samples_of(dataset, clip)
        try:
            examples = make_examples(kokoro, start, samples, clip["text"], clip["language"], cache)
        except SwaraError as error:
            setup.say(f"{clip['audio_file']} is left out. {error}")
            continue
        if number < len(train):
            train_examples.extend(examples)
        else:
            held_out_examples.extend(examples)
    if not train_examples or not held_out_examples:
        raise SwaraError(f"Too few clips of {dataset.name} match their transcripts. Check them in the Dataset tab.")

    if setup.folder:
        keep_reference(setup.folder, reference, kokoro.base)
    reference = dataclasses.replace(reference, accent=accent)  # Checkpoints speak with the phonemes they learned.
    previews = [(language, train[0]["gender"]) for language in sorted(languages)]
    return Material(train_examples, held_out_examples, start, start_language, reference, previews)


def _allowed_speech_s(setup: Setup) -> float:
    """Return the most speech to learn from. On a CPU, a time budget limits how much can be aligned."""
    config = setup.config
    minutes = config.task_options().speech_minutes
    if config.max_minutes and setup.device.type == "cpu":
        minutes = min(minutes, max(1.0, _CPU_SPEECH_PER_BUDGET * config.max_minutes))
    return 60 * minutes
