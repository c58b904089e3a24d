"""Linear layers and convolutions with frozen weights, as products of 16-bit integers where the kernel has those.

Signals are time first, so a convolution is a product with overlapping rows.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.kernel.calls import LINE, ROWS, call, is_plain_cpu, layout, round_up
from engine.kernel.forms import prepared

_MIN_WEIGHTS = 2048  # Fewer are not worth a call.
_MANY_ROWS = 400  # Packing takes a tenth of the time of such a product, so a packed copy is not worth its memory.
_TILE_ROWS = 96  # More would leave the second-level cache, and fewer would wait for the weights.
_TILES_PER_THREAD = 4


class Packed(NamedTuple):
    """A matrix as the kernel multiplies by it, with zeros up to whole panels and cache lines."""

    panels: Tensor  # [columns, depth], in the order of products.c
    scales: Tensor  # [columns]


def as_matrix(weight: Tensor) -> Tensor:
    """Return a convolution's weights [out, in, taps] as [out, taps * in], and those of a linear layer as they are."""
    return weight.mT.flatten(1) if weight.dim() == 3 else weight


def pack(weight: Tensor) -> Packed:
    """Lay out the weights of a linear layer or a convolution for the kernel."""
    found = layout()
    assert found is not None
    matrix = as_matrix(weight).float().contiguous()
    num_rows, width = matrix.shape
    columns = round_up(num_rows, found.panel_width)
    depth = round_up(width, LINE)
    packed = Packed(torch.empty(columns, depth, dtype=found.factor), torch.empty(columns))
    _call("pack", matrix, packed, None, None, found.panel_width, 0)
    return packed


def _pack_transposed(weight: Tensor) -> Packed:
    return pack(as_matrix(weight).T)


def reversed_weights(weight: Tensor) -> Tensor:
    """Return the weights of the convolution that takes a gradient back through one of `weight` [out, in, taps]."""
    return weight.transpose(0, 1).flip(2)


def _pack_reversed(weight: Tensor) -> Packed:
    return pack(reversed_weights(weight))


def is_packable(weight: Tensor) -> bool:
    """Return whether the kernel would multiply by these weights. In floats, it is no faster than torch."""
    if weight.requires_grad or weight.numel() < _MIN_WEIGHTS or not is_plain_cpu(weight):
        return False
    found = layout()
    return found is not None and found.factor == torch.int16


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Multiply `x` [..., in] by `as_matrix(weight)` [out, in], and add the bias."""
    if not is_packable(weight) or not is_plain_cpu(x) or (bias is not None and bias.requires_grad):
        return functional.linear(x, as_matrix(weight), bias)
    rows = x.reshape(-1, x.shape[-1])
    if x.requires_grad:
        out = _Multiply.apply(rows, weight, bias)
    else:
        out = multiply(rows, prepared(weight, pack, keep=len(rows) < _MANY_ROWS), len(weight), bias)
    return out.unflatten(0, x.shape[:-1])


def windows(x: Tensor, taps: int, stride: int = 1, padding: int = 0) -> Tensor:
    """Return the frames that each output of a convolution reads, uncopied: [frames, in] -> [outputs, taps * in]."""
    if padding:
        x = functional.pad(x, (0, 0, padding, padding))
    return x if taps == stride == 1 else _Windows.apply(x.contiguous(), taps, stride)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int) -> Tensor:
    """Convolve `x` [frames, in] with packable weights [out, in, taps]: [outputs, out]."""
    taps = weight.shape[2]
    if x.requires_grad and stride == 1 and padding == taps // 2:
        return _ConvolveSame.apply(x, weight, bias)
    return linear(windows(x, taps, stride, padding), weight, bias)


class Linear(nn.Linear):
    """A linear layer that uses the kernel while its weights are frozen."""

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def use_kernel(model: nn.Module) -> None:
    """Make every plain linear layer of a model a `Linear`."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear


def multiply(x: Tensor, packed: Packed, num_outputs: int, bias: Tensor | None = None) -> Tensor:
    """Return `x` [rows, in] times packed weights, with no gradient: [rows, outputs]."""
    found = layout()
    assert found is not None
    columns, depth = packed.panels.shape
    if round_up(x.shape[1], LINE) != depth or not is_plain_cpu(x):  # C would read past the end.
        raise ValueError(f"The kernel cannot multiply {x.dtype} {tuple(x.shape)} by weights of the depth {depth}.")
    if not len(x):
        return x.new_empty(0, num_outputs)
    if bias is not None and len(bias) < columns:
        bias = functional.pad(bias, (0, columns - len(bias)))
    num_tiles = math.ceil(len(x) / _TILE_ROWS)
    threads = torch.get_num_threads()
    num_spans = 1 if num_tiles >= _TILES_PER_THREAD * threads else threads
    tile = round_up(math.ceil(len(x) / num_tiles), ROWS)
    span = round_up(math.ceil(columns / num_spans), found.panel_width)
    out = torch.empty(round_up(len(x), ROWS), columns)
    _call("multiply", x if x.stride(1) == 1 else x.contiguous(), packed, bias, out, tile, span)
    return out[: len(x), :num_outputs]


def _call(name: str, x: Tensor, packed: Packed, bias: Tensor | None, out: Tensor | None, tile: int, span: int) -> None:
    columns, depth = packed.panels.shape
    threads = torch.get_num_threads()
    scratch = torch.empty(threads, tile * (depth + 1))
    call(name, (x, *packed, bias, out, scratch), (*x.shape, x.stride(0), depth, columns, tile, span, threads))


class _Multiply(torch.autograd.Function):
    """A product with frozen weights. Its gradient is the product with them transposed."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        return multiply(x, prepared(weight, pack), len(weight), bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        weight = context.weight
        return multiply(gradient, prepared(weight, _pack_transposed), weight[0].numel()), None, None


class _ConvolveSame(torch.autograd.Function):
    """A convolution that keeps the length. Its gradient is another, with the weights reversed and transposed."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        taps = weight.shape[2]
        return multiply(windows(x, taps, padding=taps // 2), prepared(weight, pack), len(weight), bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        _, channels, taps = context.weight.shape
        rows = windows(gradient, taps, padding=taps // 2)
        return multiply(rows, prepared(context.weight, _pack_reversed), channels), None, None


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
