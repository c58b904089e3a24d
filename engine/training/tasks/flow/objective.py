"""The flow model's training batches, and its losses: flow matching, the coarse mel, the alignment and prosody."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from engine.audio.analysis.mel import levelled, mel_level
from engine.corpus.loading.batches import Batch, batch_to_device
from engine.models.attention import Packing
from engine.models.flow.aligner import diagonal_prior, monotonic_alignment_search
from engine.models.flow.network import FlowNetwork
from engine.models.flow.patches import PATCH_FRAMES
from engine.models.flow.prosody import Prosody, normalised_pitch, with_log_f0
from engine.training.task import Objective

_SILENCE = 4.0  # Nats under the loudest frame.
_EDGE_FRAMES = 12  # Of silence that is kept at each end.
_ENERGY_MEAN = 2.5
_CFG_DROPOUT = 0.15  # The share of items that lose their conditioning, for classifier-free guidance.
_WEIGHTS = {"flow": 1.0, "sketch": 2.0, "alignment": 0.1, "prosody": 0.25}  # Metrics call the coarse mel the sketch.


class Draws(NamedTuple):
    """The random part of a batch. Each item's comes from its own seed, on whichever device it trains."""

    noise: Tensor  # [batch, patches, 2 * mels]
    time: Tensor  # [batch]
    is_conditioned: Tensor  # [batch]
    prosody_noise: Tensor  # [batch, tokens, 3]
    prosody_time: Tensor  # [batch]

    @classmethod
    def of(cls, seeds: Sequence[int], patches: Sequence[Tensor], tokens: Sequence[Tensor]) -> "Draws":
        noise = []
        prosody_noise = []
        prosody_time = []
        uniform = []
        for seed, own_patches, own_tokens in zip(seeds, patches, tokens, strict=True):
            generator = torch.Generator().manual_seed(seed)
            uniform.append(torch.rand(2, generator=generator))
            noise.append(torch.randn(own_patches.shape, generator=generator))
            prosody_noise.append(torch.randn(len(own_tokens), 3, generator=generator))
            prosody_time.append(torch.rand((), generator=generator))
        time, chance = torch.stack(uniform, dim=1)
        return cls(_padded(noise), time, chance >= _CFG_DROPOUT, _padded(prosody_noise), torch.stack(prosody_time))


class FlowBatch(NamedTuple):
    tokens: Tensor  # [batch, tokens]
    token_mask: Tensor
    patches: Tensor  # [batch, patches, 2 * mels]
    mask: Tensor  # [batch, patches]
    loss_mask: Tensor  # The mask, less what serves as the item's own reference.
    pitch: Tensor  # [batch, patches]
    energy: Tensor
    reference: Tensor  # [batch, frames, mels]
    reference_pitch: Tensor  # [batch, frames, 2]
    reference_mask: Tensor
    draws: Draws
    packing: Packing


def flow_batch(batch: Batch, tokens: Sequence[Tensor], reference_frames: int) -> FlowBatch:
    """Trim and level each clip, join its frames into patches, and draw its noise. `tokens` holds each clip's own."""
    patches = []
    loss_masks = []
    pitch = []
    energy = []
    references = []
    reference_pitch = []
    for index, clip_tokens in enumerate(tokens):
        mels = batch.features["mel"].item(index)
        loudness = batch.features["energy"].item(index)[:, 0]
        kept = _trim_silence(loudness, PATCH_FRAMES * len(clip_tokens))
        frame_pitch = normalised_pitch(batch.features["pitch"].item(index)[kept, 0])
        frame_energy = (loudness - mel_level(mels) - _ENERGY_MEAN).clamp(min=-5)[kept]
        patches.append(levelled(mels)[kept].unflatten(0, (-1, PATCH_FRAMES)).flatten(1))
        loss_masks.append(batch.loss_mask[index, kept].view(-1, PATCH_FRAMES).all(dim=1))
        pitch.append(frame_pitch.view(-1, PATCH_FRAMES).mean(dim=1))
        energy.append(frame_energy.view(-1, PATCH_FRAMES).mean(dim=1))
        references.append(levelled(batch.references["mel"].item(index)))
        reference_pitch.append(with_log_f0(batch.references["pitch"].item(index)))
    mask = _mask(patches)
    reference_mask = _mask(references)
    draws = Draws.of(batch.seeds, patches, tokens)
    attended = reference_mask[:, ::reference_frames] & draws.is_conditioned[:, None]
    return FlowBatch(
        tokens=_padded(tokens),
        token_mask=_mask(tokens),
        patches=_padded(patches),
        mask=mask,
        loss_mask=_padded(loss_masks),
        pitch=_padded(pitch),
        energy=_padded(energy),
        reference=_padded(references),
        reference_pitch=_padded(reference_pitch),
        reference_mask=reference_mask,
        draws=draws,
        packing=Packing.of(torch.cat([attended, mask], dim=1)),
    )


def _trim_silence(energy: Tensor, min_frames: int) -> slice:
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


class FlowObjective(Objective):
    """The four losses of the flow model. For the first `guided_steps`, its alignment has a diagonal prior."""

    def __init__(self, network: FlowNetwork, guided_steps: int) -> None:
        super().__init__()
        self.network = network
        self.guided_steps = guided_steps
        self.flash_attention = False
        self._matrix_sizes = {name: _count_matrix_weights(part) for name, part in network.named_children()}
        self._matrix_sizes["dit"] = _count_matrix_weights(network.dit.blocks)

    def sizes(self, batch: FlowBatch) -> dict[str, float]:
        masks = (batch.loss_mask, batch.loss_mask, batch.mask, batch.token_mask)
        return {name: float(mask.count_nonzero()) for name, mask in zip(_WEIGHTS, masks, strict=True)}

    def flops(self, batch: FlowBatch) -> float:
        """Count 6 for each weight and real token, and 12 for each pair of tokens that attend and each channel."""
        weights = self._matrix_sizes
        lengths = batch.packing.offsets.diff()[::2].double()
        products = (
            weights["dit"] * lengths.sum()
            + weights["coarse_decoder"] * batch.mask.count_nonzero()
            + (weights["encoder"] + weights["prosody"]) * batch.token_mask.count_nonzero()
        )
        return float(6 * products + 12 * self.network.sizes.width * self.network.sizes.depth * lengths.square().sum())

    def forward(self, batch: FlowBatch, step: int) -> dict[str, Tensor]:
        return {name: _WEIGHTS[name] * losses.sum() for name, losses in self.item_losses(batch, step).items()}

    def item_losses(self, batch: FlowBatch, step: int) -> dict[str, Tensor]:
        """Return each item's own sums: [batch]."""
        network = self.network
        batch = batch_to_device(batch, network.embedding.weight.device)
        distances, path = self.align(batch, step)
        target = _aligned_prosody(batch, path)
        text = network.encode_text(batch.tokens, batch.token_mask)
        reference = network.encode_reference(batch.reference, batch.reference_pitch, batch.reference_mask)
        predicted, features = network.prosody(text, batch.token_mask, reference)
        condition = network.coarse_decoder(text, target, path, batch.mask, reference)

        noise, time, is_conditioned, *prosody_draws = batch.draws
        x = torch.lerp(noise, batch.patches, time[:, None, None])
        velocity = network.velocity(x, time, condition, is_conditioned, batch.packing if self.flash_attention else None)
        prosody_errors = _prosody_errors(predicted, target)
        if network.prosody_sampler:
            sampled = network.prosody_sampler.errors(predicted, target, features, batch.token_mask, *prosody_draws)
            # A token that is in the item's own reference could be copied from there.
            in_reference = torch.zeros_like(sampled).scatter_add(1, path, (batch.mask & ~batch.loss_mask).float())
            prosody_errors = (prosody_errors + sampled) * (in_reference == 0)
        losses = {
            "flow": (velocity - (batch.patches - noise)).square().mean(dim=2) * batch.loss_mask,
            "sketch": (condition.coarse_mel - batch.patches).abs().mean(dim=2) * batch.loss_mask,
            "alignment": distances.gather(2, path[..., None])[..., 0] * batch.mask,
            "prosody": prosody_errors * batch.token_mask,
        }
        return {name: errors.sum(dim=1) for name, errors in losses.items()}

    def align(self, batch: FlowBatch, step: int) -> tuple[Tensor, Tensor]:
        """Return the distances [batch, patches, tokens], and each patch's token."""
        distances = self.network.aligner(batch.tokens, batch.token_mask, batch.patches, batch.mask)
        cost = distances.detach()
        if step < self.guided_steps:
            cost = cost + (1 - step / self.guided_steps) * diagonal_prior(batch.token_mask, batch.mask)
        return distances, monotonic_alignment_search(cost.nan_to_num(), batch.token_mask, batch.mask)


def _count_matrix_weights(module: nn.Module) -> int:
    return sum(layer.weight.numel() for layer in module.modules() if isinstance(layer, nn.Linear))


def _aligned_prosody(batch: FlowBatch, path: Tensor) -> Prosody:
    """Return each token's duration in patches, and its mean pitch and energy, given each patch's token."""
    durations, pitch, energy = (
        values.new_zeros(batch.tokens.shape).scatter_add(1, path, values * batch.mask)
        for values in (torch.ones_like(batch.pitch), batch.pitch, batch.energy)
    )
    return Prosody(durations, pitch / durations.clamp(min=1), energy / durations.clamp(min=1))


def _prosody_errors(predicted: Prosody, target: Prosody) -> Tensor:
    # A gamma likelihood. Squared error on log durations would predict a geometric mean, and so speak too fast.
    ratio = target.durations.clamp(min=1) / predicted.durations
    timing = ratio - ratio.log() - 1
    return (
        2 * timing
        + 4 * (predicted.pitch - target.pitch).square()
        + functional.smooth_l1_loss(predicted.energy, target.energy, reduction="none")
    )
