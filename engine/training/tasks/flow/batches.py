"""A corpus batch as the flow model takes it: tokens, and levelled patches with their pitch and energy."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from engine.audio.analysis.levelled_mel import levelled, mel_level
from engine.corpus.loading.batches import Batch
from engine.models.flow.patches import PATCH_FRAMES
from engine.models.flow.prosody import pitch_of

_SILENCE = 4.0  # Nats under the loudest frame.
_EDGE_FRAMES = 12  # Of silence that is kept at each end.
_ENERGY_MEAN = 2.5


@dataclass(frozen=True, eq=False)
class FlowBatch:
    tokens: Tensor  # [batch, tokens]
    token_mask: Tensor
    patches: Tensor  # [batch, patches, 160]
    mask: Tensor  # [batch, patches]
    scored: Tensor  # The mask, less what serves as the item's own reference.
    pitch: Tensor  # [batch, patches]
    energy: Tensor
    reference: Tensor  # [batch, frames, mels]
    reference_mask: Tensor
    seeds: Tensor  # [batch]

    def to(self, device: torch.device) -> "FlowBatch":
        return FlowBatch(*(value.to(device, non_blocking=True) for value in vars(self).values()))


def flow_batch(batch: Batch, tokens: Sequence[Tensor]) -> FlowBatch:
    patches, scored, pitch, energy, references = [], [], [], [], []
    for index, own in enumerate(tokens):
        mels, loudness = batch.features["mel"].item(index), batch.features["energy"].item(index)[:, 0]
        kept = _sounding(loudness, PATCH_FRAMES * len(own))
        patches.append(levelled(mels)[kept].unflatten(0, (-1, PATCH_FRAMES)).flatten(1))
        scored.append(batch.loss_mask[index, kept].view(-1, PATCH_FRAMES).all(dim=1))
        pitch.append(pitch_of(batch.features["pitch"].item(index)[kept, 0]).view(-1, PATCH_FRAMES).mean(dim=1))
        energy.append(
            (loudness - mel_level(mels) - _ENERGY_MEAN).clamp(min=-5)[kept].view(-1, PATCH_FRAMES).mean(dim=1)
        )
        references.append(levelled(batch.reference.item(index)))
    return FlowBatch(
        _padded(tokens),
        _mask(tokens),
        _padded(patches),
        _mask(patches),
        _padded(scored),
        _padded(pitch),
        _padded(energy),
        _padded(references),
        _mask(references),
        torch.tensor(batch.seeds),
    )


def _sounding(energy: Tensor, min_frames: int) -> slice:
    """Return whole patches without the long silences at the ends, if that leaves one for each token."""
    loud = (energy > energy.max() - _SILENCE).nonzero()[:, 0]
    start, end = max(0, int(loud[0]) - _EDGE_FRAMES), min(len(energy), int(loud[-1]) + _EDGE_FRAMES)
    if end - start < min_frames:
        start, end = 0, len(energy)
    return slice(start, end - (end - start) % PATCH_FRAMES)


def _padded(sequences: Sequence[Tensor]) -> Tensor:
    return pad_sequence(list(sequences), batch_first=True)


def _mask(sequences: Sequence[Tensor]) -> Tensor:
    return _padded([torch.ones(len(sequence), dtype=torch.bool) for sequence in sequences])
