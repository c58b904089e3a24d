"""Turns the sampler's items into padded tensors with masks."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch.utils.data import Dataset as TorchDataset

from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.corpus.dataset import Dataset
from engine.corpus.loading.feature_cache import FeatureCache
from engine.corpus.loading.features import ACOUSTIC, SETTINGS, Feature
from engine.corpus.loading.sampler import Item, padded_length
from engine.corpus.queries import read_clip
from engine.errors import SwaraError

REFERENCE_S = 3.5
REFERENCE_FRAMES = int(REFERENCE_S * SAMPLE_RATE / SETTINGS.hop)
_MAX_OWN_SHARE = 0.4  # Of a clip that has to be its own reference.


@dataclass(frozen=True, eq=False)
class Padded:
    values: Tensor  # [batch, frames, width], with frames a multiple of 16
    mask: Tensor  # [batch, frames], true on real frames

    @classmethod
    def of(cls, sequences: Sequence[np.ndarray]) -> "Padded":
        lengths = torch.tensor([len(sequence) for sequence in sequences])
        mask = torch.arange(padded_length(int(lengths.max()))) < lengths[:, None]
        values = torch.zeros(*mask.shape, sequences[0].shape[1])
        for row, sequence in zip(values.numpy(), sequences, strict=True):
            row[: len(sequence)] = sequence
        return cls(values, mask)

    def item(self, index: int) -> Tensor:
        """Return one item without its padding: [frames, width]."""
        return self.values[index, : int(self.mask[index].sum())]


@dataclass(frozen=True, eq=False)
class Batch:
    clip_ids: list[int]
    texts: list[str]
    speakers: list[str]
    languages: list[str]
    features: dict[str, Padded]
    reference: Padded  # Of the first feature.
    loss_mask: Tensor  # The first feature's mask, less any span that serves as the item's own reference.
    seeds: list[int]  # For each item's own noise.


class About(NamedTuple):
    name: str  # For messages.
    text: str
    speaker: str
    language: str
    gender: str


def load_batches(reader: TorchDataset[Any], batches: Iterable[list[Item]], num_workers: int) -> Iterator[Any]:
    """Workers are spawned. A forked one can hang for ever, freeing an FFmpeg object whose threads it lacks."""
    context = "spawn" if num_workers else None
    return iter(DataLoader(reader, None, sampler=batches, num_workers=num_workers, multiprocessing_context=context))


class Reader(TorchDataset[Batch], ABC):
    """A map-style dataset for torch's loader, whose keys are whole batches. Workers read the index for themselves."""

    folder: Path  # Where what is worked out about this data may be kept.

    def load(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[Batch]:
        return load_batches(self, batches, num_workers)

    @abstractmethod
    def texts(self) -> Iterator[tuple[int, str, str]]:
        """Yield every clip's id, text and language."""

    @abstractmethod
    def about(self, clip_id: int) -> About: ...

    @abstractmethod
    def samples(self, clip_id: int) -> Samples: ...


class BatchReader(Reader):
    def __init__(self, dataset: Dataset, features: Sequence[Feature] = ACOUSTIC) -> None:
        self.dataset, self.cache, self.folder = dataset, FeatureCache(dataset, features), dataset.folder

    def texts(self) -> Iterator[tuple[int, str, str]]:
        with self.dataset.index() as index:
            yield from index.execute("SELECT id, text, language FROM clips")

    def about(self, clip_id: int) -> About:
        return _about(read_clip(self.dataset, clip_id))

    def samples(self, clip_id: int) -> Samples:
        return decode(self.dataset.root / self.about(clip_id).name).samples

    def __getitem__(self, items: Sequence[Item]) -> Batch:
        ids = list({clip_id for item in items for clip_id in (item.clip_id, item.reference_id)})
        with self.dataset.index() as index:
            query = f"SELECT * FROM clips WHERE id IN ({', '.join('?' * len(ids))})"
            clips = {row["id"]: row for row in index.execute(query, ids)}
        if len(clips) < len(ids):
            raise SwaraError(f"A clip was removed from {self.dataset.name} while it was being read. Start again.")
        values = dict(zip(clips, self.cache.read([clip["audio_hash"] for clip in clips.values()]), strict=True))
        first = self.cache.features[0].name
        others = [None if x.reference_id == x.clip_id else values[x.reference_id][first] for x in items]
        return assemble(items, [_about(clips[x.clip_id]) for x in items], [values[x.clip_id] for x in items], others)


def _about(clip: sqlite3.Row) -> About:
    return About(*(clip[key] for key in ("audio_file", "text", "speaker", "language", "gender")))


def assemble(
    items: Sequence[Item],
    abouts: Sequence[About],
    values: Sequence[dict[str, np.ndarray]],
    others: Sequence[np.ndarray | None],
) -> Batch:
    """Each reference is cut from the first feature of the item's other clip, or from its own where that is None."""
    features = {name: Padded.of([own[name] for own in values]) for name in values[0]}
    first = next(iter(features))
    references, loss_mask = [], features[first].mask.clone()
    for row, (item, other) in enumerate(zip(items, others, strict=True)):
        source = values[row][first] if other is None else other
        length = min(REFERENCE_FRAMES, max(1, int(_MAX_OWN_SHARE * len(source))) if other is None else len(source))
        start = int(item.place * (len(source) - length + 1))
        references.append(source[start : start + length])
        if other is None:
            loss_mask[row, start : start + length] = False
    _, texts, speakers, languages, _ = map(list, zip(*abouts, strict=True))
    clip_ids, seeds = [item.clip_id for item in items], [item.seed for item in items]
    return Batch(clip_ids, texts, speakers, languages, features, Padded.of(references), loss_mask, seeds)
