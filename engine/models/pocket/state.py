"""A Pocket TTS voice: the transformer's attention cache after it has heard the reference."""

import numpy as np
import torch
from torch import Tensor

from engine.errors import SwaraError
from engine.models.voice import Voice

State = dict[str, dict[str, Tensor]]
"""For each attention layer, its `cache` [2, 1, frames, heads, width], and an `offset` and a `pad` in frames."""


def to_fitted(state: State) -> dict[str, np.ndarray]:
    """Flatten a state into the arrays of a voice."""
    return {f"{layer}/{key}": value.numpy() for layer, values in state.items() for key, value in values.items()}


def state_of(voice: Voice) -> State:
    """Return the state that a voice holds, or refuse a voice that is damaged."""
    state: State = {}
    for name, value in voice.fitted.items():
        layer, _, key = name.rpartition("/")
        state.setdefault(layer, {})[key] = torch.tensor(value)
    if not state or not all(map(_is_whole, state.values())):
        raise SwaraError(f"The voice {voice.name!r} is damaged (it holds no state of Pocket TTS). Clone it again.")
    return state


def _is_whole(layer: dict[str, Tensor]) -> bool:
    """Return whether a layer's cache is full. The model makes room for as many frames as `offset` says."""
    if "cache" not in layer or "offset" not in layer or layer["cache"].ndim != 5:
        return False
    return layer["offset"].tolist() == [layer["cache"].shape[2]]
