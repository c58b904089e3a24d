"""A run's folder in the workspace."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from engine.checkpoints.checkpoint import Checkpoints
from engine.corpus.dataset import NAME_PREFIX
from engine.errors import SwaraError
from engine.storage.workspace import MAX_NAME_CHARS, check_name, name_key, workspace_root
from engine.training.config import TrainConfig, read_config, write_config
from engine.training.runs.metrics import Metrics


@dataclass(frozen=True)
class Run:
    """The folder of one training run: its config, checkpoints, metrics, samples and log."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def exists(self) -> bool:
        return (self.folder / "config.toml").is_file()

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.folder / "checkpoints")

    @property
    def metrics(self) -> Metrics:
        return Metrics(self.folder / "metrics.jsonl")

    def samples_of(self, step: int) -> Path:
        """Return the folder of a step's samples."""
        return self.folder / "samples" / f"step_{step}"

    def config(self) -> TrainConfig:
        return read_config(self.folder / "config.toml")

    def store(self, config: TrainConfig) -> None:
        write_config(config, self.folder / "config.toml")

    def log(self, message: str) -> None:
        """Add a line with the time to the run's log. A failure to write is ignored."""
        with contextlib.suppress(OSError), (self.folder / "log.txt").open("a", encoding="utf-8") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message}\n")

    def log_tail(self, max_bytes: int = 20_000) -> str:
        """Return the whole lines among the last `max_bytes` of the log."""
        try:
            with (self.folder / "log.txt").open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                start = file.seek(max(0, size - max_bytes))
                text = file.read().decode(errors="replace")
        except OSError:
            return ""
        return text.partition("\n")[2] if start else text


def runs_folder() -> Path:
    return workspace_root() / "runs"


def list_runs() -> list[Run]:
    runs = [Run(path.parent) for path in runs_folder().glob("[!.]*/config.toml")]
    return sorted(runs, key=lambda run: name_key(run.name))


def name_run(name: str) -> Run:
    """Return the run of that name, in any letter case, whether or not it exists yet."""
    name = check_name(name, "run")
    for run in list_runs():
        if name_key(run.name) == name_key(name):
            return run
    return Run(runs_folder() / name)


def unused_run_name(data_dir: str) -> str:
    """Name a run after its dataset."""
    try:
        stem = check_name(Path(data_dir.removeprefix(NAME_PREFIX)).stem[: MAX_NAME_CHARS - 5], "run")
    except SwaraError:
        stem = "run"
    name = stem
    number = 1
    while name_run(name).folder.exists():
        number += 1
        name = f"{stem} {number}"
    return name


def load_run(name: str) -> Run:
    """Return the run of that name, or refuse a name that no run has."""
    run = name_run(name)
    if not run.exists:
        known = ", ".join(other.name for other in list_runs()) or "none yet"
        raise SwaraError(f"There is no run called {name!r}. The runs are: {known}.")
    return run
