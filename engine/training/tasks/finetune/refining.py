"""Refining a clone: a `finetune` run on the voice's own reference, or on that and a dataset of takes."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from engine.checkpoints.checkpoint import MODEL
from engine.corpus.dataset import NAME_PREFIX, Dataset
from engine.corpus.importing.sources import refresh
from engine.corpus.queries import kept_clips
from engine.corpus.summary import summarise
from engine.errors import SwaraError
from engine.models.kokoro.cloning.accent import choose_accent
from engine.models.kokoro.cloning.enrolment import as_readable, enrol, starting_speaker, words_of
from engine.models.kokoro.speaker import Speaker
from engine.models.voice import Consent, Reference, Voice
from engine.runtime.progress import Progress, progress_span
from engine.runtime.ranks import Ranks
from engine.storage.holds import holding
from engine.storage.integrity import value_checksum
from engine.training.config import load_preset
from engine.training.runs.folder import Run
from engine.training.session import train
from engine.training.task import Setup
from engine.training.tasks.finetune.examples import Material, gather_material, hold_out, load_kokoro, make_examples
from engine.training.tasks.finetune.task import Finetune, with_gentler_filter
from engine.voices.cloning import accent_of, check_refinable

_PRESET = Path(__file__).with_name("refine.toml")
_TAKES_PRESET = Path(__file__).with_name("takes.toml")
_HELD_OUT_S = 0.6
_KEPT_SHARE = 0.8  # Of what was learned. Part of it suits only the few words of the reference.
_PROSODY_KEPT_SHARE = 0.6  # A few sentences show less of a speaker's melody than of their sound.
# A cleaned reference is learned less closely, or the voice takes on what the noise and its removal did to the words.
_CLEANED_STEPS = 85
_CLEANED_KEPT_SHARE = 0.6
_STEPS_PER_S = 3.0  # Of the takes' speech.
_MAX_STEPS = 900


def refine_voice(
    reference: Reference, name: str, consent: Consent | None, folder: Path, progress: Progress, **choices: object
) -> Voice:
    """Fine-tune on a reference, and return the voice that it ends in.

    The run is kept in `folder`, and goes on from there if it was stopped. `choices` override the preset.
    """
    check_refinable(reference, name)
    run = Run(folder)
    kokoro = load_kokoro(progress)
    readable = as_readable(reference)
    words = words_of(readable)
    if words is None:
        raise SwaraError(f"Too few words can be made out to refine {name!r}. Clone it with its transcript typed.")
    config = load_preset(str(_PRESET))
    kept_share = _KEPT_SHARE
    if reference.was_cleaned:
        config = dataclasses.replace(config, max_steps=_CLEANED_STEPS, options=config.options | {"prosody": False})
        kept_share = _CLEANED_KEPT_SHARE
    if not run.exists:
        run.store(config.changed(choices))
    start = starting_speaker(readable, choose_accent(kokoro.network, kokoro.symbols, readable))

    def make_task(setup: Setup) -> Finetune:
        setup.progress(0.0, "Aligning the recording with its words")
        examples = make_examples(kokoro, start, reference.samples, *words)
        examples, held_out = hold_out(examples, _HELD_OUT_S)
        examples *= max(1, setup.config.batch_size)  # A clip has few, so a batch takes several crops of each.
        return Finetune(setup, kokoro, Material(examples, [held_out], start, readable.language, readable))

    speaker = _train_speaker(run, make_task, kept_share, _PROSODY_KEPT_SHARE, progress)
    return Voice(name, kokoro.base, speaker.to_fitted(), consent, reference)


def refine_on_takes(voice: Voice, dataset: Dataset, runs: Path, progress: Progress, **choices: object) -> Voice:
    """Fine-tune on a dataset of the speaker's, and return the voice that it ends in. The recording is kept.

    The run is kept under `runs`, and goes on from there if it was stopped and the clips are the same.
    """
    reference = as_readable(check_refinable(voice.reference, voice.name))
    kokoro = load_kokoro(progress)
    refresh(dataset, progress_span(progress, 0.0, 0.0))
    clips = [(clip["audio_hash"], clip["text"]) for clip in kept_clips(dataset)]
    run = Run(runs / value_checksum(clips, 16))
    num_steps = min(_MAX_STEPS, round(_STEPS_PER_S * (summarise(dataset).total_s + reference.duration_s)))
    config = run.config() if run.exists else load_preset(str(_TAKES_PRESET)).changed({"max_steps": num_steps} | choices)
    run.store(config.changed({"data_dir": NAME_PREFIX + dataset.name}))  # It may have been renamed.

    def make_task(setup: Setup) -> Finetune:
        material = gather_material(setup, kokoro, accent_of(voice))
        words = None if reference.was_cleaned else words_of(reference)
        examples = make_examples(kokoro, material.start, reference.samples, *words) if words else []
        return Finetune(setup, kokoro, dataclasses.replace(material, train=[*material.train, *examples], previews=()))

    with holding(dataset.folder, f"the training of {voice.name}"):
        speaker = _train_speaker(run, make_task, _KEPT_SHARE, _KEPT_SHARE, progress)
    return dataclasses.replace(voice, base=kokoro.base, fitted=speaker.to_fitted())


def _train_speaker(
    run: Run, make_task: Callable[[Setup], Finetune], kept_share: float, prosody_share: float, progress: Progress
) -> Speaker:
    """Train a run to its end, keep a share of what it learned, and fit the delivery and the timbre filter to that."""
    tasks = []

    def make(setup: Setup) -> Finetune:
        tasks.append(make_task(setup))
        return tasks[0]

    train(run, Ranks.alone(), progress_span(progress, 0.0, 0.92), make=make, with_board=False)
    checkpoints = run.checkpoints.readable()
    if not checkpoints:
        raise SwaraError("Refining left no usable step. Try again, or use a cleaner recording.")
    kokoro, material = tasks[0].kokoro, tasks[0].material
    trained = Speaker.parse(checkpoints[-1].tensors(MODEL)).part_way_from(material.start, kept_share, prosody_share)
    reference = dataclasses.replace(material.reference, accent=material.start.accent)  # It need not be guessed again.
    speaker = enrol(kokoro.network, kokoro.symbols, reference, progress_span(progress, 0.92, 1.0), trained)
    return with_gentler_filter(speaker, checkpoints[-1].step)
