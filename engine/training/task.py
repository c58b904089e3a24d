"""What a task gives the training loop: its data, its losses and parameter groups, and what its checkpoints hold."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from engine.audio.analysis.mel import SETTINGS
from engine.audio.spec import SAMPLE_RATE
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.loading.sampler import REFERENCE_FRAMES, Item
from engine.corpus.loading.selection import NO_STRANGERS
from engine.runtime.progress import Progress
from engine.training.config import TrainConfig
from engine.training.trials import Trials


class Objective(nn.Module, ABC):
    """A module that computes losses. They are sums, and the loop divides each by its size over the whole step.

    So the gradient is that of one joined batch, however the clips are shared among ranks and accumulated batches.
    """

    @abstractmethod
    def sizes(self, batch: Any) -> dict[str, float]:
        """Return how many terms each loss sums, without reading from the device."""

    def flops(self, batch: Any) -> float:
        """Return the FLOPs of a forward and backward pass over the batch, less its padding. 0 is unknown."""
        return 0.0

    @abstractmethod
    def forward(self, batch: Any, step: int) -> dict[str, Tensor]:
        """Return the weighted sums. Noise must come from the seed of each item, and not from its neighbours."""


@dataclass(frozen=True, eq=False)
class ParameterGroup:
    """Parameters that share a learning rate, given as a factor of the run's."""

    parameters: Sequence[nn.Parameter]
    lr_scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Phase:
    """One optimiser's share of a step. Only its groups may be parameters of its objective."""

    name: str
    objective: Objective
    groups: Sequence[ParameterGroup]
    view: Callable[[Any], Any] = lambda batch: batch  # Its part of the task's batch.


@dataclass(frozen=True)
class Setup:
    """What a task is built from."""

    config: TrainConfig
    device: torch.device
    folder: Path | None  # The run's, for the rank that owns it.
    origin: dict[str, Any] | None  # The `model` of the checkpoint that the run goes on from or starts from.
    progress: Progress
    say: Callable[[str], None]
    resumes: bool = False


class Task(ABC):
    """The data, the networks and the losses of one run. A task's record builds it."""

    phases: Sequence[Phase]
    train_clips: np.ndarray  # Of `selection.CLIP`.
    held_out_clips: np.ndarray
    model: dict[str, Any]  # Stored in each checkpoint. A run goes on only from one with the very same.
    strangers = NO_STRANGERS  # `Selection.marks` of the speakers whom it holds out.
    trials: Trials | None = None  # If it clones, whom its checkpoints are tried on.
    has_frozen_weights = False  # True if a resumed run needs `start_from` too.
    reference_frames = REFERENCE_FRAMES  # The longest reference of an item.
    save_cost = 1.0  # A first guess at the time for a save and its samples, in validations.
    unbudgeted_s = 0.0  # The time that went on preparing its data, if `max_minutes` is not to count that.
    previews_in_background = False  # True if `preview` touches nothing that a step does.

    @abstractmethod
    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[Any]:
        """Turn each list of items into what the objectives take."""

    @abstractmethod
    def audio_s(self, batch: Any) -> float:
        """Return how many seconds of audio a step learns from."""

    def train_s(self) -> float:
        """Return how many seconds of speech it trains on."""
        return float(self.train_clips["frames"].sum()) * SETTINGS.hop / SAMPLE_RATE

    def describe_data(self) -> dict[str, float]:
        """Return the amount of data that it trains on, for a published checkpoint's card."""
        clips = self.train_clips
        return {"num_clips": len(clips), "num_speakers": len(np.unique(clips["speaker"])), "duration_s": self.train_s()}

    def measure(self, batches: Sequence[Any]) -> dict[str, float]:
        """Return error rates on the held-out batches, by name. The EMA weights are in place."""
        return {}

    @abstractmethod
    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        """Return the tensors for inference. The EMA weights are in place. `losses` is None in a hurry."""

    @abstractmethod
    def start_from(self, exported: dict[str, Tensor]) -> None:
        """Take the weights of another run."""

    @abstractmethod
    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        """Write the checkpoint's samples."""
