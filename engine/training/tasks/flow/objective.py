"""The flow model's losses."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from engine.audio.analysis.mel import levelled, mel_level
from engine.corpus.loading.batches import Batch
from engine.models.flow.network import (
    DROP_CHANCE,
    PATCH_FRAMES,
    FlowNetwork,
    Prosody,
    diagonal_cost,
    flow_errors,
    pitch_of,
    search_alignment,
    token_sums,
)
from engine.training.task import Objective

# MERGED batches: A corpus batch as the flow model takes it: tokens, and levelled patches with their pitch and energy.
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


_WEIGHTS = {"flow": 1.0, "sketch": 2.0, "alignment": 0.1, "prosody": 0.25}


class FlowObjective(Objective):
    """The four losses of the flow model. For the first `guided_steps`, its alignment is drawn to an even pace."""

    def __init__(self, network: FlowNetwork, guided_steps: int) -> None:
        super().__init__()
        self.network = network
        self.guided_steps = guided_steps

    def sizes(self, batch: FlowBatch) -> dict[str, float]:
        masks = {"flow": batch.scored, "sketch": batch.scored, "alignment": batch.mask, "prosody": batch.token_mask}
        return {name: float(mask.sum()) for name, mask in masks.items()}

    def forward(self, batch: FlowBatch, step: int) -> dict[str, Tensor]:
        return {name: _WEIGHTS[name] * losses.sum() for name, losses in self.item_losses(batch, step).items()}

    def item_losses(self, batch: FlowBatch, step: int) -> dict[str, Tensor]:
        """Return each item's own sums: [batch]."""
        network = self.network
        device = network.embedding.weight.device
        noise, time, kept = (draws.to(device) for draws in _draw(batch))
        batch = batch.to(device)
        distances, path = self.align(batch, step)

        real = _aligned_prosody(batch, path)
        text = network.read(batch.tokens, batch.token_mask)
        reference = network.listen(batch.reference, batch.reference_mask)
        predicted = network.prosody(text, batch.token_mask, reference.speaker)
        condition = network.plan(text, real, path, batch.mask, reference)
        losses = {
            "flow": flow_errors(network, batch.patches, condition, noise, time, kept) * batch.scored,
            "sketch": (condition.sketch - batch.patches).abs().mean(dim=2) * batch.scored,
            "alignment": distances.gather(2, path[..., None])[..., 0] * batch.mask,
            "prosody": _prosody_errors(predicted, real) * batch.token_mask,
        }
        return {name: errors.sum(dim=1) for name, errors in losses.items()}

    def align(self, batch: FlowBatch, step: int) -> tuple[Tensor, Tensor]:
        """Return the distances [batch, patches, tokens], and each patch's token."""
        distances = self.network.aligner(batch.tokens, batch.token_mask, batch.patches, batch.mask)
        cost = distances
        if step < self.guided_steps:
            cost = cost + (1 - step / self.guided_steps) * diagonal_cost(batch.token_mask, batch.mask)
        return distances, search_alignment(cost.nan_to_num(), batch.token_mask, batch.mask)


def _aligned_prosody(batch: FlowBatch, path: Tensor) -> Prosody:
    """Return each token's duration in patches, and its mean pitch and energy, given each patch's token."""
    num_tokens = batch.tokens.shape[1]
    durations = token_sums(torch.ones_like(batch.pitch), path, batch.mask, num_tokens)
    pitch = token_sums(batch.pitch, path, batch.mask, num_tokens) / durations.clamp(min=1)
    energy = token_sums(batch.energy, path, batch.mask, num_tokens) / durations.clamp(min=1)
    return Prosody(durations, pitch, energy)


def _prosody_errors(predicted: Prosody, real: Prosody) -> Tensor:
    # A gamma likelihood. Squared error on log durations would predict a geometric mean, and so speak too fast.
    ratio = real.durations.clamp(min=1) / predicted.durations
    timing = ratio - ratio.log() - 1
    return (
        2 * timing
        + 4 * (predicted.pitch - real.pitch).square()
        + functional.smooth_l1_loss(predicted.energy, real.energy, reduction="none")
    )


def _draw(batch: FlowBatch) -> tuple[Tensor, Tensor, Tensor]:
    """Return each item's noise, its time, and whether it keeps its conditioning, from its own seed."""
    noise = torch.zeros(batch.patches.shape)
    chances = torch.empty(len(batch.seeds), 2)
    for index, seed in enumerate(batch.seeds.tolist()):
        length = int(batch.mask[index].sum())
        generator = torch.Generator().manual_seed(seed)
        chances[index].uniform_(generator=generator)
        noise[index, :length].normal_(generator=generator)
    return noise, chances[:, 0], chances[:, 1] >= DROP_CHANCE
