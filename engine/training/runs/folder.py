"""A run's folder in the workspace."""

import contextlib
import itertools
import time
from dataclasses import dataclass
from pathlib import Path

from engine.checkpoints.manager import Checkpoints
from engine.errors import SwaraError
from engine.storage.workspace import MAX_NAME_CHARS, check_name, name_key, workspace_root
from engine.training.config import TrainConfig, read_config, write_config
from engine.training.runs.metrics import Metrics


@dataclass(frozen=True)
class Run:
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
        return self.folder / "samples" / f"step_{step}"

    def config(self) -> TrainConfig:
        return read_config(self.folder / "config.toml")

    def store(self, config: TrainConfig) -> None:
        write_config(config, self.folder / "config.toml")

    def log(self, message: str) -> None:
        with contextlib.suppress(OSError), (self.folder / "log.txt").open("a", encoding="utf-8") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message}\n")

    def log_tail(self, max_bytes: int = 20_000) -> str:
        try:
            with (self.folder / "log.txt").open("rb") as file:
                start = file.seek(max(0, file.seek(0, 2) - max_bytes))
                text = file.read().decode(errors="replace")
        except OSError:
            return ""
        return text.partition("\n")[2] if start else text


def runs_folder() -> Path:
    return workspace_root() / "runs"


def list_runs() -> list[Run]:
    return sorted(
        (Run(path.parent) for path in runs_folder().glob("*/config.toml")), key=lambda run: name_key(run.name)
    )


def name_run(name: str) -> Run:
    """Return the run of that name, in any letter case, whether or not it exists yet."""
    name = check_name(name, "run")
    return next((run for run in list_runs() if name_key(run.name) == name_key(name)), Run(runs_folder() / name))


def unused_run_name(data_dir: str) -> str:
    """Name a run after its dataset."""
    try:
        stem = check_name(Path(data_dir).stem[: MAX_NAME_CHARS - 5], "run")
    except SwaraError:
        stem = "run"
    names = (stem if number == 1 else f"{stem} {number}" for number in itertools.count(1))
    return next(name for name in names if not name_run(name).folder.exists())


def load_run(name: str) -> Run:
    run = name_run(name)
    if not run.exists:
        known = ", ".join(other.name for other in list_runs()) or "none yet"
        raise SwaraError(f"There is no run called {name!r}. The runs are: {known}.")
    return run
