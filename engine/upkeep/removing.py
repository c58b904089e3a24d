"""Moves datasets, runs and voices to the bin, unless live work uses them. What needs torch is imported late."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from engine.corpus.dataset import dataset_folder, delete_dataset, load_dataset, names_dataset
from engine.errors import SwaraError
from engine.evaluation.store import comparisons_folder
from engine.jobs import training_jobs
from engine.jobs.corpus_jobs import corpus_job
from engine.jobs.refinements import delete_voice
from engine.jobs.state import Job
from engine.storage.bin import put_in_bin
from engine.storage.holds import check_not_held
from engine.storage.workspace import name_key
from engine.training.runs.folder import Run, load_run
from engine.upkeep.dependents import runs_on_dataset, runs_on_run

if TYPE_CHECKING:
    from engine.evaluation.systems import System


def remove_dataset(name: str) -> None:
    """Move a dataset to the bin, unless something is working on it."""
    from engine.training.runs.known_data import with_known_data, with_logged_speaker

    check_dataset_unused(name)
    for run in runs_on_dataset(name):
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
    _check_not_training(name, runs_on_dataset(name))
    check_not_held(dataset_folder(name))
    for state in (corpus_job(kind).state() for kind in ("tokenize", "loader")):
        if state and state.is_active and names_dataset(state.arguments.get("given", ""), load_dataset(name)):
            raise SwaraError(f"{name} is in use by a {state.kind} job. Stop that first.")


def check_run_unused(run: Run) -> None:
    """Refuse to delete or rename a run that is running, or that live work uses."""
    training_jobs.check_idle(run)
    _check_not_training(run.name, runs_on_run(run))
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
