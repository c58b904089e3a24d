"""Building a comparison, as a job, and acting on its verdict."""

import dataclasses
from collections.abc import Sequence

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison, create_comparison, delete_comparison, load_comparison
from engine.evaluation.grid import render_cells, score_cells
from engine.evaluation.listening.trials import verdict_on
from engine.evaluation.material import Material, from_dataset, typed_prompts
from engine.evaluation.systems import System, base_system
from engine.jobs.launching import launch
from engine.jobs.state import Job
from engine.models.voice import Consent
from engine.runtime.progress import Progress, progress_span
from engine.training.previews import golden_prompts
from engine.training.runs.folder import name_run
from engine.voices import library


def job_of(comparison: Comparison) -> Job:
    return Job(comparison.folder / "job")


def gather(
    systems: Sequence[System], data_dir: str, speaker: str, num_held_out: int, typed: str, progress: Progress
) -> Material:
    """With no dataset given, it is that of the first run among the systems, or else a voice lends its recording."""
    prompts = typed_prompts(typed)
    runs = [run for system in systems if system.run and (run := name_run(system.run)).exists]
    if not data_dir and runs:
        data_dir, speaker = runs[0].config().data_dir, speaker or runs[0].config().speaker
    if data_dir:
        material = from_dataset(data_dir, speaker, num_held_out, progress)
        return dataclasses.replace(material, prompts=[*material.prompts, *prompts])
    references = (library.resolve_voice(system.source).reference for system in systems if system.kind == "voice")
    if (reference := next(filter(None, references), None)) is None:
        raise SwaraError(
            "A comparison needs a recording of the speaker. Choose a dataset, or a voice that was cloned here."
        )
    return Material(prompts or typed_prompts(golden_prompts()[reference.language]), reference, [reference.samples])


def start_comparison(title: str, systems: Sequence[System], material: Material, seed: int) -> Comparison:
    """It joins no queue, so that a run's checkpoints can be compared while it trains."""
    comparison = create_comparison(title, [base_system(), *systems], material, seed)
    launch(job_of(comparison), "grid", {"number": comparison.id})
    return comparison


def fill(progress: Progress, number: int) -> str:
    render_cells(load_comparison(number), progress_span(progress, 0.0, 0.5))
    score_cells(load_comparison(number), progress_span(progress, 0.5, 1.0))
    return ""


def remove_comparison(comparison: Comparison) -> None:
    if (state := job_of(comparison).state()) and state.is_active:
        raise SwaraError("The grid is still being filled. Stop that first.")
    delete_comparison(comparison)


def keep_winner(comparison: Comparison, question: str, name: str, consent: Consent, progress: Progress) -> str:
    """Pin the winner and save it as a voice. Return a sentence that says what was done."""
    verdict = verdict_on(comparison, question)
    if verdict is None or verdict.winner is None:
        raise SwaraError("This question has no winner yet. Listen to more trials.")
    system = comparison.systems[verdict.winner]
    if system.kind == "voice":
        return f"{system.name} is one of your voices already."
    name = library.check_new_name(name.strip() or library.unused_name(system.name[-60:].strip()))
    voice = system.voice(comparison.reference(), progress)
    if system.kind == "checkpoint":
        system.checkpoint().pin()
    library.save_voice(dataclasses.replace(voice, name=name, consent=consent))
    return f"{system.name} is {'pinned, and ' * (system.kind == 'checkpoint')}saved as the voice {name}."
