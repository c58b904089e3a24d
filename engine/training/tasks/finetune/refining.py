"""Refining a clone: a short `finetune` run on the voice's own reference."""

from pathlib import Path

from engine.checkpoints.checkpoint import MODEL
from engine.errors import SwaraError
from engine.models.kokoro.cloning.enrolment import enrol, starting_speaker
from engine.models.kokoro.speaker import Speaker
from engine.models.voice import Consent, Reference, Voice
from engine.runtime.progress import Progress, progress_span
from engine.runtime.ranks import Ranks
from engine.training.config import load_preset
from engine.training.runs.folder import Run
from engine.training.session import train
from engine.training.task import Setup
from engine.training.tasks.finetune.examples import hold_out, make_examples
from engine.training.tasks.finetune.material import Material, load_kokoro
from engine.training.tasks.finetune.task import Finetune
from engine.voices.cloning import check_refinable

_PRESET = Path(__file__).with_name("refine.toml")
_HELD_OUT_S = 1.2
_KEPT_SHARE = 0.7  # Of what was learned. Part of it suits only the few words of the reference.


def refine_voice(
    reference: Reference, name: str, consent: Consent | None, folder: Path, progress: Progress, **choices: object
) -> Voice:
    """Fine-tune on a reference, and return the voice of the best step.

    The run is kept in `folder`, and goes on from there if it was stopped. `choices` override the preset.
    """
    check_refinable(reference, name)
    run = Run(folder)
    kokoro = load_kokoro(progress)
    if not run.exists:
        run.store(load_preset(str(_PRESET)).changed(choices))
    start = starting_speaker(reference)

    def make_task(setup: Setup) -> Finetune:
        setup.progress(0.0, "Aligning the recording with its words")
        examples = make_examples(kokoro, start, reference.samples, reference.transcript or "", reference.language)
        examples, held_out = hold_out(examples, _HELD_OUT_S)
        return Finetune(setup, kokoro, Material(examples, [held_out], start, reference.language, reference))

    train(run, Ranks.alone(), progress_span(progress, 0.0, 0.92), make=make_task)
    best = run.checkpoints.best()
    if best is None:
        raise SwaraError("Refining left no usable step. Try again, or use a cleaner recording.")
    trained = Speaker.parse(best.tensors(MODEL)).part_way_from(start, _KEPT_SHARE)
    speaker = enrol(kokoro.network, kokoro.symbols, reference, progress_span(progress, 0.92, 1.0), trained)
    return Voice(name, kokoro.base, speaker.to_fitted(), consent, reference)
