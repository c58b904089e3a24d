"""Linear layers and convolutions with frozen weights, as products of integers where the kernel has those.

Signals are time first, so a convolution is a product with overlapping rows.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.kernel.calls import call, can_use_kernel, instructions
from engine.kernel.code.matmul import Product
from engine.kernel.forms import prepared
from engine.kernel.instructions import HEADER_ROWS, LINE, ROWS, Bits, group_layout, round_up

_MIN_WEIGHTS = 2048  # Fewer are not worth a call.
_MANY_ROWS = 400  # Packing takes a tenth of the time of such a product, so a packed copy is not worth its memory.
_TILE_ROWS = 96  # More would leave the second-level cache, and fewer would wait for the weights.
_TILES_PER_THREAD = 4


class Packed(NamedTuple):
    """A matrix as the kernel multiplies by it, with zeros up to whole panels and cache lines."""

    panels: Tensor  # Words: [panels, groups, HEADER_ROWS + words, panel width]
    width: int  # Of a row that it multiplies.
    bits: Bits


def as_matrix(weight: Tensor) -> Tensor:
    """Return a convolution's weights [out, in, taps] as [out, taps * in], and those of a linear layer as they are."""
    return weight.mT.flatten(1) if weight.dim() == 3 else weight


def pack(weight: Tensor, bits: Bits = 16) -> Packed:
    """Quantise the weights of a linear layer or a convolution, and lay them out for the kernel."""
    bits, panel_width = instructions().bits_for(bits), instructions().panel_width
    matrix = as_matrix(weight).float().contiguous()
    groups, words = group_layout(matrix.shape[1], bits)
    shape = math.ceil(len(matrix) / panel_width), groups, HEADER_ROWS + words, panel_width
    packed = Packed(torch.empty(shape, dtype=torch.int32), matrix.shape[1], bits)
    _call("pack", len(packed.panels), matrix, packed, None, None, panel_width, 0)
    return packed


@functools.cache
def packer(bits: Bits, arrange: Callable[[Tensor], Tensor] = as_matrix) -> Callable[[Tensor], Packed]:
    """Return the function that arranges weights and packs them. It is always the same one, so it can key a cache."""
    return lambda weight: pack(arrange(weight), bits)


def _transposed(weight: Tensor) -> Tensor:
    return as_matrix(weight).T


def reversed_weights(weight: Tensor) -> Tensor:
    """Return the weights of the convolution that takes a gradient back through one of `weight` [out, in, taps]."""
    return weight.transpose(0, 1).flip(2)


def is_packable(weight: Tensor, bits: Bits = 16) -> bool:
    """Return whether the kernel would multiply by these weights. In floats, it is no faster than torch."""
    if weight.requires_grad or weight.numel() < _MIN_WEIGHTS or not can_use_kernel(weight):
        return False
    return bits in instructions().integers


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, bits: Bits = 16) -> Tensor:
    """Multiply `x` [..., in] by `as_matrix(weight)` [out, in], and add the bias."""
    if not is_packable(weight, bits) or not can_use_kernel(x) or (bias is not None and bias.requires_grad):
        return functional.linear(x, as_matrix(weight), bias)
    rows = x.reshape(-1, x.shape[-1])
    if x.requires_grad:
        out = _Multiply.apply(rows, weight, bias, bits)
    else:
        packed = prepared(weight, packer(bits), keep=bits == 8 or len(rows) < _MANY_ROWS)
        out = multiply(rows, packed, len(weight), bias)
    return out.unflatten(0, x.shape[:-1])


def windows(x: Tensor, taps: int, stride: int = 1, padding: int = 0) -> Tensor:
    """Return the frames that each output of a convolution reads, uncopied: [frames, in] -> [outputs, taps * in]."""
    if padding:
        x = functional.pad(x, (0, 0, padding, padding))
    return x if taps == stride == 1 else _Windows.apply(x.contiguous(), taps, stride)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int, bits: Bits = 16) -> Tensor:
    """Convolve `x` [frames, in] with packable weights [out, in, taps]: [outputs, out]."""
    taps = weight.shape[2]
    if x.requires_grad and stride == 1 and padding == taps // 2:
        return _ConvolveSame.apply(x, weight, bias, bits)
    return linear(windows(x, taps, stride, padding), weight, bias, bits)


class Linear(nn.Linear):
    """A linear layer that uses the kernel while its weights are frozen."""

    bits: Bits = 16

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias, self.bits)


class Conv1d(nn.Conv1d):
    """A plain convolution of one signal [1, channels, frames], which uses the kernel while its weights are frozen."""

    def forward(self, x: Tensor) -> Tensor:
        is_plain = len(x) == self.groups == self.dilation[0] == 1 and self.padding_mode == "zeros"
        if x.requires_grad or not (is_plain and is_packable(self.weight) and can_use_kernel(x)):
            return super().forward(x)
        return convolve(x[0].T, self.weight, self.bias, self.stride[0], int(self.padding[0])).T[None]


def use_kernel(model: nn.Module, with_convolutions: bool = False) -> None:
    """Make every plain linear layer of a model a `Linear`, and if asked, every plain convolution a `Conv1d`."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
        elif with_convolutions and type(module) is nn.Conv1d:
            module.__class__ = Conv1d


def multiply(x: Tensor, packed: Packed, num_outputs: int, bias: Tensor | None = None) -> Tensor:
    """Return `x` [rows, in] times packed weights, with no gradient: [rows, outputs]."""
    panel_width = packed.panels.shape[3]
    columns = len(packed.panels) * panel_width
    if x.shape[1] != packed.width or not can_use_kernel(x):  # It would read past the end.
        raise ValueError(f"The kernel cannot multiply {x.dtype} {tuple(x.shape)} by weights {packed.width} wide.")
    if not len(x):
        return x.new_empty(0, num_outputs)
    if bias is None or len(bias) < columns:
        bias = torch.zeros(columns) if bias is None else functional.pad(bias, (0, columns - len(bias)))
    num_tiles = math.ceil(len(x) / _TILE_ROWS)
    threads = torch.get_num_threads()
    num_spans = 1 if num_tiles >= _TILES_PER_THREAD * threads else threads
    tile = round_up(math.ceil(len(x) / num_tiles), ROWS)
    span = round_up(math.ceil(columns / num_spans), panel_width)
    out = torch.empty(round_up(len(x), ROWS), columns)
    num_tiles = math.ceil(len(x) / tile) * math.ceil(columns / span)
    _call("multiply", num_tiles, x if x.stride(1) == 1 else x.contiguous(), packed, bias, out, tile, span)
    return out[: len(x), :num_outputs]


def _call(
    name: str, num_tiles: int, x: Tensor, packed: Packed, bias: Tensor | None, out: Tensor | None, rows: int, span: int
) -> None:
    """Call `pack` or `multiply`, with tiles of so many `rows` and a `span` of columns."""
    num_panels, _, _, panel_width = packed.panels.shape
    groups, words = group_layout(packed.width, packed.bits)
    size = round_up(groups * (words * 32 // packed.bits + rows * (words + 1)), LINE)
    tensors = {"x": x, "panels": packed.panels, "bias": bias, "out": out}
    shapes = {"rows": len(x), "width": packed.width, "stride": x.stride(0), "columns": num_panels * panel_width}
    tiling = {"groups": groups, "words": words, "tile_rows": rows, "tile_columns": span, "scratch_size": size}
    scratch = torch.empty(torch.get_num_threads(), size)
    call(f"{name}_{packed.bits}", Product, num_tiles, scratch=scratch, **tensors, **shapes, **tiling)


class _Multiply(torch.autograd.Function):
    """A product with frozen weights. Its gradient is the product with them transposed."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, bits: Bits) -> Tensor:
        context.weight, context.bits = weight, bits
        return multiply(x, prepared(weight, packer(bits)), len(weight), bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        packed = prepared(context.weight, packer(context.bits, _transposed))
        return multiply(gradient, packed, context.weight[0].numel()), None, None, None


class _ConvolveSame(torch.autograd.Function):
    """A convolution that keeps the length. Its gradient is another, with the weights reversed and transposed."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, bits: Bits) -> Tensor:
        context.weight, context.bits = weight, bits
        taps = weight.shape[2]
        return multiply(windows(x, taps, padding=taps // 2), prepared(weight, packer(bits)), len(weight), bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        _, channels, taps = context.weight.shape
        rows = windows(gradient, taps, padding=taps // 2)
        packed = prepared(context.weight, packer(context.bits, reversed_weights))
        return multiply(rows, packed, channels), None, None, None


class _Windows(torch.autograd.Function):
    """Overlapping rows, with their gradient. That of `unfold` takes longer than the product that follows."""

    @staticmethod
    def forward(context: Any, x: Tensor, taps: int, stride: int) -> Tensor:
        context.sizes = x.shape, taps, stride
        channels = x.shape[1]
        return x.flatten().unfold(0, taps * channels, stride * channels)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        shape, taps, stride = context.sizes
        of_x = gradient.new_zeros(shape)
        for tap, part in enumerate(gradient.chunk(taps, dim=1)):
            of_x[tap::stride][: len(part)] += part
        return of_x, None, None
