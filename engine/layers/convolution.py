"""Convolutions over padded batches, time first. Padding never reaches a real frame."""

from torch import Tensor, nn
from torch.nn import functional


class TimeConv(nn.Conv1d):
    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, groups: int = 1) -> None:
        super().__init__(in_channels, out_channels, kernel_size, padding=kernel_size // 2, groups=groups)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        """[batch, time, channels], with a mask [batch, time]. It runs as a channels-last image, which is fastest."""
        image = (x * mask[..., None])[:, None].permute(0, 3, 1, 2)
        padding = (0, int(self.padding[0]))
        return functional.conv2d(image, self.weight[:, :, None], self.bias, 1, padding, 1, self.groups)[:, :, 0].mT


class ConvBlock(nn.Module):
    """ConvNeXt: each channel is mixed over time, then each frame over channels."""

    def __init__(self, width: int, kernel_size: int, expansion: int, dropout: float) -> None:
        super().__init__()
        self.over_time = TimeConv(width, width, kernel_size, groups=width)
        self.norm = nn.LayerNorm(width)
        self.widen, self.narrow = nn.Linear(width, expansion * width), nn.Linear(expansion * width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x + self.dropout(self.narrow(functional.gelu(self.widen(self.norm(self.over_time(x, mask))))))


class ConvStack(nn.Module):
    def __init__(self, width: int, depth: int, kernel_size: int = 5, expansion: int = 2, dropout: float = 0.0) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(ConvBlock(width, kernel_size, expansion, dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, mask)
        return self.norm(x)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """A branch that ends in such a layer starts out adding nothing."""
    for value in layer.parameters():
        nn.init.zeros_(value)
    return layer
