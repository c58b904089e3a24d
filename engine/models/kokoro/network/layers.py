"""The layers that Kokoro's parts share: convolutions, LoRA, BiLSTM, AdaIN and Snake.

A signal is [batch, frames, channels]. Its `mask` [batch, frames, 1] is true on real frames, and is None if no row is
padded. A padded row gives what it would give alone. One utterance on a CPU takes the fast paths of `engine.kernel`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from engine.kernel.calls import can_use_kernel
from engine.kernel.forms import prepared
from engine.kernel.instructions import Bits
from engine.kernel.products import as_matrix, convolve, is_packable, linear, windows
from engine.kernel.recurrent import bilstm
from engine.runtime.device import full_precision, to_device, using_cudnn

STYLE_SIZE = 128
NORM_EPSILON = 1e-5


def pad_batch(rows: Sequence[Tensor], device: torch.device) -> tuple[Tensor, Tensor | None]:
    """Pad rows [length, ...] with zeros into [batch, length, ...] on a device, and return that with its mask."""
    padded = to_device(pad_sequence(list(rows), batch_first=True), device)
    if len({len(row) for row in rows}) == 1:
        return padded, None
    lengths = torch.tensor([len(row) for row in rows])
    return padded, to_device(torch.arange(padded.shape[1])[:, None] < lengths[:, None, None], device)


def regulate_length(x: Tensor, durations: Sequence[Tensor]) -> tuple[Tensor, Tensor | None]:
    """Repeat each token for its duration: [batch, tokens, channels] -> [batch, frames, channels], with its mask."""
    tokens, mask = pad_batch([torch.repeat_interleave(row) for row in durations], x.device)
    return x.take_along_dim(tokens[..., None], dim=1), mask


def masked(x: Tensor, mask: Tensor | None) -> Tensor:
    """Zero the padding, as a convolution needs."""
    return x if mask is None else x * mask


def upsampled_mask(mask: Tensor | None, factor: int, num_added: int = 0) -> Tensor | None:
    """Return the mask of a signal that is `factor` times as long, and then `num_added` frames longer."""
    return None if mask is None else torch.cat([mask[:, :num_added], mask.repeat_interleave(factor, dim=1)], dim=1)


def is_single_on_cpu(x: Tensor) -> bool:
    return x.is_cpu and len(x) == 1


def is_single_in_kernel(x: Tensor) -> bool:
    """Return whether `x` is one utterance that the kernel can take."""
    return is_single_on_cpu(x) and can_use_kernel(x)


def _as_conv2d(conv2d: Callable[..., Tensor], x: Tensor, weight: Tensor, *options: Any) -> Tensor:
    """Convolve [1, T, C] as a channels-last image [1, C, 1, T], the layout that a CPU is fastest in."""
    return conv2d(x[None].permute(0, 3, 1, 2), weight[:, :, None], *options).squeeze(2).mT


def _im2col(x: Tensor, taps: int, stride: int, padding: int, dilation: int = 1) -> Tensor:
    """Return the frames that each output of a convolution reads: [batch, frames, in] -> [batch * outputs, taps * in].

    A dilated convolution is a plain one on interleaved sub-sequences, so outputs run on to a multiple of `dilation`.
    """
    if is_single_on_cpu(x) and dilation == 1:
        return windows(x.squeeze(0), taps, stride, padding)
    if taps == stride == 1:
        return x.flatten(0, 1)
    x = functional.pad(x, (0, 0, padding, padding + -x.shape[1] % dilation))
    return x.unflatten(1, (-1, dilation)).unfold(1, taps, stride).mT.reshape(-1, taps * x.shape[2])


def _conv1d(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int, dilation: int = 1) -> Tensor:
    """Convolve [batch, frames, in] with weights [out, in, taps].

    A batch is one matrix product, which a GPU runs at any length without first building a plan for it.
    """
    if x.is_cuda and torch.is_autocast_enabled("cuda"):  # Before im2col, which makes a signal `taps` times as large.
        x = x.to(torch.get_autocast_dtype("cuda"))
    if not is_single_on_cpu(x):
        rows = functional.linear(_im2col(x, weight.shape[2], stride, padding, dilation), as_matrix(weight), bias)
        return rows.unflatten(0, (len(x), -1))[:, : x.shape[1]]
    return _as_conv2d(functional.conv2d, x, weight, bias, (1, stride), (0, padding), (1, dilation))


class Conv(nn.Conv1d):
    bits: Bits = 16  # Of the kernel's factors.

    def forward(self, x: Tensor) -> Tensor:
        stride, padding, dilation = self.stride[0], int(self.padding[0]), self.dilation[0]
        if is_single_on_cpu(x) and dilation == 1 and is_packable(self.weight, self.bits):
            return convolve(x.squeeze(0), self.weight, self.bias, stride, padding, self.bits)[None]
        return _conv1d(x, self.weight, self.bias, stride, padding, dilation)


class SameConv(Conv):
    """A convolution that keeps the length."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dilation: int = 1) -> None:
        super().__init__(in_channels, out_channels, kernel_size, padding=kernel_size // 2 * dilation, dilation=dilation)


class LoRAConv(nn.Module):
    """A convolution with a LoRA term beside it: `down` [in, taps, rank], then `up` [rank, out]."""

    def __init__(self, layer: nn.Module, down: Tensor, up: Tensor) -> None:
        super().__init__()
        self.layer = layer
        self.lora = (down, up)  # In a tuple, so that they stay the caller's parameters.

    def forward(self, x: Tensor) -> Tensor:
        down, up = self.lora
        taps = down.shape[1]
        if taps == 1:
            return self.layer(x) + x @ down[:, 0] @ up
        return self.layer(x) + _conv1d(x, down.permute(2, 0, 1), None, 1, taps // 2) @ up


class DepthwiseUpsample(nn.ConvTranspose1d):
    """A depthwise transposed convolution of three taps, which doubles the frame rate."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, stride=2, padding=1, output_padding=1, groups=channels)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        # Without cuDNN, torch would take the channels one at a time.
        before, centre, after = self.weight[:, 0].T
        between = x * after + functional.pad(x[:, 1:], (0, 0, 0, 1)) * before
        return torch.stack([x * centre, between], dim=2).flatten(1, 2) + self.bias


class Upsample(nn.ConvTranspose1d):
    """A transposed convolution of two strides' width. Each frame's outputs are a product with it and the one before."""

    bits: Bits = 16

    def __init__(self, in_channels: int, out_channels: int, factor: int) -> None:
        super().__init__(in_channels, out_channels, 2 * factor, factor, factor // 2)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        factor = self.stride[0]
        matrix = prepared(self.weight, _upsampling_matrix)
        rows = linear(_im2col(x, 2, 1, 1), matrix, self.bias.repeat(factor), self.bits)
        return rows.reshape(len(x), -1, self.out_channels).narrow(1, factor // 2, factor * x.shape[1])


def _upsampling_matrix(weight: Tensor) -> Tensor:
    """Lay out weights [in, out, 2 * factor] for two frames side by side: [factor * out, 2 * in]."""
    own, earlier = weight.mT.flatten(1).chunk(2, dim=1)
    return torch.cat([earlier, own]).T


class BiLSTM(nn.LSTM):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels // 2, batch_first=True, bidirectional=True)

    def flatten_parameters(self) -> None:
        """Lay the weights out for cuDNN, which torch does only while that is on."""
        with using_cudnn(self.weight_ih_l0.device):  # type: ignore[arg-type]
            super().flatten_parameters()

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:  # type: ignore[override]
        if mask is None and self._takes_kernel(x):
            return bilstm(x.squeeze(0), self.all_weights)[None]
        if mask is None:
            with using_cudnn(x.device), full_precision(x.device):  # A processor with only AVX2 has no LSTM in bf16.
                return super().forward(x.float())[0]
        # The backward direction reads a copy with its padding in front. Packed sequences would wait for the device.
        length = x.shape[1]
        frames = torch.arange(length, device=x.device)[:, None]
        padding = (~mask).sum(dim=1, keepdim=True)
        forward, backward = self(torch.cat([x, x.take_along_dim((frames - padding) % length, dim=1)]), None).chunk(2)
        backward = backward[..., self.hidden_size :].take_along_dim((frames + padding) % length, dim=1)
        return torch.cat([forward[..., : self.hidden_size], backward], dim=2)

    def _takes_kernel(self, x: Tensor) -> bool:
        is_frozen = not any(tensor.requires_grad for tensor in (x, *self.parameters()))
        return is_frozen and is_single_in_kernel(x) and is_packable(self.all_weights[0][1])


class AdaIN(nn.Module):
    """Adaptive instance norm: each channel is normalised over time, then scaled and shifted by a style [batch, 128]."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fc = nn.Linear(STYLE_SIZE, 2 * channels)

    def gain_and_shift(self, style: Tensor) -> tuple[Tensor, Tensor]:
        """Return both, flattened: [batch * channels]."""
        scale, shift = self.fc(style).float().chunk(2, dim=1)
        return (1 + scale).flatten(), shift.flatten()

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        """Return float32, with zeros in the padding. Sums over 100,000 frames would overflow half precision."""
        gain, shift = self.gain_and_shift(style)
        if mask is None:  # With frames as the batch, batch norm is instance norm, and its kernel fuses all of this.
            columns = x.float().transpose(0, 1).flatten(1)
            columns = functional.batch_norm(columns, None, None, gain, shift, training=True, eps=NORM_EPSILON)
            return columns.unflatten(1, (len(x), -1)).transpose(0, 1)
        count = mask.sum(dim=1, keepdim=True)
        centred = (x - (x * mask).sum(dim=1, keepdim=True, dtype=torch.float32) / count) * mask
        variance = torch.linalg.vector_norm(centred, dim=1, keepdim=True).square() / count
        scale = gain.view_as(variance) * (variance + NORM_EPSILON).rsqrt()
        return torch.addcmul(shift.view_as(variance), centred, scale) * mask


class AdaINResBlock(nn.Module):
    """StyleTTS 2's `AdainResBlk1d`: twice AdaIN, leaky ReLU and a convolution. It may double the frame rate."""

    def __init__(self, in_channels: int, out_channels: int, upsample: bool = False) -> None:
        super().__init__()
        self.norm1 = AdaIN(in_channels)
        self.pool = DepthwiseUpsample(in_channels) if upsample else None
        self.conv1 = SameConv(in_channels, out_channels, 3)
        self.norm2 = AdaIN(out_channels)
        self.conv2 = SameConv(out_channels, out_channels, 3)
        self.conv1x1 = Conv(in_channels, out_channels, 1, bias=False) if in_channels != out_channels else None

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        shortcut = x if self.conv1x1 is None else self.conv1x1(x)
        x = functional.leaky_relu(self.norm1(x, style, mask), 0.2)
        if self.pool is not None:
            mask = upsampled_mask(mask, 2)
            x = masked(self.pool(x), mask)
            shortcut = shortcut.repeat_interleave(2, dim=1)
        x = self.conv2(functional.leaky_relu(self.norm2(self.conv1(x), style, mask), 0.2))
        return (x + shortcut) / math.sqrt(2)


class _Snake(torch.autograd.Function):
    """Snake with its own gradient, 1 + sin(2αx), which takes a third of autograd's passes. α is frozen."""

    @staticmethod
    def forward(context: Any, x: Tensor, alpha: Tensor) -> Tensor:
        angle = x * alpha
        context.save_for_backward(angle)
        return torch.addcmul(x, angle.sin().square_(), 1 / alpha)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.addcmul(gradient, (2 * context.saved_tensors[0]).sin_(), gradient), None


def snake(x: Tensor, alpha: Tensor) -> Tensor:
    """Return the Snake activation x + sin²(αx) / α, for α [channels]. With no gradient wanted, it overwrites `x`."""
    if x.requires_grad:
        return _Snake.apply(x, alpha)
    return x.addcmul_((x * alpha).sin_().square_(), 1 / alpha)
