"""A task's batches: those to train on in the sampler's order, the held-out ones, and those that a run tries first."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from engine.corpus.loading.sampler import REFERENCE_FRAMES, Batching, Position, References, Sampler, padded_length
from engine.runtime.ranks import Ranks
from engine.training.config import TrainConfig
from engine.training.task import Task


def batching_of(config: TrainConfig, clips: np.ndarray, ranks: Ranks) -> Batching:
    """Return how a run draws its batches. The frame budget always has room for the longest of the clips."""
    longest = padded_length(int(clips["frames"].max())) + REFERENCE_FRAMES
    return Batching(
        config.batch_size,
        max(config.batch_frames, longest) if config.batch_frames else 0,
        seed=config.seed,
        rank=ranks.rank,
        world_size=ranks.world_size,
        max_repeats=config.max_repeats,
        extra_frames=REFERENCE_FRAMES,
    )


def _sampler(task: Task, config: TrainConfig, ranks: Ranks) -> Sampler:
    batching = batching_of(config, task.train_clips, ranks)
    return Sampler(task.train_clips, dataclasses.replace(batching, reference_frames=task.reference_frames))


class Loader:
    """One rank's training batches, without end. `position` is where a resumed run would go on."""

    def __init__(self, task: Task, config: TrainConfig, ranks: Ranks, start: Position) -> None:
        sampler = _sampler(task, config, ranks)
        self.batches_per_epoch = len(sampler.epoch(0))
        self.position = start
        # Loader workers run ahead, so the position is counted here, as batches are taken.
        self._sampled, ahead = itertools.tee(sampler.batches(start))
        self._batches = task.read((items for _, items in ahead), config.num_workers)

    def take(self, count: int) -> list[Any]:
        """Return the next `count` batches, and move `position` past them."""
        batches = []
        for _ in range(count):
            batches.append(next(self._batches))
            self.position, _items = next(self._sampled)
        return batches


def held_out_batches(task: Task, config: TrainConfig, ranks: Ranks) -> list[Any]:
    """Return the batches to validate on, with the same clips, references and noise every time."""
    clips = np.sort(task.held_out_clips, order="frames")
    strangers = clips[~np.isin(clips["speaker"], task.train_clips["speaker"])]
    pool = np.concatenate([task.train_clips, strangers])
    items = References(pool).items(clips, np.random.default_rng(0), task.reference_frames)
    edges = [0, *batching_of(config, clips, ranks).cuts(clips["frames"]), len(clips)]
    return list(task.read(items[start:end] for start, end in itertools.pairwise(edges)))


def largest_batch(task: Task, config: TrainConfig, ranks: Ranks) -> Any:
    """Return a batch of the longest training clips, which takes the most memory."""
    clips = np.sort(task.train_clips, order="frames")[::-1]
    count = next(iter(batching_of(config, clips, ranks).cuts(clips["frames"])), len(clips))
    items = References(task.train_clips).items(clips[:count], np.random.default_rng(0), task.reference_frames)
    return next(task.read([items]))


def first_batch(task: Task, config: TrainConfig, ranks: Ranks, max_clips: int) -> Any:
    """Return some clips of a run's first batch."""
    _, items = next(_sampler(task, config, ranks).batches())
    return next(task.read([items[:max_clips]]))
