"""Building a comparison, as a job, and acting on its verdict."""

import dataclasses
from collections.abc import Sequence

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison, create_comparison, delete_comparison, load_comparison
from engine.evaluation.grid import render_cells, score_cells
from engine.evaluation.listening.trials import verdict_on
from engine.evaluation.material import Material, fixed_prompts, from_dataset, typed_prompts
from engine.evaluation.systems import System, base_system
from engine.jobs.launching import launch
from engine.jobs.state import Job
from engine.models.large import free_large_model
from engine.models.registry import model_named
from engine.models.voice import Consent, Reference
from engine.runtime.progress import Progress, progress_span
from engine.text.languages.registry import get_language
from engine.training.runs.folder import Run, name_run
from engine.voices import library


def job_of(comparison: Comparison) -> Job:
    return Job(comparison.folder / "job")


def gather(
    systems: Sequence[System], data_dir: str, speaker: str, num_held_out: int, typed: str, progress: Progress
) -> Material:
    """Collect a comparison's prompts, and the recordings of its speaker.

    With no dataset given, that of the first run among the systems is used, or else the recording of the first voice.
    """
    prompts = typed_prompts(typed)
    run = None if data_dir else _first_run(systems)
    if run:
        config = run.config()
        data_dir = config.data_dir
        speaker = speaker or config.speaker
    if data_dir:
        material = from_dataset(data_dir, speaker, num_held_out, progress)
        return dataclasses.replace(material, prompts=[*material.prompts, *prompts])
    reference = _first_reference(systems)
    if not prompts:
        prompts = typed_prompts(get_language(reference.language).sentences.golden_prompt)
    return Material(prompts, reference, [reference.samples])


def gather_from_clip(reference: Reference, typed: str) -> Material:
    """Return the material for a speaker of whom there is one clip. With no prompts typed, fixed ones are said."""
    prompts = typed_prompts(typed) or fixed_prompts(reference.language)
    return Material(prompts, reference, [reference.samples])


def _first_run(systems: Sequence[System]) -> Run | None:
    runs = [name_run(system.run) for system in systems if system.run]
    return next((run for run in runs if run.exists), None)


def _first_reference(systems: Sequence[System]) -> Reference:
    for system in systems:
        if system.kind == "voice":
            reference = library.resolve_voice(system.source).reference
            if reference:
                return reference
    raise SwaraError(
        "A comparison needs a recording of the speaker. Give a clip, a dataset, or a voice that was cloned here."
    )


def start_comparison(title: str, systems: Sequence[System], material: Material, seed: int) -> Comparison:
    """Create a comparison of the systems and the base, and start filling its grid.

    It joins no queue, so that a run's checkpoints can be compared while it trains.
    """
    base = base_system()
    if all(system.kind == "base" for system in systems):  # Among models, it goes by its own name.
        base = dataclasses.replace(base, name=model_named(None).title)
    comparison = create_comparison(title, [base, *systems], material, seed)
    free_large_model()  # The job loads its own.
    launch(job_of(comparison), "grid", {"number": comparison.id})
    return comparison


def fill(progress: Progress, number: int) -> str:
    """Do the `grid` job: have each system say each prompt, and score the results."""
    render_cells(load_comparison(number), progress_span(progress, 0.0, 0.5))
    score_cells(load_comparison(number), progress_span(progress, 0.5, 1.0))
    return ""


def remove_comparison(comparison: Comparison) -> None:
    """Delete a comparison, unless its grid is being filled."""
    if job_of(comparison).is_active():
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
    done = "saved"
    if system.kind == "checkpoint":
        system.checkpoint().pin()
        done = "pinned, and saved"
    library.save_voice(dataclasses.replace(voice, name=name, consent=consent))
    return f"{system.name} is {done} as the voice {name}."
