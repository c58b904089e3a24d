"""Renames datasets and runs, and takes things out of the bin. What refers to a thing follows it."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.corpus.dataset import NAME_PREFIX, dataset_folder, datasets_folder
from engine.errors import SwaraError
from engine.jobs.state import Job
from engine.speech.chapters.store import chapters_folder
from engine.storage.bin import Binned, take_from_bin
from engine.storage.files import rename
from engine.storage.workspace import check_name, name_key, unused_name
from engine.training.runs.folder import load_run, runs_folder
from engine.training.runs.planning import PATH_SETTINGS
from engine.upkeep.removing import check_dataset_unused, check_run_unused, run_configs
from engine.voices.library import restore_voice

# Where things of a kind live, and where the job of each is in its folder.
_HOMES: dict[str, tuple[Callable[[], Path], str]] = {
    "dataset": (datasets_folder, "job"),
    "run": (runs_folder, "."),
    "chapter": (chapters_folder, "job"),
}


def rename_dataset(name: str, new_name: str) -> str:
    """Rename a dataset that nothing is working on, and return its new name."""
    check_dataset_unused(name)
    return _rename("dataset", dataset_folder(name), new_name)


def rename_run(name: str, new_name: str) -> str:
    """Rename a run that is not running or in use, and return its new name."""
    run = load_run(name)
    check_run_unused(run)
    return _rename("run", run.folder, new_name)


def restore(binned: Binned) -> str:
    """Take a thing out of the bin, and return its name. That has a number after it if it has been taken meanwhile."""
    if binned.kind == "voice":
        return restore_voice(binned)
    if binned.kind == "comparison":
        from engine.evaluation.comparison import restore_comparison  # It imports torch.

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
