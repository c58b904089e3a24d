"""A run's checkpoints: which to go on from, which is best, and which to keep."""

import contextlib
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from engine.checkpoints.checkpoint import (
    PARTIAL_PATTERN,
    Checkpoint,
    DamagedCheckpoint,
    Manifest,
    hidden_beside,
    is_pinned,
    read_checkpoint,
    write_checkpoint,
)
from engine.errors import SwaraError
from engine.storage.files import rename

if TYPE_CHECKING:
    from torch import Tensor

_NAME = re.compile(r"step_([0-9]+)")


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def folder_of(self, step: int) -> Path:
        return self.folder / f"step_{step}"

    def folders(self) -> list[Path]:
        """Oldest first."""
        steps = {path: match for path in self.folder.glob("step_*") if (match := _NAME.fullmatch(path.name))}
        return sorted(steps, key=lambda path: int(steps[path][1]))

    def readable(self) -> list[Checkpoint]:
        found = []
        for folder in self.folders():
            with contextlib.suppress(SwaraError):
                found.append(read_checkpoint(folder))
        return found

    def best(self) -> Checkpoint | None:
        scored = [checkpoint for checkpoint in self.readable() if checkpoint.manifest.val_loss is not None]
        return min(reversed(scored), key=lambda checkpoint: checkpoint.manifest.val_loss or 0.0, default=None)

    def newest_healthy(self, say: Callable[[str], None]) -> Checkpoint | None:
        """Damaged ones are renamed out of the way, not deleted. Only the run's own worker may call this."""
        for leftover in self.folder.glob(PARTIAL_PATTERN):
            say("A save was cut short. Falling back to the checkpoint before it.")
            shutil.rmtree(leftover, ignore_errors=True)
        for folder in reversed(self.folders()):
            try:
                if not any(folder.iterdir()):
                    raise DamagedCheckpoint(folder, "it is empty")
                checkpoint = read_checkpoint(folder)
                checkpoint.verify()
                return checkpoint
            except DamagedCheckpoint as error:
                say(f"{error} Falling back to the checkpoint before it.")
                aside = folder.with_name(f"damaged_{folder.name}")
                shutil.rmtree(aside, ignore_errors=True)
                rename(folder, aside)
        return None

    def save(
        self, manifest: Manifest, model: Mapping[str, "Tensor"], training: Mapping[str, "Tensor"], keep_last: int
    ) -> Checkpoint:
        """If the write fails, older checkpoints make room, but never the newest, the best or a pinned one."""
        folder = self.folder_of(manifest.step)
        try:
            checkpoint = write_checkpoint(folder, manifest, model, training)
        except OSError:
            self.prune(keep_last=1)
            try:
                checkpoint = write_checkpoint(folder, manifest, model, training)
            except OSError as error:
                raise SwaraError(
                    f"Cannot write {folder}: {error.strerror or error}. The newest, the best and the pinned "
                    "checkpoints are safe. Free some disk space, then resume."
                ) from error
        self.prune(keep_last)
        return checkpoint

    def prune(self, keep_last: int) -> None:
        best = self.best()
        for folder in self.folders()[:-keep_last]:
            if not is_pinned(folder) and (best is None or folder.name != best.folder.name):
                with contextlib.suppress(OSError):  # On Windows, one that is being read goes the next time.
                    shutil.rmtree(folder.rename(hidden_beside(folder)))
