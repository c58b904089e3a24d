"""A residual block of the generator on a CPU, with each norm and Snake fused into its convolution.

It has its own gradient, which makes fewer passes over the signals than autograd's would.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, cast

import torch
from torch import Tensor

from engine.kernel import blocks, torch_blocks
from engine.kernel.building import find_kernel
from engine.kernel.forms import prepared
from engine.kernel.products import reversed_weights
from engine.models.kokoro.network.layers import NORM_EPSILON, LowRank, SameConv


@dataclass(frozen=True, eq=False)
class Layer:
    """Norm, Snake, then a convolution. Each two of them are one residual step."""

    gain: Tensor
    shift: Tensor
    alpha: Tensor
    conv: Any  # A `SameConv`, or a `LowRank` of one tap round one.

    @property
    def base(self) -> SameConv:
        return cast(SameConv, self.conv.layer if isinstance(self.conv, LowRank) else self.conv)

    @property
    def trained(self) -> tuple[Tensor, ...]:
        """The tensors that may want a gradient. α and the convolution's own weights are frozen."""
        return self.gain, self.shift, *(self.conv.changes if isinstance(self.conv, LowRank) else ())


@dataclass(frozen=True, eq=False)
class _Trace:
    """What a layer worked out, of which its gradient needs all but the output."""

    x: Tensor
    mean: Tensor
    inverse: Tensor  # One over the deviation.
    activation: Tensor  # [3, channels]: scale, shift and alpha
    activated: Tensor | None  # This and the next are made only for a low-rank term.
    narrowed: Tensor | None
    sums: Tensor  # Of the output, so that the next norm needs no pass of its own.


def run_block(x: Tensor, layers: Sequence[Layer]) -> Tensor:
    """Take `x` through a residual block, recording a gradient if one is wanted."""
    x = x.contiguous()
    inputs = [x, *itertools.chain(*(layer.trained for layer in layers))]
    if torch.is_grad_enabled() and any(value.requires_grad for value in inputs):
        return _Block.apply(layers, *inputs)
    sums = _backend().measure(x)
    inner = torch.empty_like(x)
    out = torch.empty_like(x)
    spare = torch.empty_like(x) if isinstance(layers[0].conv, LowRank) else None
    for first, second in zip(layers[::2], layers[1::2], strict=True):
        sums = _forward(first, x, sums, None, inner, spare).sums
        sums = _forward(second, inner, sums, x, out, spare).sums
        x = out
    return out


class _Block(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layers: Sequence[Layer], x: Tensor, *trained: Tensor) -> Tensor:
        context.steps = []
        sums = _backend().measure(x)
        for first, second in zip(layers[::2], layers[1::2], strict=True):
            inner = torch.empty_like(x)
            out = torch.empty_like(x)
            first_trace = _forward(first, x, sums, None, inner, None)
            second_trace = _forward(second, inner, first_trace.sums, x, out, None)
            context.steps.append((first, first_trace, second, second_trace))
            sums = second_trace.sums
            x = out
        return x

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradient = gradient.contiguous()
        of_trained: list[Tensor] = []
        while context.steps:  # Each step's signals are let go as soon as they have been used.
            first, first_trace, second, second_trace = context.steps.pop()
            of_inner, of_second = _backward(second, second_trace, gradient)
            of_x, of_first = _backward(first, first_trace, of_inner)
            gradient = of_x.add_(gradient)
            of_trained = [*of_first, *of_second, *of_trained]
        return None, gradient, *of_trained


def _forward(layer: Layer, x: Tensor, sums: Tensor, added: Tensor | None, out: Tensor, spare: Tensor | None) -> _Trace:
    """Write the layer's output plus `added` to `out`. `sums` are those of `x`, and `spare` may be overwritten."""
    mean, squares = sums / len(x)
    inverse = ((squares - mean.square()).clamp(min=0) + NORM_EPSILON).rsqrt().float()
    mean = mean.float()
    scale = layer.gain * inverse
    activation = torch.stack([scale, layer.shift - mean * scale, layer.alpha])
    conv = layer.base
    weights = prepared(conv.weight, _backend().pack), conv.kernel_size[0], conv.dilation[0], conv.bias
    if not isinstance(layer.conv, LowRank):
        _, sums = _backend().convolve(x, *weights, activation, added, out)
        return _Trace(x, mean, inverse, activation, None, None, sums)
    activated = _backend().activate(x, activation, spare)
    narrowed = layer.conv.narrowed(activated)
    torch.addmm(out if added is None else added, narrowed, layer.conv.up, beta=added is not None, out=out)
    _, sums = _backend().convolve(activated, *weights, None, out, out)
    return _Trace(x, mean, inverse, activation, activated, narrowed, sums)


def _backward(layer: Layer, trace: _Trace, gradient: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Take the gradient of a layer's output back to its input and to its `trained` tensors."""
    of_changes = []
    through_changes = None
    if trace.activated is not None and trace.narrowed is not None:
        down, up = layer.conv.changes
        of_narrowed = gradient @ up.T
        of_changes = [(of_narrowed.T @ trace.activated).T[:, None], trace.narrowed.T @ gradient]
        through_changes = torch.mm(of_narrowed, down[:, 0].T, out=trace.activated)

    # A convolution's gradient is the same convolution, with its weights reversed and transposed.
    conv = layer.base
    weights = prepared(conv.weight, _pack_reversed), conv.kernel_size[0], conv.dilation[0]
    of_activated, _ = _backend().convolve(gradient, *weights, added=through_changes, out=through_changes)

    total, products = _backend().apply_slope(trace.x, trace.activation, of_activated)
    of_gain = ((products - trace.mean * total) * trace.inverse).float()
    of_shift = total.float()
    # The mean and the deviation depend on every frame, which adds a term in x and a constant.
    scale = trace.activation[0]
    through_x = -scale * trace.inverse * of_gain / len(gradient)
    constant = -scale * of_shift / len(gradient) - trace.mean * through_x
    of_x = torch.addcmul(constant, of_activated, scale, out=of_activated).addcmul_(trace.x, through_x)
    return of_x, [of_gain, of_shift, *of_changes]


def _backend() -> ModuleType:
    """Return the compiled functions, or else their twins in torch."""
    return torch_blocks if find_kernel().library is None else blocks


def _pack_reversed(weight: Tensor) -> Any:
    return _backend().pack(reversed_weights(weight))
