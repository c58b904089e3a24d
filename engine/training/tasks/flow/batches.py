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
    patches: Tensor  # [batch, patches, 2 * mels]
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
    """Trim and level each clip of a batch, and join its frames into patches. `tokens` holds each clip's own."""
    patches = []
    scored = []
    pitch = []
    energy = []
    references = []
    for index, clip_tokens in enumerate(tokens):
        mels = batch.features["mel"].item(index)
        loudness = batch.features["energy"].item(index)[:, 0]
        kept = _sounding_frames(loudness, PATCH_FRAMES * len(clip_tokens))
        frame_pitch = pitch_of(batch.features["pitch"].item(index)[kept, 0])
        frame_energy = (loudness - mel_level(mels) - _ENERGY_MEAN).clamp(min=-5)[kept]
        patches.append(levelled(mels)[kept].unflatten(0, (-1, PATCH_FRAMES)).flatten(1))
        scored.append(batch.loss_mask[index, kept].view(-1, PATCH_FRAMES).all(dim=1))
        pitch.append(frame_pitch.view(-1, PATCH_FRAMES).mean(dim=1))
        energy.append(frame_energy.view(-1, PATCH_FRAMES).mean(dim=1))
        references.append(levelled(batch.reference.item(index)))
    return FlowBatch(
        tokens=_padded(tokens),
        token_mask=_mask(tokens),
        patches=_padded(patches),
        mask=_mask(patches),
        scored=_padded(scored),
        pitch=_padded(pitch),
        energy=_padded(energy),
        reference=_padded(references),
        reference_mask=_mask(references),
        seeds=torch.tensor(batch.seeds),
    )


def _sounding_frames(energy: Tensor, min_frames: int) -> slice:
    """Return whole patches without the long silences at the ends, if that leaves one for each token."""
    loud = (energy > energy.max() - _SILENCE).nonzero()[:, 0]
    start = max(0, int(loud[0]) - _EDGE_FRAMES)
    end = min(len(energy), int(loud[-1]) + _EDGE_FRAMES)
    if end - start < min_frames:
        start = 0
        end = len(energy)
    return slice(start, end - (end - start) % PATCH_FRAMES)


def _padded(sequences: Sequence[Tensor]) -> Tensor:
    return pad_sequence(list(sequences), batch_first=True)


def _mask(sequences: Sequence[Tensor]) -> Tensor:
    return _padded([torch.ones(len(sequence), dtype=torch.bool) for sequence in sequences])
