"""Convolutions over padded batches, time first. Padding never reaches a real frame."""

from torch import Tensor, nn
from torch.nn import functional


class TimeConv(nn.Conv1d):
    """A convolution over time that keeps the length, and reads padding as zeros."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, groups: int = 1) -> None:
        super().__init__(in_channels, out_channels, kernel_size, padding=kernel_size // 2, groups=groups)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        """Convolve [batch, time, channels] under a mask [batch, time]. As a channels-last image, it runs fastest."""
        image = (x * mask[..., None])[:, None].permute(0, 3, 1, 2)
        padding = (0, int(self.padding[0]))
        output = functional.conv2d(image, self.weight[:, :, None], self.bias, padding=padding, groups=self.groups)
        return output[:, :, 0].mT


class ConvBlock(nn.Module):
    """ConvNeXt: each channel is mixed over time, then each frame over channels."""

    def __init__(self, width: int, kernel_size: int, expansion: int, dropout: float) -> None:
        super().__init__()
        self.over_time = TimeConv(width, width, kernel_size, groups=width)
        self.norm = nn.LayerNorm(width)
        self.widen = nn.Linear(width, expansion * width)
        self.narrow = nn.Linear(expansion * width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        mixed = self.norm(self.over_time(x, mask))
        hidden = functional.gelu(self.widen(mixed))
        return x + self.dropout(self.narrow(hidden))


class ConvStack(nn.Module):
    """ConvNeXt blocks, and a last normalisation."""

    def __init__(self, width: int, depth: int, kernel_size: int = 5, expansion: int = 2, dropout: float = 0.0) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(ConvBlock(width, kernel_size, expansion, dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, mask)
        return self.norm(x)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """Set a layer's parameters to zero, so that a branch that ends in it starts out adding nothing."""
    for value in layer.parameters():
        nn.init.zeros_(value)
    return layer
