"""A run's `metrics.jsonl`. Each line has `step`; training lines have `loss`, and validation lines `val_loss`."""

import contextlib
import importlib.util
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.storage.atomic import write_bytes

Record = dict[str, float]


@dataclass(frozen=True)
class Metrics:
    path: Path

    def add(self, record: Record) -> None:
        """Append a record. A full disk costs a point on a curve here, and it is the next save that reports it."""
        with contextlib.suppress(OSError), self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def is_cut(self) -> bool:
        """Return whether the file is empty though steps were saved, or ends in the middle of a line."""
        try:
            with self.path.open("rb") as file:
                if not file.seek(0, os.SEEK_END):
                    return any(self.path.parent.glob("checkpoints/step_*"))
                file.seek(-1, os.SEEK_END)
                return file.read() != b"\n"
        except FileNotFoundError:
            return False

    def last_step(self) -> int:
        return max((int(record["step"]) for record in self.read(last_bytes=10_000)), default=0)

    def read(self, last_bytes: int = 0) -> list[Record]:
        """Return all records, or those in the file's `last_bytes`. A line that a kill cut short is passed over."""
        try:
            with self.path.open("rb") as file:
                if last_bytes:
                    file.seek(max(0, self.path.stat().st_size - last_bytes))
                lines = file.readlines()
        except FileNotFoundError:
            return []
        records = []
        for line in lines:
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if isinstance(record, dict) and isinstance(record.get("step"), int):
                records.append(record)
        return records

    def rewind(self, step: int) -> None:
        """Forget the steps after `step`, which are about to be taken again."""
        kept = (json.dumps(record) + "\n" for record in self.read() if record["step"] <= step)
        write_bytes(self.path, "".join(kept).encode())


# MERGED board: A run's metrics as TensorBoard's events, if that package is installed.
class Board:
    """Writes under `tensorboard/` in a run's folder. With no folder, it writes nothing."""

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
