"""Deletes datasets, runs and voices: says what depends on one, and moves it to the bin unless live work uses it.

What needs torch is imported late.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from engine.corpus.dataset import Dataset, dataset_folder, delete_dataset, load_dataset, names_dataset
from engine.errors import SwaraError
from engine.evaluation.store import comparisons_folder
from engine.jobs import training_jobs
from engine.jobs.corpus_jobs import corpus_job
from engine.jobs.refinements import delete_voice, refinement_of
from engine.jobs.state import Job
from engine.models.registry import needs_checkpoint
from engine.storage.bin import put_in_bin
from engine.storage.holds import check_not_held
from engine.storage.workspace import name_key
from engine.text.quoting import in_series
from engine.training.config import TrainConfig
from engine.training.runs.folder import Run, list_runs, load_run
from engine.voices import library

if TYPE_CHECKING:
    from engine.evaluation.systems import System


_CHECKPOINT_SETTINGS = ("init_from", "vocoder_from", "resume")


def needs_of_dataset(name: str) -> list[str]:
    """Return a sentence on the runs that train on a dataset, if any do."""
    runs = [run.name for run in _runs_on_dataset(name)]
    if not runs:
        return []
    return [f"{_subject('run', runs)} on it. Without it, training cannot go on with the same clips and edits."]


def _runs_on_dataset(name: str) -> list[Run]:
    """Return the runs whose data is a dataset, by whichever of its names."""
    dataset = Dataset(dataset_folder(name), "")
    with suppress(SwaraError):  # A damaged dataset is still known by its name.
        dataset = load_dataset(name)
    return [run for run, config in run_configs() if names_dataset(config.data_dir, dataset)]


def _runs_on_run(run: Run) -> list[Run]:
    """Return the other runs that take their starting weights or their vocoder from a run's checkpoints."""

    def builds_on_it(config: TrainConfig) -> bool:
        return any(Path(getattr(config, name)).is_relative_to(run.folder.resolve()) for name in _CHECKPOINT_SETTINGS)

    return [other for other, config in run_configs() if other != run and builds_on_it(config)]


def needs_of_run(name: str) -> list[str]:
    """Return a sentence on the voices that speak with a run's checkpoints, and one on the runs that build on them."""
    run = load_run(name)
    sentences = []
    if voices := voices_speaking_with({checkpoint.weights_hash for checkpoint in run.checkpoints.readable()}):
        sentences.append(f"{_subject('voice', voices)} on its checkpoints, and cannot speak without them.")
    if others := [other.name for other in _runs_on_run(run)]:
        sentences.append(f"{_subject('run', others)} on its checkpoints, for weights to start from or a vocoder.")
    return sentences


def needs_of_voice(name: str) -> list[str]:
    """Return a sentence on each thing that would go or change with a voice."""
    sentences = []
    if refinement_of(name):
        sentences.append("Its refinement is discarded with it.")
    if own := library.aliases_of(library.saved_name(name) or name):
        sentences.append(f"Speech clients that ask for {in_series(own)} get a starting voice in its place.")
    return sentences


def voices_speaking_with(weights_hashes: set[str]) -> list[str]:
    """Return the names of the saved voices that need a checkpoint with any of these weights."""
    names = []
    for name in library.saved_files():
        with suppress(SwaraError):
            voice = library.load_voice(name)
            if needs_checkpoint(voice) and voice.base.weights_hash in weights_hashes:
                names.append(voice.name)
    return names


def run_configs() -> Iterator[tuple[Run, TrainConfig]]:
    """Yield the runs whose settings can be read, with those."""
    for run in list_runs():
        with suppress(SwaraError):
            yield run, run.config()


def _subject(noun: str, names: list[str]) -> str:
    """Return 'The run a depends' or 'The runs a and b depend'."""
    listed = in_series(sorted(names, key=name_key), "and")
    return f"The {noun} {listed} depends" if len(names) == 1 else f"The {noun}s {listed} depend"


def remove_dataset(name: str) -> None:
    """Move a dataset to the bin, unless something is working on it."""
    from engine.training.runs.known_data import with_known_data, with_logged_speaker

    check_dataset_unused(name)
    for run in _runs_on_dataset(name):
        if not run.config().known_clips:  # It began with version 1 of the config, and would take any namesake.
            with suppress(SwaraError):
                run.store(with_known_data(with_logged_speaker(run, run.config())))
    delete_dataset(name)


def remove_run(name: str) -> None:
    """Move a run to the bin, unless it is running, is in use or has a pinned checkpoint."""
    run = load_run(name)
    check_run_unused(run)
    for checkpoint in run.checkpoints.readable():
        if checkpoint.is_pinned:
            raise SwaraError(f"Step {checkpoint.step} of {run.name} is pinned. Unpin it first.")
    put_in_bin("run", run.folder)


def remove_voice(name: str) -> None:
    """Move a saved voice to the bin, unless a comparison is being filled with it."""
    _check_not_compared(name, lambda system: system.kind == "voice" and name_key(system.source) == name_key(name))
    delete_voice(name)


def check_dataset_unused(name: str) -> None:
    """Refuse to delete or rename a dataset that live work uses."""
    from engine.jobs import dataset_jobs

    dataset_jobs.check_idle(name)
    _check_not_training(name, _runs_on_dataset(name))
    check_not_held(dataset_folder(name))
    for state in (corpus_job(kind).state() for kind in ("tokenize", "loader")):
        if state and state.is_active and names_dataset(state.arguments.get("given", ""), load_dataset(name)):
            raise SwaraError(f"{name} is in use by a {state.kind} job. Stop that first.")


def check_run_unused(run: Run) -> None:
    """Refuse to delete or rename a run that is running, or that live work uses."""
    training_jobs.check_idle(run)
    _check_not_training(run.name, _runs_on_run(run))
    _check_not_compared(run.name, lambda system: system.run == run.name)


def _check_not_training(name: str, runs: list[Run]) -> None:
    for run in runs:
        if training_jobs.job_of(run).is_active():
            raise SwaraError(f"{name} is in use by {run.name}, which is still running. Stop that first.")


def _check_not_compared(name: str, is_it: Callable[["System"], bool]) -> None:
    filling = {folder.parent.name for folder in comparisons_folder().glob("*/job") if Job(folder).is_active()}
    if not filling:
        return
    from engine.evaluation.comparison import list_comparisons, load_comparison

    for title, number in list_comparisons():
        if str(number) in filling and any(map(is_it, load_comparison(number).systems)):
            raise SwaraError(
                f"{name} is in use by the comparison {title}, which is still being filled. Stop that first."
            )
