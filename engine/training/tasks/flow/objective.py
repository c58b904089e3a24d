"""The flow model's losses."""

import torch
from torch import Tensor
from torch.nn import functional

from engine.models.flow.aligner import diagonal_cost, search_alignment, token_sums
from engine.models.flow.matching import DROP_CHANCE, flow_errors
from engine.models.flow.network import FlowNetwork
from engine.models.flow.prosody import Prosody
from engine.training.task import Objective
from engine.training.tasks.flow.batches import FlowBatch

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
