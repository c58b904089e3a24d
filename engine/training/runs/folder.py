"""A run's folder in the workspace, with its metrics: in `metrics.jsonl`, and for TensorBoard if that is installed.

Each line of the metrics has `step`; training lines have `loss`, and validation lines `val_loss`.
"""

import contextlib
import importlib.util
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.checkpoints.checkpoint import Checkpoint, Checkpoints, read_checkpoint
from engine.corpus.dataset import NAME_PREFIX
from engine.errors import SwaraError
from engine.storage.atomic import write_json_lines
from engine.storage.journal import append_entries, is_torn, read_entries
from engine.storage.workspace import MAX_NAME_CHARS, check_name, name_key, workspace_root
from engine.training.config import TrainConfig, read_config, write_config

Record = dict[str, float]


@dataclass(frozen=True)
class Metrics:
    path: Path

    def add(self, record: Record) -> None:
        """Append a record. A full disk costs a point on a curve here, and it is the next save that reports it."""
        with suppress(OSError):
            append_entries(self.path, [record])

    def is_cut(self) -> bool:
        """Return whether the file is empty though steps were saved, or ends in the middle of a line."""
        try:
            if not self.path.stat().st_size:
                return any(self.path.parent.glob("checkpoints/step_*"))
            return is_torn(self.path)
        except FileNotFoundError:
            return False

    def last_step(self) -> int:
        return max((int(record["step"]) for record in self.read(last_bytes=10_000)), default=0)

    def read(self, last_bytes: int = 0) -> list[Record]:
        """Return all records, or those in the file's `last_bytes`. A torn line is skipped.

        A checkpoint's scores come late, in a line of their own, and are joined to the record of its validation.
        """
        records: list[Record] = []
        validations: dict[float, Record] = {}
        for entry in read_entries(self.path, last_bytes):
            if not isinstance(entry, dict) or not isinstance(entry.get("step"), int):
                continue
            if "val_loss" in entry and validations.setdefault(entry["step"], entry) is not entry:
                validations[entry["step"]].update(entry)
            else:
                records.append(entry)
        return records

    def rewind(self, step: int) -> None:
        """Forget the steps after `step`, which are about to be taken again."""
        write_json_lines(self.path, [record for record in self.read() if record["step"] <= step])


class TensorBoardWriter:
    """Writes TensorBoard events under `tensorboard/` in a run's folder. With no folder, it writes nothing."""

    def __init__(self, run_folder: Path | None) -> None:
        self._run_folder = run_folder
        self._writer: Any = None

    def open(self, first_step: int) -> None:
        """Start a file of events, which hides those of the steps that are about to be taken again."""
        if self._run_folder is None or importlib.util.find_spec("tensorboard") is None:
            return
        with suppress(ImportError, OSError):  # A run goes on without its events.
            from torch.utils.tensorboard import SummaryWriter

            purge_step = first_step + 1 if first_step else 0
            self._writer = SummaryWriter(str(self._run_folder / "tensorboard"), purge_step=purge_step, flush_secs=10)

    def add(self, record: Record) -> None:
        if self._writer is None:
            return
        with suppress(OSError):
            for name, value in record.items():
                if name != "step":
                    self._writer.add_scalar(name, value, record["step"])

    def close(self) -> None:
        if self._writer is not None:
            with suppress(OSError):
                self._writer.close()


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

    def checkpoint_at(self, step: int) -> Checkpoint:
        """Return a step's checkpoint, or refuse a step that is not kept."""
        folder = self.checkpoints.folder_of(step)
        if not folder.is_dir():
            kept = ", ".join(str(checkpoint.step) for checkpoint in self.checkpoints.readable()) or "none yet"
            raise SwaraError(f"Step {step} of {self.name} is no longer kept, or was never saved. It has: {kept}.")
        return read_checkpoint(folder)

    def sampled_steps(self) -> list[int]:
        """Return the steps that have samples, which outlive their checkpoints."""
        names = (path.name.removeprefix("step_") for path in self.folder.glob("samples/step_*"))
        return sorted(int(name) for name in names if name.isdecimal())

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
