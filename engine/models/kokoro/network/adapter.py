"""The adapter that fine-tuning trains: a bias for every AdaIN and AdaLN, and LoRA beside some convolutions.

The pretrained weights are never written to. An adapted network is a second tree of modules over the same tensors, so
any number of voices can speak at once, and a voice holds only its adapter.
"""

import copy
import functools
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from engine.models.kokoro.network.layers import AdaIN, Conv, LoRAConv, SameConv
from engine.models.kokoro.network.network import KokoroNetwork

Adapter = Mapping[str, Tensor]
"""By a layer's path, then `.shift` [2 * channels], or LoRA's `.down` [in, taps, rank] and `.up` [rank, out]."""


class _Shifted(nn.Module):
    def __init__(self, layer: nn.Module, shift: Tensor) -> None:
        super().__init__()
        self.layer = layer
        self.shift = (shift,)  # In a tuple, so that it stays the caller's parameter.

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x) + self.shift[0]


def new_adapter(network: KokoroNetwork, rank: int, generator: torch.Generator) -> dict[str, Tensor]:
    """Return an adapter that as yet changes nothing."""
    adapter = {}
    for name, shape in _adapter_shapes(network, rank).items():
        if name.endswith(".down"):
            adapter[name] = torch.randn(shape, generator=generator) / (shape[0] * shape[1]) ** 0.5
        else:
            adapter[name] = torch.zeros(shape)
    return adapter


def _adapter_shapes(network: KokoroNetwork, rank: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for path, layer in network.named_modules():
        if isinstance(layer, AdaIN):
            shapes[f"{path}.fc.shift"] = (layer.fc.out_features,)
        elif isinstance(layer, Conv) and _takes_lora(path, layer):
            num_taps = 1 if "resblocks" in path else layer.kernel_size[0]
            shapes[f"{path}.down"] = (layer.in_channels, num_taps, rank)
            shapes[f"{path}.up"] = (rank, layer.out_channels)
    for path, linear in network.prosody.context_styles.named_children():
        shapes[f"prosody.context_styles.{path}.shift"] = (len(linear.get_parameter("bias")),)
    return shapes


def check_adapter(adapter: Adapter) -> None:
    """Raise `ValueError` unless an adapter is empty, or whole and of one rank."""
    if not adapter:
        return
    rank = next((len(value) for name, value in adapter.items() if name.endswith(".up")), 1)
    wanted = _shapes(rank)
    found = {name: value.shape for name, value in adapter.items()}
    for name in sorted(wanted.keys() | found.keys()):
        if wanted.get(name) != found.get(name):
            raise ValueError(f"the adapter's {name} does not fit the network")


@functools.lru_cache(maxsize=8)
def _shapes(rank: int) -> dict[str, tuple[int, ...]]:
    with torch.device("meta"):
        return _adapter_shapes(KokoroNetwork(), rank)


def _takes_lora(path: str, layer: Conv) -> bool:
    if "conv_post" in path:
        return True
    return isinstance(layer, SameConv) and path.startswith(("trunk", "generator.resblocks"))


def adapt(network: KokoroNetwork, adapter: Adapter) -> KokoroNetwork:
    """Return the network with an adapter. Its tensors are used in place, so training them updates that network."""
    if not adapter:
        return network
    adapter = {name: value.to(network.device) for name, value in adapter.items()}
    touched = {name[:end] for name in adapter for end, char in enumerate(name) if char == "."}

    def adapted(module: nn.Module, path: str) -> nn.Module:
        if f"{path}.shift" in adapter:
            return _Shifted(module, adapter[f"{path}.shift"])
        up = adapter.get(f"{path}.up")
        if up is not None and (up.requires_grad or up.any()):  # A term that stays at zero would only take time.
            return LoRAConv(module, adapter[f"{path}.down"], up)
        return with_children(module, f"{path}.") if path in touched else module

    def with_children(module: nn.Module, prefix: str) -> nn.Module:
        twin = copy.copy(module)
        twin._modules = {name: adapted(child, prefix + name) for name, child in module.named_children()}
        return twin

    twin = with_children(network, "")
    assert isinstance(twin, KokoroNetwork)
    return twin
