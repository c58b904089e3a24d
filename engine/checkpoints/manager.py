"""A run's checkpoints: which to go on from, which is best, and which to keep."""

import contextlib
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from engine.checkpoints.checkpoint import (
    Checkpoint,
    DamagedCheckpoint,
    Manifest,
    is_pinned,
    read_checkpoint,
    write_checkpoint,
)
from engine.errors import SwaraError
from engine.storage.files import rename
from engine.storage.leftovers import PARTIAL_PATTERN, temporary_path

if TYPE_CHECKING:
    from torch import Tensor

_NAME = re.compile(r"step_[0-9]+")


@dataclass(frozen=True)
class Checkpoints:
    """The `checkpoints` folder of one run."""

    folder: Path

    def folder_of(self, step: int) -> Path:
        return self.folder / f"step_{step}"

    def folders(self) -> list[Path]:
        """Return the checkpoints' folders, oldest first, without reading them."""
        folders = [path for path in self.folder.glob("step_*") if _NAME.fullmatch(path.name)]
        return sorted(folders, key=_step_of)

    def last_step(self) -> int:
        """Return the newest checkpoint's step, or 0 if there is none."""
        return max(map(_step_of, self.folders()), default=0)

    def readable(self) -> list[Checkpoint]:
        """Return the checkpoints whose manifests can be read, oldest first."""
        found = []
        for folder in self.folders():
            with contextlib.suppress(SwaraError):
                found.append(read_checkpoint(folder))
        return found

    def best(self) -> Checkpoint | None:
        """Return the checkpoint with the lowest held-out loss, and of equals the newest."""
        scored = [checkpoint for checkpoint in self.readable() if checkpoint.manifest.val_loss is not None]
        return min(reversed(scored), key=lambda checkpoint: checkpoint.manifest.val_loss or 0.0, default=None)

    def newest_healthy(self, say: Callable[[str], None]) -> Checkpoint | None:
        """Return the newest checkpoint that matches its checksums.

        Damaged ones are renamed out of the way, not deleted. Only the run's own worker may call this.
        """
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
        """Write a checkpoint, and prune the old ones.

        If the write fails, older checkpoints make room, but never the newest, the best or a pinned one.
        """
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
        """Delete all but the last few, the best and the pinned."""
        best = self.best()
        for folder in self.folders()[:-keep_last]:
            is_best = best is not None and folder.name == best.folder.name
            if is_best or is_pinned(folder):
                continue
            # On Windows, one that is being read goes the next time.
            with contextlib.suppress(OSError), temporary_path(self.folder) as hidden:
                folder.rename(hidden)


def _step_of(folder: Path) -> int:
    return int(folder.name.removeprefix("step_"))
