"""Layers that Swara's own networks share: masked 1-D convolutions and ConvNeXt blocks.

Signals are padded batches [batch, time, channels] with a mask [batch, time]. Padding never reaches a real frame.
"""

import functools
from collections.abc import Callable, Hashable

import torch
from torch import Tensor, nn
from torch.nn import functional


class TimeConv(nn.Conv1d):
    """A full, grouped or depthwise convolution over time that keeps the length, and reads padding as zeros."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, groups: int = 1) -> None:
        super().__init__(in_channels, out_channels, kernel_size, padding=kernel_size // 2, groups=groups)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        x = x * mask[..., None]
        padding = int(self.padding[0])
        if torch.compiler.is_compiling() or (x.is_cuda and self.groups < self.in_channels):
            return self.by_shifts(functional.pad(x, (0, 0, padding, padding)))
        image = x[:, None].permute(0, 3, 1, 2)  # A CPU is fastest on a channels-last image.
        output = functional.conv2d(image, self.weight[:, :, None], self.bias, padding=(0, padding), groups=self.groups)
        return output[:, :, 0].mT

    def by_shifts(self, padded: Tensor) -> Tensor:
        """Convolve as one matrix product, or as a sum that the compiler fuses. Neither plans for each new length."""
        size = self.kernel_size[0]
        shifted = [padded[:, offset : padded.shape[1] - size + 1 + offset] for offset in range(size)]
        if self.groups == 1:
            return functional.linear(torch.cat(shifted, dim=2), self.weight.mT.flatten(1), self.bias)
        if self.groups < self.in_channels:
            windows = torch.cat([x.unflatten(2, (self.groups, -1)) for x in shifted], dim=3)
            weight = self.weight.mT.flatten(1).unflatten(0, (self.groups, -1))
            return torch.add(torch.einsum("btgi,goi->btgo", windows, weight).flatten(2), self.bias)  # type: ignore[arg-type]
        return torch.add(sum(x * self.weight[:, 0, offset] for offset, x in enumerate(shifted)), self.bias)  # type: ignore[arg-type]


class ConvNeXtBlock(nn.Module):
    """A depthwise convolution, LayerNorm and an MLP, with a residual connection."""

    compiled_methods = ("branch",)  # Dropout stays outside, so that the fast path draws the same masks as the plain.

    def __init__(self, width: int, kernel_size: int, expansion: int, dropout: float) -> None:
        super().__init__()
        self.depthwise = TimeConv(width, width, kernel_size, groups=width)
        self.norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, expansion * width)
        self.fc2 = nn.Linear(expansion * width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x + self.dropout(self.branch(x, mask))

    def branch(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.fc2(functional.gelu(self.fc1(self.norm(self.depthwise(x, mask)))))


class ConvStack(nn.Module):
    """ConvNeXt blocks, and a last LayerNorm."""

    def __init__(self, width: int, depth: int, kernel_size: int = 5, expansion: int = 2, dropout: float = 0.0) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(ConvNeXtBlock(width, kernel_size, expansion, dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, mask)
        return self.norm(x)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """Zero-initialise a layer, so that a branch that ends in it starts out adding nothing."""
    for value in layer.parameters():
        nn.init.zeros_(value)
    return layer


@functools.cache
def constant(device: torch.device, make: Callable[..., Tensor], *arguments: Hashable) -> Tensor:
    """Return `make(*arguments)`, kept on a device. Copying it there in every step would wait for the device."""
    return make(*arguments).to(device)
