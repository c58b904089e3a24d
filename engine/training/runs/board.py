"""A run's metrics as TensorBoard's events, if that package is installed."""

import importlib.util
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.training.runs.metrics import Record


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
