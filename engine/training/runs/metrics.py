"""A run's metrics: in `metrics.jsonl`, and as TensorBoard events if that package is installed.

Each line has `step`; training lines have `loss`, and validation lines `val_loss`.
"""

import importlib.util
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.storage.atomic import write_json_lines
from engine.storage.journal import append_entries, is_torn, read_entries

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
        """Return all records, or those in the file's `last_bytes`. A torn line is skipped."""
        entries = read_entries(self.path, last_bytes)
        return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("step"), int)]

    def rewind(self, step: int) -> None:
        """Forget the steps after `step`, which are about to be taken again."""
        write_json_lines(self.path, [record for record in self.read() if record["step"] <= step])


class Board:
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
