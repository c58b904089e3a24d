"""Wide convolutions as three matrix products, which a CPU runs in about half the time of the direct sum.

This is overlap-save: blocks of the signal go through a real DFT, each frequency mixes channels, and an inverse DFT
brings back the outputs that did not wrap round. A complex product takes three real ones (Gauss), and the sums that
this needs are folded into the transforms.
"""

import functools
import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 32


@functools.cache
def _transforms(kernel_size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the transforms of the signal [M, BLOCK] and kernel [M, K], and the inverse [BLOCK - K + 1, M]."""
    frequencies = torch.arange(BLOCK // 2 + 1, dtype=torch.float64)
    angles = 2 * math.pi / BLOCK * frequencies[:, None] * torch.arange(BLOCK)
    real_cos = angles[[0, -1]].cos()
    cos = angles[1:-1].cos()
    sin = angles[1:-1].sin()
    signal = torch.cat([real_cos, cos - sin, cos, -sin])
    kernel = torch.cat([real_cos, cos, sin - cos, cos + sin])[:, :kernel_size]
    inverse = torch.cat([real_cos, 2 * (cos - sin), -2 * sin, -2 * cos]).T[: BLOCK - kernel_size + 1] / BLOCK
    return signal.float(), kernel.float(), inverse.float().contiguous()


def transform_kernel(weight: Tensor) -> Tensor:
    """Take a kernel to the frequency domain: [out, in, K] -> [M, in, out]."""
    return torch.einsum("mk,oik->mio", _transforms(weight.shape[-1])[1], weight).contiguous()


class _Convolve(torch.autograd.Function):
    """The block convolution with its own gradient. Autograd's way back through the blocks is several times slower."""

    @staticmethod
    def forward(context: Any, x: Tensor, spectrum: Tensor, kernel_size: int, dilation: int) -> Tensor:
        context.saved = spectrum, kernel_size, dilation
        forward, _, inverse = _transforms(kernel_size)
        num_frames, channels = x.shape
        step = len(inverse)
        num_blocks = math.ceil(num_frames / (step * dilation))
        left = kernel_size // 2 * dilation
        x = functional.pad(x, (0, 0, left, num_blocks * step * dilation - num_frames + left))
        # A dilated convolution is a plain one on interleaved sub-sequences, which lie side by side in a wider row.
        width = dilation * channels
        blocks = x.as_strided((num_blocks, BLOCK, width), (step * width, width, 1))
        return _three_products(blocks, forward, spectrum, inverse).view(-1, spectrum.shape[-1])[:num_frames]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        spectrum, kernel_size, dilation = context.saved
        forward, _, inverse = _transforms(kernel_size)
        num_frames = len(gradient)
        step = len(inverse)
        # One block more than the signal needs takes the overlap of the last.
        num_blocks = math.ceil(num_frames / (step * dilation)) + 1
        left = kernel_size // 2 * dilation
        gradient = functional.pad(gradient, (0, 0, 0, num_blocks * step * dilation - num_frames)).contiguous()
        blocks = _three_products(gradient.view(num_blocks, step, -1), inverse.T, spectrum.mT, forward.T)
        blocks[1:, : BLOCK - step] += blocks[:-1, step:]
        return blocks[:, :step].reshape(-1, spectrum.shape[1])[left : left + num_frames], None, None, None


def _three_products(blocks: Tensor, transform: Tensor, spectrum: Tensor, inverse: Tensor) -> Tensor:
    num_blocks = len(blocks)
    num_products = len(transform)
    products = torch.bmm(transform.expand(num_blocks, -1, -1), blocks).transpose(0, 1)
    products = torch.bmm(products.reshape(num_products, -1, spectrum.shape[1]), spectrum)
    products = products.view(num_products, num_blocks, -1).transpose(0, 1)
    return torch.bmm(inverse.expand(num_blocks, -1, -1), products)


def convolve(x: Tensor, spectrum: Tensor, kernel_size: int, dilation: int) -> Tensor:
    """Convolve `x` [T, in] with a frozen, transformed kernel and "same" zero padding, giving [T, out]."""
    return _Convolve.apply(x, spectrum, kernel_size, dilation)
