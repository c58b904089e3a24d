"""A task's batches, in the sampler's order, each with the place to go on from after it."""

import itertools
import time
from typing import Any

import numpy as np

from engine.corpus.loading.sampler import Batching, Position, References, Sampler
from engine.runtime.ranks import Ranks
from engine.training.config import TrainConfig
from engine.training.task import Task


class Feed:
    def __init__(self, task: Task, config: TrainConfig, ranks: Ranks, start: Position, num_workers: int) -> None:
        batching = Batching(config.batch_size, seed=config.seed, rank=ranks.rank, world_size=ranks.world_size)
        sampler = Sampler(task.train_clips, batching)
        self.batches_per_epoch = len(sampler.epoch(0))
        self.position = start
        self.waited_s = 0.0
        # Loader workers run ahead, so the position is counted here, as batches are taken.
        self._places, ahead = itertools.tee(sampler.batches(start))
        self._batches = task.read((items for _, items in ahead), num_workers)

    def take(self, count: int) -> list[Any]:
        started, batches = time.perf_counter(), []
        for _ in range(count):
            batches.append(next(self._batches))
            self.position = next(self._places)[0]
        self.waited_s += time.perf_counter() - started
        return batches


def held_out_batches(task: Task, batch_size: int) -> list[Any]:
    """The same clips, references and noise every time."""
    clips = np.sort(task.held_out_clips, order="frames")
    items = References(task.train_clips).items(clips, np.random.default_rng(0))
    return list(task.read(items[start : start + batch_size] for start in range(0, len(items), batch_size)))


def largest_batch(task: Task, batch_size: int) -> Any:
    clips = np.sort(task.train_clips, order="frames")[-batch_size:]
    return next(task.read([References(task.train_clips).items(clips, np.random.default_rng(0))]))
