"""The data loader: reads the sampler's items, and collates them into padded tensors with masks."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch.utils.data import Dataset as TorchDataset

from engine.audio.io.decode import decode
from engine.audio.spec import Samples
from engine.corpus.dataset import Dataset
from engine.corpus.features import ACOUSTIC, WAVEFORM, Feature
from engine.corpus.loading.feature_cache import FeatureCache
from engine.corpus.loading.sampler import Item, padded_length
from engine.corpus.queries import read_clip
from engine.errors import SwaraError
from engine.runtime.device import to_device
from engine.runtime.signals import ignore_signals_not_from_parent, stop_signals_blocked

_MAX_OWN_SHARE = 0.4  # Of a clip that has to be its own reference.

T = TypeVar("T")


class Padded(NamedTuple):
    """Sequences of different lengths in one tensor."""

    values: Tensor  # [batch, frames, width], with frames a multiple of 16
    mask: Tensor  # [batch, frames], true on real frames

    @classmethod
    def of(cls, sequences: Sequence[np.ndarray]) -> "Padded":
        """Pad sequences, each [frames, width], with zeros."""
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
    """What a task is given for one step."""

    clip_ids: list[int]
    texts: list[str]
    speakers: list[str]
    languages: list[str]
    features: dict[str, Padded]
    references: dict[str, Padded]  # Each feature but the waveform.
    loss_mask: Tensor  # The first feature's mask, less any span that serves as the item's own reference.
    seeds: list[int]  # For each item's own noise.


Convert = Callable[[Batch, list[str]], Any]
"""Turns a batch and its clips' symbols into what a task's objectives take. It must be picklable."""


class ClipInfo(NamedTuple):
    """What is known of a clip besides its audio."""

    name: str  # For messages.
    text: str
    speaker: str
    language: str
    gender: str


class Example(NamedTuple):
    """One item of a batch, before it is padded."""

    item: Item
    info: ClipInfo
    features: dict[str, np.ndarray]  # [frames, width] for each
    reference: dict[str, np.ndarray] | None  # Of other speech by its speaker. With None, a span of its own serves.


def batch_to_device(value: T, device: torch.device) -> T:
    """Move a tensor, or the tensors of a named tuple, without waiting for the device."""
    if isinstance(value, Tensor):
        return to_device(value, device)  # type: ignore[return-value]
    if isinstance(value, tuple):
        return type(value)(*(batch_to_device(part, device) for part in value))
    return value


def load_batches(reader: TorchDataset[Any], requests: Iterable[Any], num_workers: int) -> Iterator[Any]:
    """Read the batches in order, in so many worker processes. For a GPU, they come in pinned memory."""
    pin_memory = torch.cuda.is_initialized()
    if not num_workers:
        return iter(DataLoader(reader, None, sampler=requests, pin_memory=pin_memory))
    # A forked worker can hang for ever, freeing an FFmpeg object whose threads it lacks.
    loader = DataLoader(
        reader,
        None,
        sampler=requests,
        num_workers=num_workers,
        pin_memory=pin_memory,
        multiprocessing_context="spawn",
        worker_init_fn=ignore_signals_not_from_parent,
    )
    with stop_signals_blocked():
        return iter(loader)


@dataclass(frozen=True)
class _ConvertingReader(TorchDataset[Any]):
    reader: "Reader"
    convert: Convert

    def __getitem__(self, request: tuple[list[Item], list[str]]) -> Any:
        items, symbols = request
        return self.convert(self.reader[items], symbols)


class Reader(TorchDataset[Batch], ABC):
    """A map-style dataset for torch's loader, whose keys are whole batches. Workers read the index for themselves."""

    folder: Path  # Where what is worked out about this data may be kept.

    def load(
        self,
        batches: Iterable[list[Item]],
        num_workers: int = 0,
        convert: Convert | None = None,
        symbols: Mapping[int, str] | None = None,
    ) -> Iterator[Any]:
        """Read the batches in order, in so many worker processes, which also `convert` them.

        Each batch's `symbols` travel with it, so that no worker holds the whole corpus's.
        """
        if convert is None:
            return load_batches(self, batches, num_workers)
        requests = ((items, [symbols[item.clip_id] for item in items] if symbols else []) for items in batches)
        return load_batches(_ConvertingReader(self, convert), requests, num_workers)

    @abstractmethod
    def texts(self) -> Iterator[tuple[int, str, str]]:
        """Yield every clip's id, text and language."""

    @abstractmethod
    def about(self, clip_id: int) -> ClipInfo:
        """Return a clip's name, text and speaker."""

    @abstractmethod
    def samples(self, clip_id: int) -> Samples:
        """Return a clip's audio."""


class BatchReader(Reader):
    """Reads a dataset's clips from its feature cache, which must have been filled."""

    def __init__(self, dataset: Dataset, features: Sequence[Feature] = ACOUSTIC) -> None:
        self.dataset = dataset
        self.cache = FeatureCache(dataset, features)
        self.folder = dataset.folder

    def texts(self) -> Iterator[tuple[int, str, str]]:
        with self.dataset.index() as index:
            yield from index.execute("SELECT id, text, language FROM clips")

    def about(self, clip_id: int) -> ClipInfo:
        return _clip_info(read_clip(self.dataset, clip_id))

    def samples(self, clip_id: int) -> Samples:
        return decode(self.dataset.root / self.about(clip_id).name).samples

    def __getitem__(self, items: Sequence[Item]) -> Batch:
        ids = list({clip_id for item in items for clip_id in (item.clip_id, item.reference_id, *item.joined_ids)})
        with self.dataset.index() as index:
            query = f"SELECT * FROM clips WHERE id IN ({', '.join('?' * len(ids))})"
            clips = {row["id"]: row for row in index.execute(query, ids)}
        if len(clips) < len(ids):
            raise SwaraError(f"A clip was removed from {self.dataset.name} while it was being read. Start again.")
        audio_hashes = [clip["audio_hash"] for clip in clips.values()]
        cached = dict(zip(clips, self.cache.read(audio_hashes), strict=True))
        examples = []
        for item in items:
            reference = None
            if item.reference_id != item.clip_id:
                parts = [cached[clip_id] for clip_id in (item.reference_id, *item.joined_ids)]
                reference = {name: np.concatenate([part[name] for part in parts]) for name in _of_reference(parts[0])}
            examples.append(Example(item, _clip_info(clips[item.clip_id]), cached[item.clip_id], reference))
        return collate(examples)


def _clip_info(clip: sqlite3.Row) -> ClipInfo:
    return ClipInfo(clip["audio_file"], clip["text"], clip["speaker"], clip["language"], clip["gender"])


def collate(examples: Sequence[Example]) -> Batch:
    """Pad examples into a batch, and cut a reference for each."""
    names = list(examples[0].features)
    features = {name: Padded.of([example.features[name] for example in examples]) for name in names}
    loss_mask = features[names[0]].mask.clone()
    references = []
    for row, example in enumerate(examples):
        source = example.reference or example.features
        num_frames = len(source[names[0]])
        if example.reference is None:
            span = _reference_span(example.item, num_frames, max(1, int(_MAX_OWN_SHARE * num_frames)))
            loss_mask[row, span] = False
        else:
            span = _reference_span(example.item, num_frames, num_frames)
        references.append({name: source[name][span] for name in _of_reference(source)})
    return Batch(
        clip_ids=[example.item.clip_id for example in examples],
        texts=[example.info.text for example in examples],
        speakers=[example.info.speaker for example in examples],
        languages=[example.info.language for example in examples],
        features=features,
        references={name: Padded.of([each[name] for each in references]) for name in references[0]},
        loss_mask=loss_mask,
        seeds=[example.item.seed for example in examples],
    )


def _of_reference(names: Iterable[str]) -> list[str]:
    return [name for name in names if name != WAVEFORM.name]


def _reference_span(item: Item, num_frames: int, max_frames: int) -> slice:
    length = min(item.reference_frames, max_frames)
    start = int(item.offset * (num_frames - length + 1))
    return slice(start, start + length)
