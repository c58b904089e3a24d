"""Low-rank adaptation (LoRA) of an F5-TTS network's blocks, and merging it back into their weights."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.models.f5.network import F5Network

_ADAPTED = ("qkv", "out_proj", "fc1", "fc2")
_DOWN = ".lora_down"
_UP = ".lora_up"


class LoraLinear(nn.Module):
    """A frozen linear layer, plus a product of two thin matrices that starts at zero."""

    weight: Tensor
    bias: Tensor

    def __init__(self, layer: nn.Module, rank: int) -> None:
        super().__init__()
        for name, value in layer.named_buffers():
            self.register_buffer(name, value)
        num_outputs, num_inputs = self.weight.shape
        self.lora_down = nn.Parameter(torch.empty(rank, num_inputs).uniform_(-1, 1) * num_inputs**-0.5)
        self.lora_up = nn.Parameter(torch.zeros(num_outputs, rank))

    def forward(self, x: Tensor) -> Tensor:
        change = functional.linear(functional.linear(x, self.lora_down), self.lora_up)
        return functional.linear(x, self.weight, self.bias) + change


def add_lora(network: F5Network, rank: int) -> None:
    """Leave only LoRA and the text encoder, which must learn any new symbols, as parameters. The rest are buffers."""
    trained = set(network.text_encoder.modules())
    for module in set(network.modules()) - trained:
        for name, value in list(module.named_parameters(recurse=False)):
            delattr(module, name)
            module.register_buffer(name, value.detach())
    for block in network.blocks:
        for name in _ADAPTED:
            setattr(block, name, LoraLinear(block.get_submodule(name), rank))


def merged(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the weights of a plain network that computes the same."""
    plain = {name: value for name, value in tensors.items() if not name.endswith((_DOWN, _UP))}
    for layer in (name.removesuffix(_UP) for name in tensors if name.endswith(_UP)):
        plain[f"{layer}.weight"] = torch.addmm(plain[f"{layer}.weight"], tensors[layer + _UP], tensors[layer + _DOWN])
    return plain
