"""Renames, deletes and restores datasets and runs. What refers to a thing follows it, and what is in use stays."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.corpus.dataset import NAME_PREFIX, dataset_folder, datasets_folder, delete_dataset, load_dataset
from engine.errors import SwaraError
from engine.evaluation.comparison import comparisons_folder, list_comparisons, load_comparison, restore_comparison
from engine.evaluation.systems import System
from engine.jobs import dataset_jobs, training_jobs
from engine.jobs.corpus_jobs import corpus_job
from engine.jobs.refinements import delete_voice
from engine.jobs.state import Job
from engine.speech.chapters.store import chapters_folder
from engine.storage.bin import Binned, put_in_bin, take_from_bin
from engine.storage.files import rename
from engine.storage.holds import check_not_held
from engine.storage.workspace import check_name, name_key, unused_name
from engine.training.runs.folder import Run, load_run, runs_folder
from engine.training.runs.known_data import names_dataset, with_known_data, with_logged_speaker
from engine.training.runs.planning import PATH_SETTINGS
from engine.upkeep.dependents import run_configs, runs_on_dataset, runs_on_run
from engine.voices.library import restore_voice

# Where things of a kind live, and where the job of each is in its folder.
_HOMES: dict[str, tuple[Callable[[], Path], str]] = {
    "dataset": (datasets_folder, "job"),
    "run": (runs_folder, "."),
    "chapter": (chapters_folder, "job"),
}


def rename_dataset(name: str, new_name: str) -> str:
    """Rename a dataset that nothing is working on, and return its new name."""
    _check_dataset_unused(name)
    return _rename("dataset", dataset_folder(name), new_name)


def remove_dataset(name: str) -> None:
    """Move a dataset to the bin, unless something is working on it."""
    _check_dataset_unused(name)
    for run in runs_on_dataset(name):
        if not run.config().known_clips:  # It began with version 1 of the config, and would take any namesake.
            with suppress(SwaraError):
                run.store(with_known_data(with_logged_speaker(run, run.config())))
    delete_dataset(name)


def rename_run(name: str, new_name: str) -> str:
    """Rename a run that is not running or in use, and return its new name."""
    run = load_run(name)
    _check_run_unused(run)
    return _rename("run", run.folder, new_name)


def remove_run(name: str) -> None:
    """Move a run to the bin, unless it is running, is in use or has a pinned checkpoint."""
    run = load_run(name)
    _check_run_unused(run)
    for checkpoint in run.checkpoints.readable():
        if checkpoint.is_pinned:
            raise SwaraError(f"Step {checkpoint.step} of {run.name} is pinned. Unpin it first.")
    put_in_bin("run", run.folder)


def remove_voice(name: str) -> None:
    """Move a saved voice to the bin, unless a comparison is being filled with it."""
    _check_not_compared(name, lambda system: system.kind == "voice" and name_key(system.source) == name_key(name))
    delete_voice(name)


def _check_dataset_unused(name: str) -> None:
    dataset_jobs.check_idle(name)
    _check_not_training(name, runs_on_dataset(name))
    check_not_held(dataset_folder(name))
    for state in (corpus_job(kind).state() for kind in ("tokenize", "loader")):
        if state and state.is_active and names_dataset(state.arguments.get("given", ""), load_dataset(name)):
            raise SwaraError(f"{name} is in use by a {state.kind} job. Stop that first.")


def _check_run_unused(run: Run) -> None:
    training_jobs.check_idle(run)
    _check_not_training(run.name, runs_on_run(run))
    _check_not_compared(run.name, lambda system: system.run == run.name)


def _check_not_training(name: str, runs: list[Run]) -> None:
    for run in runs:
        if training_jobs.job_of(run).is_active():
            raise SwaraError(f"{name} is in use by {run.name}, which is still running. Stop that first.")


def _check_not_compared(name: str, is_it: Callable[[System], bool]) -> None:
    for title, number in list_comparisons():
        if Job(comparisons_folder() / str(number) / "job").is_active() and any(
            map(is_it, load_comparison(number).systems)
        ):
            raise SwaraError(
                f"{name} is in use by the comparison {title}, which is still being filled. Stop that first."
            )


def restore(binned: Binned) -> str:
    """Take a thing out of the bin, and return its name. That has a number after it if it has been taken meanwhile."""
    if binned.kind == "voice":
        return restore_voice(binned)
    if binned.kind == "comparison":
        return restore_comparison(binned).title
    if binned.kind not in _HOMES:
        raise SwaraError(f"This Swara cannot restore a {binned.kind}. Update Swara.")
    home = _HOMES[binned.kind][0]()
    folder = home / unused_name(binned.name, (path.name for path in home.glob("*")))
    take_from_bin(binned, folder)
    _retarget_job(binned.kind, home / binned.name, folder)
    return folder.name


def _rename(kind: str, old: Path, new_name: str) -> str:
    new = old.with_name(check_name(new_name, kind))
    if name_key(new.name) in {name_key(path.name) for path in old.parent.iterdir() if path != old}:
        raise SwaraError(f"There is already a {kind} called {new.name!r}. Choose another name.")
    rename(old, new)
    _retarget_job(kind, old, new)
    names = {old.name: new.name, NAME_PREFIX + old.name: NAME_PREFIX + new.name} if kind == "dataset" else {}
    for run, config in list(run_configs()):
        moved: dict[str, Any] = {setting: _moved(getattr(config, setting), old, new) for setting in PATH_SETTINGS}
        moved["data_dir"] = names.get(config.data_dir, moved["data_dir"])
        if dataclasses.replace(config, **moved) != config:
            run.store(dataclasses.replace(config, **moved))
    return new.name


def _retarget_job(kind: str, old: Path, new: Path) -> None:
    """Have a folder's job resume under the folder's new name."""

    def change(arguments: dict[str, Any]) -> dict[str, Any]:
        changed = arguments | {"name": new.name}
        if "recordings" in arguments:
            changed["recordings"] = [_moved(path, old, new) for path in arguments["recordings"]]
        return changed

    if old != new:
        Job(new / _HOMES[kind][1]).change_arguments(change)


def _moved(path: str, old: Path, new: Path) -> str:
    """Return where a path is now, if it was in the folder `old`."""
    for spelling in (old, old.parent.resolve() / old.name):
        if Path(path).is_relative_to(spelling):
            return str(spelling.with_name(new.name) / Path(path).relative_to(spelling))
    return path
