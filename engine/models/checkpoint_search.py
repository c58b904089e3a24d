"""Finds the checkpoint that a voice speaks with."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine.checkpoints.checkpoint import MANIFEST, Checkpoint, read_checkpoint
from engine.checkpoints.manager import Checkpoints
from engine.errors import SwaraError
from engine.hub.published import published_folder
from engine.storage.workspace import workspace_root

if TYPE_CHECKING:
    from engine.models.voice import BaseModel

_opened: dict[str, Checkpoint] = {}  # By the hash of their weights.


def remember_checkpoint(checkpoint: Checkpoint) -> None:
    """Let this process find a checkpoint that may lie outside the workspace."""
    _opened[checkpoint.weights_hash] = checkpoint


def find_checkpoint(base: BaseModel) -> Checkpoint:
    """Find the checkpoint with these weights in any run, so that a run may be renamed or copied to another computer."""
    opened = _opened.get(base.weights_hash)
    if opened and opened.folder.is_dir():
        return opened
    if checkpoint := checkpoint_with(base.weights_hash):
        return checkpoint
    raise SwaraError(
        f"This voice speaks with the checkpoint {base.repo}, which is in none of your runs. Copy that run here."
    )


def checkpoint_with(weights_hash: str) -> Checkpoint | None:
    return next((found for found in _stored_checkpoints() if found.weights_hash == weights_hash), None)


def _stored_checkpoints() -> Iterator[Checkpoint]:
    """Yield the readable checkpoints of the workspace's runs, and then those that were fetched from the Hub."""
    for folder in workspace_root().glob("runs/[!.]*/checkpoints"):
        yield from Checkpoints(folder).readable()
    for manifest in published_folder().glob(f"*/*/{MANIFEST}"):
        try:
            yield read_checkpoint(manifest)
        except SwaraError:
            continue
