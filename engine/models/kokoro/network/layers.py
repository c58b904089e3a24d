"""Layers shared by Kokoro's parts. Every signal is one utterance, time first: [frames, channels]."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.kernel.forms import prepared
from engine.kernel.products import convolve, is_packable, linear, windows

STYLE_SIZE = 128
NORM_EPSILON = 1e-5


def _as_image(x: Tensor) -> Tensor:
    """View [T, C] as a channels-last image [1, C, 1, T], the layout that convolution kernels run fastest in."""
    return x[None, None].permute(0, 3, 1, 2)


class Conv(nn.Conv1d):
    def forward(self, x: Tensor) -> Tensor:
        if self.dilation[0] == 1 and is_packable(self.weight):
            return convolve(x, self.weight, self.bias, self.stride[0], int(self.padding[0]))
        image = functional.conv2d(
            _as_image(x),
            self.weight[:, :, None],
            self.bias,
            stride=(1, self.stride[0]),
            padding=(0, int(self.padding[0])),
            dilation=(1, self.dilation[0]),
        )
        return image[0, :, 0].T


class TransposedConv(nn.ConvTranspose1d):
    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        image = functional.conv_transpose2d(
            _as_image(x),
            self.weight[:, :, None],
            self.bias,
            stride=(1, self.stride[0]),
            padding=(0, int(self.padding[0])),
            output_padding=(0, self.output_padding[0]),
            groups=self.groups,
        )
        return image[0, :, 0].T


class Upsample(nn.ConvTranspose1d):
    """A transposed convolution of two strides' width. Each frame's outputs are a product with it and the one before."""

    def __init__(self, in_channels: int, out_channels: int, factor: int) -> None:
        super().__init__(in_channels, out_channels, 2 * factor, factor, factor // 2)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        factor = self.stride[0]
        rows = linear(windows(x, 2, padding=1), prepared(self.weight, _upsampling_matrix), self.bias.repeat(factor))
        return rows.reshape(-1, self.out_channels)[factor // 2 :][: factor * len(x)]


def _upsampling_matrix(weight: Tensor) -> Tensor:
    """Lay out weights [in, out, 2 * factor] for two frames side by side: [factor * out, 2 * in]."""
    own, earlier = weight.mT.flatten(1).chunk(2, dim=1)
    return torch.cat([earlier, own]).T


class SameConv(Conv):
    """A convolution that keeps the length."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dilation: int = 1) -> None:
        super().__init__(in_channels, out_channels, kernel_size, padding=kernel_size // 2 * dilation, dilation=dilation)


class LowRank(nn.Module):
    """A convolution with a thin one beside it. `down` [in, taps, rank] and `up` [rank, out] belong to the caller."""

    def __init__(self, layer: nn.Module, down: Tensor, up: Tensor) -> None:
        super().__init__()
        self.layer = layer
        self.changes = (down, up)

    @property
    def up(self) -> Tensor:
        return self.changes[1]

    def narrowed(self, x: Tensor) -> Tensor:
        """Apply `down`: [frames, in] -> [frames, rank]."""
        down = self.changes[0]
        num_taps = down.shape[1]
        if num_taps == 1:
            return x @ down[:, 0]
        return functional.conv2d(_as_image(x), down.permute(2, 0, 1)[:, :, None], padding=(0, num_taps // 2))[0, :, 0].T

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x) + self.narrowed(x) @ self.up


class BiLSTM(nn.LSTM):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels // 2, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        if not x.is_cpu:
            return super().forward(x)[0]
        with torch.autocast("cpu", enabled=False):  # A processor with only AVX2 has no LSTM in bf16.
            return super().forward(x.float())[0]


class StyleNorm(nn.Module):
    """Adaptive instance norm: each channel is normalised over time, then scaled and shifted by the style."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fc = nn.Linear(STYLE_SIZE, 2 * channels)

    def gain_and_shift(self, style: Tensor) -> tuple[Tensor, Tensor]:
        scale, shift = self.fc(style).float().chunk(2, dim=-1)
        return 1 + scale, shift

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        # With frames as the batch, batch norm is instance norm, and its kernel fuses the scale and shift.
        return functional.batch_norm(x, None, None, *self.gain_and_shift(style), training=True, eps=NORM_EPSILON)


class StyleBlock(nn.Module):
    """A residual block of two styled convolutions, which may double the frame rate."""

    def __init__(self, in_channels: int, out_channels: int, upsample: bool = False) -> None:
        super().__init__()
        self.norm1 = StyleNorm(in_channels)
        self.pool = TransposedConv(in_channels, in_channels, 3, 2, 1, 1, groups=in_channels) if upsample else None
        self.conv1 = SameConv(in_channels, out_channels, 3)
        self.norm2 = StyleNorm(out_channels)
        self.conv2 = SameConv(out_channels, out_channels, 3)
        self.conv1x1 = Conv(in_channels, out_channels, 1, bias=False) if in_channels != out_channels else None

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        shortcut = x if self.conv1x1 is None else self.conv1x1(x)
        x = functional.leaky_relu(self.norm1(x, style), 0.2)
        if self.pool is not None:
            x = self.pool(x)
            shortcut = shortcut.repeat_interleave(2, dim=0)
        x = self.conv2(functional.leaky_relu(self.norm2(self.conv1(x), style), 0.2))
        return (x + shortcut) / math.sqrt(2)


class _Snake(torch.autograd.Function):
    """Snake with its own gradient, 1 + sin(2αx), which takes a third of the passes that autograd would make.

    α is frozen.
    """

    @staticmethod
    def forward(context: Any, x: Tensor, alpha: Tensor) -> Tensor:
        angle = x * alpha
        context.save_for_backward(angle)
        return torch.addcmul(x, angle.sin().square_(), 1 / alpha)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.addcmul(gradient, (2 * context.saved_tensors[0]).sin_(), gradient), None


def snake(x: Tensor, alpha: Tensor) -> Tensor:
    """Return x + sin²(αx) / α. It overwrites `x` when no gradient is wanted."""
    alpha = alpha.flatten()
    if x.requires_grad:
        return _Snake.apply(x, alpha)
    return x.addcmul_((x * alpha).sin_().square_(), 1 / alpha)
