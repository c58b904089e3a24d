"""Turns the sampler's items into padded tensors with masks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch.utils.data import Dataset as TorchDataset

from engine.audio.spec import SAMPLE_RATE
from engine.corpus.dataset import Dataset
from engine.corpus.feature_cache import FeatureCache
from engine.corpus.features import ACOUSTIC, SETTINGS, Feature
from engine.corpus.sampler import Item, padded_length
from engine.errors import SwaraError

REFERENCE_FRAMES = int(3.5 * SAMPLE_RATE / SETTINGS.hop)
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


class BatchReader(TorchDataset[Batch]):
    """A map-style dataset for torch's loader, whose keys are whole batches. Workers read the index for themselves."""

    def __init__(self, dataset: Dataset, features: Sequence[Feature] = ACOUSTIC) -> None:
        self.dataset, self.cache = dataset, FeatureCache(dataset, features)

    def load(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[Batch]:
        """Workers are spawned. A forked one can hang for ever, freeing an FFmpeg object whose threads it lacks."""
        context = "spawn" if num_workers else None
        return iter(DataLoader(self, None, sampler=batches, num_workers=num_workers, multiprocessing_context=context))

    def __getitem__(self, items: Sequence[Item]) -> Batch:
        ids = list({clip_id for item in items for clip_id in (item.clip_id, item.reference_id)})
        with self.dataset.index() as index:
            query = (
                f"SELECT id, audio_hash, text, speaker, language FROM clips WHERE id IN ({', '.join('?' * len(ids))})"
            )
            clips = {row["id"]: row for row in index.execute(query, ids)}
        if len(clips) < len(ids):
            raise SwaraError(f"A clip was removed from {self.dataset.name} while it was being read. Start again.")
        values = dict(zip(clips, self.cache.read([clip["audio_hash"] for clip in clips.values()]), strict=True))
        names = [feature.name for feature in self.cache.features]
        features = {name: Padded.of([values[item.clip_id][name] for item in items]) for name in names}

        references, loss_mask = [], features[names[0]].mask.clone()
        for row, item in enumerate(items):
            source, is_own = values[item.reference_id][names[0]], item.reference_id == item.clip_id
            length = min(REFERENCE_FRAMES, max(1, int(_MAX_OWN_SHARE * len(source))) if is_own else len(source))
            start = int(item.place * (len(source) - length + 1))
            references.append(source[start : start + length])
            if is_own:
                loss_mask[row, start : start + length] = False
        texts, speakers, languages = (
            [clips[item.clip_id][key] for item in items] for key in ("text", "speaker", "language")
        )
        clip_ids, seeds = [item.clip_id for item in items], [item.seed for item in items]
        return Batch(clip_ids, texts, speakers, languages, features, Padded.of(references), loss_mask, seeds)
