"""The vocoder that a checkpoint speaks with."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from engine.audio.analysis.mel_bands import OWN_BANDS, VOCOS_BANDS, MelBands
from engine.models.vocoder import pretrained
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


def bands_of(about: Mapping[str, Any]) -> MelBands:
    """Return the mel bands of a flow checkpoint, which are those of its vocoder."""
    return VOCOS_BANDS if about.get("vocos") else OWN_BANDS


def load_neural(about: Mapping[str, Any], tensors: Mapping[str, Tensor], device: torch.device) -> Vocode:
    return _as_vocode(NeuralVocoder(**about["vocoder"]), with_prefix(tensors, PREFIX), device)


def _as_vocode(network: nn.Module, weights: Mapping[str, Tensor], device: torch.device) -> Vocode:
    network.load_state_dict(weights)
    network.requires_grad_(False).eval().to(device)
    return lambda mels, _: network(mels[None].to(device))[0].cpu()


def load_vocoder(about: Mapping[str, Any], tensors: Mapping[str, Tensor], device: torch.device) -> Vocode:
    """Return the checkpoint's Vocos, or else its neural vocoder if that beat Griffin-Lim, or else Griffin-Lim."""
    if about.get("vocos"):
        return _as_vocode(pretrained.VocosVocoder(**about["vocos"]), with_prefix(tensors, pretrained.PREFIX), device)
    if neural_is_better(tensors):
        return load_neural(about, tensors, device)
    return lambda mels, generator: griffin_lim(mels.cpu(), generator)
