"""What fine-tuning changes in Kokoro: a shift for every style norm, and a low-rank term beside some convolutions.

The pretrained weights are never written to. An adapted network is a second tree of modules over the same tensors, so
any number of voices can speak at once, and a voice holds only its changes.
"""

import copy
import functools
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from engine.models.kokoro.network.layers import Conv, LowRank, SameConv, StyleNorm
from engine.models.kokoro.network.network import KokoroNetwork

Changes = Mapping[str, Tensor]
"""By a layer's path, then `.shift`, or `.down` and `.up`."""


class _Shifted(nn.Module):
    def __init__(self, layer: nn.Module, shift: Tensor) -> None:
        super().__init__()
        self.layer = layer
        self.changes = (shift,)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x) + self.changes[0]


def new_changes(network: KokoroNetwork, rank: int, generator: torch.Generator) -> dict[str, Tensor]:
    """Return changes that as yet change nothing."""
    changes = {}
    for name, shape in _shapes_of_changes(network, rank).items():
        if name.endswith(".down"):
            changes[name] = torch.randn(shape, generator=generator) / (shape[0] * shape[1]) ** 0.5
        else:
            changes[name] = torch.zeros(shape)
    return changes


def _shapes_of_changes(network: KokoroNetwork, rank: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for path, layer in network.named_modules():
        if isinstance(layer, StyleNorm):
            shapes[f"{path}.fc.shift"] = (layer.fc.out_features,)
        elif isinstance(layer, Conv) and _takes_low_rank(path, layer):
            num_taps = 1 if "resblocks" in path else layer.kernel_size[0]
            shapes[f"{path}.down"] = (layer.in_channels, num_taps, rank)
            shapes[f"{path}.up"] = (rank, layer.out_channels)
    for path, linear in network.prosody.context_styles.named_children():
        shapes[f"prosody.context_styles.{path}.shift"] = (len(linear.get_parameter("bias")),)
    return shapes


def check_changes(changes: Changes) -> None:
    """Raise `ValueError` unless they are none, or a whole set of one rank."""
    if not changes:
        return
    rank = next((len(value) for name, value in changes.items() if name.endswith(".up")), 1)
    wanted = _shapes(rank)
    found = {name: value.shape for name, value in changes.items()}
    for name in sorted(wanted.keys() | found.keys()):
        if wanted.get(name) != found.get(name):
            raise ValueError(f"the change {name} does not fit the network")


@functools.lru_cache(maxsize=8)
def _shapes(rank: int) -> dict[str, tuple[int, ...]]:
    with torch.device("meta"):
        return _shapes_of_changes(KokoroNetwork(), rank)


def _takes_low_rank(path: str, layer: Conv) -> bool:
    if "conv_post" in path:
        return True
    return isinstance(layer, SameConv) and path.startswith(("trunk", "generator.resblocks"))


def adapt(network: KokoroNetwork, changes: Changes) -> KokoroNetwork:
    """Return the network with these changes. They are used in place, so training them changes that network."""
    if not changes:
        return network
    changes = {name: value.to(network.device) for name, value in changes.items()}
    touched = {name[:end] for name in changes for end, char in enumerate(name) if char == "."}

    def adapted(module: nn.Module, path: str) -> nn.Module:
        if f"{path}.shift" in changes:
            return _Shifted(module, changes[f"{path}.shift"])
        up = changes.get(f"{path}.up")
        if up is not None and (up.requires_grad or up.any()):  # A term that stays at nothing would only take time.
            return LowRank(module, changes[f"{path}.down"], up)
        return with_children(module, f"{path}.") if path in touched else module

    def with_children(module: nn.Module, prefix: str) -> nn.Module:
        twin = copy.copy(module)
        twin._modules = {name: adapted(child, prefix + name) for name, child in module.named_children()}
        return twin

    twin = with_children(network, "")
    assert isinstance(twin, KokoroNetwork)
    return twin
