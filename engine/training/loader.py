"""A task's batches: those to train on in the sampler's order, the held-out ones, and the largest."""

import itertools
from typing import Any

import numpy as np

from engine.corpus.loading.sampler import Batching, Position, References, Sampler
from engine.runtime.ranks import Ranks
from engine.training.config import TrainConfig
from engine.training.task import Task


class Loader:
    """One rank's training batches, without end. `position` is where a resumed run would go on."""

    def __init__(self, task: Task, config: TrainConfig, ranks: Ranks, start: Position, num_workers: int) -> None:
        batching = Batching(
            config.batch_size,
            seed=config.seed,
            rank=ranks.rank,
            world_size=ranks.world_size,
            max_repeats=config.max_repeats,
        )
        sampler = Sampler(task.train_clips, batching)
        self.batches_per_epoch = len(sampler.epoch(0))
        self.position = start
        # Loader workers run ahead, so the position is counted here, as batches are taken.
        self._sampled, ahead = itertools.tee(sampler.batches(start))
        self._batches = task.read((items for _, items in ahead), num_workers)

    def take(self, count: int) -> list[Any]:
        """Return the next `count` batches, and move `position` past them."""
        batches = []
        for _ in range(count):
            batches.append(next(self._batches))
            self.position, _items = next(self._sampled)
        return batches


def held_out_batches(task: Task, batch_size: int) -> list[Any]:
    """Return the batches to validate on, with the same clips, references and noise every time."""
    clips = np.sort(task.held_out_clips, order="frames")
    items = References(task.train_clips).items(clips, np.random.default_rng(0))
    return list(task.read(items[start : start + batch_size] for start in range(0, len(items), batch_size)))


def largest_batch(task: Task, batch_size: int) -> Any:
    """Return a batch of the longest training clips, which takes the most memory."""
    clips = np.sort(task.train_clips, order="frames")[-batch_size:]
    items = References(task.train_clips).items(clips, np.random.default_rng(0))
    return next(task.read([items]))
