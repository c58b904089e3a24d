"""Refining a clone: a short `finetune` run on the voice's own reference."""

import dataclasses
from pathlib import Path

from engine.checkpoints.checkpoint import MODEL
from engine.errors import SwaraError
from engine.models.kokoro.cloning.accent import choose_accent
from engine.models.kokoro.cloning.enrolment import as_readable, enrol, starting_speaker, words_of
from engine.models.kokoro.speaker import Speaker
from engine.models.voice import Consent, Reference, Voice
from engine.runtime.progress import Progress, progress_span
from engine.runtime.ranks import Ranks
from engine.training.config import load_preset
from engine.training.runs.folder import Run
from engine.training.session import train
from engine.training.task import Setup
from engine.training.tasks.finetune.examples import Material, hold_out, load_kokoro, make_examples
from engine.training.tasks.finetune.task import Finetune
from engine.voices.cloning import check_refinable

_PRESET = Path(__file__).with_name("refine.toml")
_HELD_OUT_S = 0.6
_KEPT_SHARE = 0.8  # Of what was learned. Part of it suits only the few words of the reference.
# A cleaned reference is learned less closely, or the voice takes on what the noise and its removal did to the words.
_CLEANED_STEPS = 85
_CLEANED_KEPT_SHARE = 0.6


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
    kept_share = _KEPT_SHARE
    if reference.was_cleaned:
        choices.setdefault("max_steps", _CLEANED_STEPS)
        kept_share = _CLEANED_KEPT_SHARE
    if not run.exists:
        run.store(load_preset(str(_PRESET)).changed(choices))
    start = starting_speaker(readable, choose_accent(kokoro.network, kokoro.symbols, readable))

    def make_task(setup: Setup) -> Finetune:
        setup.progress(0.0, "Aligning the recording with its words")
        examples = make_examples(kokoro, start, reference.samples, *words)
        examples, held_out = hold_out(examples, _HELD_OUT_S)
        examples *= max(1, setup.config.batch_size)  # A clip has few, so a batch takes several crops of each.
        return Finetune(setup, kokoro, Material(examples, [held_out], start, readable.language, readable))

    train(run, Ranks.alone(), progress_span(progress, 0.0, 0.92), make=make_task, with_board=False)
    checkpoints = run.checkpoints.readable()
    if not checkpoints:
        raise SwaraError("Refining left no usable step. Try again, or use a cleaner recording.")
    trained = Speaker.parse(checkpoints[-1].tensors(MODEL)).part_way_from(start, kept_share)
    with_accent = dataclasses.replace(reference, accent=start.accent)  # It need not be guessed again.
    speaker = enrol(kokoro.network, kokoro.symbols, with_accent, progress_span(progress, 0.92, 1.0), trained)
    return Voice(name, kokoro.base, speaker.to_fitted(), consent, reference)
