"""Conditional flow matching: straight paths from noise at time 0 to mels at time 1."""

import itertools

import torch
from torch import Tensor

from engine.models.flow.network import Condition, FlowNetwork

DROP_CHANCE = 0.15
_TEMPERATURE = 0.7  # Starting from quieter noise trades a little variety for clearer speech.


def flow_errors(
    network: FlowNetwork, mels: Tensor, condition: Condition, noise: Tensor, time: Tensor, kept: Tensor
) -> Tensor:
    """Return the squared error of the velocity in each patch: [batch, patches]."""
    x = torch.lerp(noise, mels, time[:, None, None])
    return (network.velocity(x, time, condition, kept) - (mels - noise)).square().mean(dim=2)


def sample(network: FlowNetwork, condition: Condition, noise: Tensor, num_steps: int, cfg_scale: float) -> Tensor:
    """Take Euler steps for one utterance, with both branches of classifier-free guidance in one batch."""
    is_guided = cfg_scale != 1
    kept = torch.tensor([True, False] if is_guided else [True], device=noise.device)
    if is_guided:
        condition = condition.twice()
    x = _TEMPERATURE * noise
    for now, later in itertools.pairwise(torch.linspace(0, 1, num_steps + 1, device=noise.device)):
        velocities = network.velocity(x.expand(len(kept), -1, -1), now.expand(len(kept)), condition, kept)
        x = x + (later - now) * torch.lerp(velocities[-1], velocities[0], cfg_scale)
    return x
