"""The vocoder that a checkpoint speaks with."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from engine.models.vocoder.griffin_lim import griffin_lim
from engine.models.vocoder.neural import NeuralVocoder

Vocode = Callable[[Tensor, torch.Generator], Tensor]
"""Levelled mels [frames, mels] -> samples on the CPU."""

PREFIX = "vocoder."
DISTANCES = "vocoder_distances"  # From the held-out recordings: the neural vocoder's, then Griffin-Lim's.


def with_prefix(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Return the tensors whose names begin with `prefix`, without it."""
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def neural_is_better(tensors: Mapping[str, Tensor]) -> bool:
    return DISTANCES in tensors and bool(tensors[DISTANCES][0] < tensors[DISTANCES][1])


def load_neural(about: Mapping[str, Any], tensors: Mapping[str, Tensor], device: torch.device) -> Vocode:
    network = NeuralVocoder(**about["vocoder"])
    network.load_state_dict(with_prefix(tensors, PREFIX))
    network.requires_grad_(False).eval().to(device)
    return lambda mels, _: network(mels[None].to(device))[0].cpu()


def load_vocoder(about: Mapping[str, Any], tensors: Mapping[str, Tensor], device: torch.device) -> Vocode:
    """Return the checkpoint's neural vocoder if it beat Griffin-Lim, and Griffin-Lim otherwise."""
    if neural_is_better(tensors):
        return load_neural(about, tensors, device)
    return lambda mels, generator: griffin_lim(mels.cpu(), generator)
