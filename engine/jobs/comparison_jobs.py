"""Building a comparison, as a job, and acting on its verdict."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

from engine.corpus.dataset import by_name
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.selection import NO_STRANGERS, hold_out_speakers, select_clips
from engine.errors import Cancelled, SwaraError
from engine.evaluation.comparison import Comparison, create_comparison, delete_comparison, load_comparison
from engine.evaluation.grid import render_cells, score_cells
from engine.evaluation.listening import verdict_on
from engine.evaluation.material import Material, Prompt, fixed_prompts, from_dataset, spare_prompts, typed_prompts
from engine.evaluation.store import comparisons_folder
from engine.evaluation.systems import System, base_system
from engine.jobs.state import Job
from engine.jobs.worker import launch
from engine.models.registry import free_large_model, model_named
from engine.models.voice import Consent, Reference
from engine.runtime.model_thread import on_model_thread
from engine.runtime.progress import Progress, progress_span
from engine.storage.workspace import tidy_name
from engine.text.languages.registry import get_language
from engine.text.quoting import counted
from engine.training.runs.folder import Run, name_run
from engine.training.runs.following import is_followed
from engine.training.runs.known_data import speaker_of, with_dataset_found, with_logged_speaker
from engine.voices import library


def job_of(comparison: Comparison) -> Job:
    return Job.inside(comparison.folder)


def gather(
    systems: Sequence[System],
    data_dir: str,
    speaker: str,
    num_held_out: int,
    typed: str,
    progress: Progress,
    advise: Callable[[str], None] = warnings.warn,
) -> Material:
    """Collect a comparison's prompts, and the recordings of its speaker.

    With no dataset given, that of the first run among the systems is used, or else the recording of the first voice.
    """
    prompts = typed_prompts(typed, advise)
    run = _first_run(systems)
    if run and not data_dir:
        config = with_dataset_found(with_logged_speaker(run, run.config()))
        data_dir = config.data_dir
        try:
            speaker_of(open_dataset(by_name(data_dir), progress), config)  # It refuses other recordings of that name.
        except SwaraError as error:
            if isinstance(error, Cancelled) or not is_followed(run):
                raise
            raise SwaraError(
                f"{run.name} is followed from the Hub, and its recordings are not on this computer. "
                "Give a clip of the speaker, or choose a dataset."
            ) from error
    if data_dir:
        material = material_for(systems, by_name(data_dir), speaker, num_held_out, progress, advise)
        held_out = _topped_up_prompts(num_held_out, material, advise)
        return dataclasses.replace(material, prompts=[*held_out, *prompts])
    reference = _first_reference(systems)
    if not prompts:
        prompts = typed_prompts(get_language(reference.language).sentences.golden_prompt)
    return Material(prompts, reference, [reference.samples])


def material_for(
    systems: Sequence[System],
    data_dir: str,
    speaker: str,
    num_prompts: int,
    progress: Progress,
    advise: Callable[[str], None],
) -> Material:
    """Gather a speaker's material. With none given, it is one whom the first run holds out, or the one it learned."""
    strangers: list[str] = []
    if run := _first_run(systems):
        dataset = open_dataset(data_dir, progress)
        with suppress(SwaraError):  # It may be another dataset than the run's.
            config = with_logged_speaker(run, run.config())
            if config.strangers not in ("", NO_STRANGERS):
                strangers = hold_out_speakers(select_clips(dataset), config.strangers).strangers
            speaker = speaker or speaker_of(dataset, config) or ""
        if strangers and not speaker:
            speaker = strangers[0]
            advise(f"{speaker} is cloned. The speakers whom {run.name} has never heard are: {', '.join(strangers)}.")
    return from_dataset(data_dir, speaker, num_prompts, progress, is_unheard=speaker in strangers)


def _topped_up_prompts(num_wanted: int, material: Material, advise: Callable[[str], None]) -> list[Prompt]:
    """Add fixed sentences to held-out prompts that are too few. A clip that was trained on would flatter a run."""
    num_held_out = len(material.prompts)
    added = spare_prompts(material.reference.language)[: num_wanted - num_held_out]
    if num_held_out < num_wanted:
        advise(
            f"The dataset holds out only {counted(num_held_out, 'clip')} of this speaker, since runs train on the "
            f"rest. With {counted(len(added), 'fixed sentence')}, that makes {num_held_out + len(added)} of the "
            f"{num_wanted} prompts."
        )
    return [*material.prompts, *added]


def material_from_clip(reference: Reference, typed: str, advise: Callable[[str], None] = warnings.warn) -> Material:
    """Return the material for a speaker of whom there is one clip. With no prompts typed, fixed ones are said."""
    prompts = typed_prompts(typed, advise) or fixed_prompts(reference.language)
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
    start_filling(comparison)
    return comparison


def start_filling(comparison: Comparison) -> None:
    """Start the job that makes what the grid lacks."""
    on_model_thread(free_large_model)  # The job loads its own.
    launch(job_of(comparison), "grid", {"number": comparison.id})


def fill(progress: Progress, number: int) -> str:
    """Do the `grid` job: synthesise each prompt with each system, and score the results."""
    render_cells(load_comparison(number), progress_span(progress, 0.0, 0.5))
    score_cells(load_comparison(number), progress_span(progress, 0.5, 1.0))
    return ""


def remove_comparison(number: int) -> None:
    """Move a comparison to the bin, unless its grid is being filled."""
    if Job.inside(comparisons_folder() / str(number)).is_active():
        raise SwaraError("The grid is still being filled. Stop that first.")
    delete_comparison(number)


def winner_of(comparison: Comparison, question: str) -> System | None:
    verdict = verdict_on(comparison, question)
    return None if verdict is None or verdict.winner is None else comparison.systems[verdict.winner]


def keep_system(
    comparison: Comparison, system: System, name: str, consent: Consent, progress: Progress, replace: bool = False
) -> tuple[str, str]:
    """Pin one of a comparison's systems and save it as a voice. Return its name, and a sentence on what was done."""
    if system.kind == "voice":
        return system.name, f"{system.name} is one of your voices already."
    name = library.check_new_name(name.strip() or library.unused_name(tidy_name(system.name[-60:], "Winner")), replace)
    voice = system.voice(comparison.reference(), progress)
    done = "saved"
    if system.kind == "checkpoint":
        system.checkpoint().pin()
        done = "pinned, and saved"
    library.save_voice(dataclasses.replace(voice, name=name, consent=consent), replace)
    return name, f"{system.name} is {done} as the voice {name}."
