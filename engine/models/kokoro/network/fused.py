"""A residual block of the generator on a CPU, with each norm and Snake fused into its convolution, for speaking and for training."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, cast

import torch
from torch import Tensor

from engine.kernel import blocks, torch_blocks
from engine.kernel.building import find_kernel
from engine.kernel.forms import prepared
from engine.models.kokoro.network.layers import NORM_EPSILON, LowRank, SameConv


@dataclass(frozen=True, eq=False)
class Layer:
    """Norm, Snake, then a convolution. Each two of them are one residual step."""

    gain: Tensor
    shift: Tensor
    alpha: Tensor
    conv: Any  # A `SameConv`, or a `LowRank` round one.

    @property
    def base(self) -> SameConv:
        return cast(SameConv, self.conv.layer if isinstance(self.conv, LowRank) else self.conv)


def _backend() -> ModuleType:
    """Return the compiled functions, or else their twins in torch."""
    return torch_blocks if find_kernel().library is None else blocks


def run_block(x: Tensor, layers: Sequence[Layer]) -> Tensor:
    """Take `x` through a residual block, recording gradients if they are enabled."""
    x = x.contiguous()
    if torch.is_grad_enabled():
        for first, second in zip(layers[::2], layers[1::2], strict=True):
            x = _train(second, _train(first, x, None), x)
        return x
    sums = _backend().measure(x)
    inner = torch.empty_like(x)
    out = torch.empty_like(x)
    spare = torch.empty_like(x) if isinstance(layers[0].conv, LowRank) else None
    for first, second in zip(layers[::2], layers[1::2], strict=True):
        sums = _infer(first, x, sums, None, inner, spare)
        sums = _infer(second, inner, sums, x, out, spare)
        x = out
    return out


def _infer(layer: Layer, x: Tensor, sums: Tensor, added: Tensor | None, out: Tensor, spare: Tensor | None) -> Tensor:
    """Write the layer's output to `out`, and return its sums, so that the next norm needs no pass of its own."""
    base = layer.base
    activation: Tensor | None = _activation(*_moments(sums, len(x)), layer.gain, layer.shift, layer.alpha)
    if isinstance(layer.conv, LowRank) and activation is not None:
        x = _backend().activate(x, activation, spare)
        activation = None
        added = torch.addmm(
            out if added is None else added, layer.conv.narrowed(x), layer.conv.up, beta=added is not None, out=out
        )
    return _convolve(x, base, activation, added, out)[1]


def _convolve(
    x: Tensor, conv: SameConv, activation: Tensor | None, added: Tensor | None, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    packed = prepared(conv.weight, _backend().pack)
    return _backend().convolve(x, packed, conv.kernel_size[0], conv.dilation[0], conv.bias, activation, added, out)


def _train(layer: Layer, x: Tensor, added: Tensor | None) -> Tensor:
    """Return the layer's output plus `added`, with a gradient."""
    x = _Activate.apply(x, layer.gain, layer.shift, layer.alpha)
    if isinstance(layer.conv, LowRank):
        narrowed = layer.conv.narrowed(x)
        added = narrowed @ layer.conv.up if added is None else torch.addmm(added, narrowed, layer.conv.up)
    return _Convolve.apply(x, added, layer.base)


def _moments(sums: Tensor, num_frames: int) -> tuple[Tensor, Tensor]:
    """Return each channel's mean, and one over its deviation."""
    mean, squares = sums / num_frames
    return mean.float(), ((squares - mean.square()).clamp(min=0) + NORM_EPSILON).rsqrt().float()


def _activation(mean: Tensor, inverse: Tensor, gain: Tensor, shift: Tensor, alpha: Tensor) -> Tensor:
    scale = gain * inverse
    return torch.stack([scale, shift - mean * scale, alpha])


class _Activate(torch.autograd.Function):
    """Norm and Snake, with their gradient. α is frozen."""

    @staticmethod
    def forward(context: Any, x: Tensor, gain: Tensor, shift: Tensor, alpha: Tensor) -> Tensor:
        mean, inverse = _moments(_backend().measure(x), len(x))
        activation = _activation(mean, inverse, gain, shift, alpha)
        context.save_for_backward(x, mean, inverse, activation)
        return _backend().activate(x, activation)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        x, mean, inverse, activation = context.saved_tensors
        gradient, (total, products) = _backend().slope(x, activation, gradient.contiguous())
        of_gain = ((products - mean * total) * inverse).float()
        of_shift = total.float()
        # The mean and the deviation depend on every frame, which adds a term in x and a constant.
        through_x = -activation[0] * inverse * of_gain / len(x)
        constant = -activation[0] * of_shift / len(x) - mean * through_x
        of_x = torch.addcmul(constant, gradient, activation[0], out=gradient).addcmul_(x, through_x)
        return of_x, of_gain, of_shift, None


class _Convolve(torch.autograd.Function):
    """A convolution with frozen weights. Its gradient is the same convolution, with them reversed and transposed."""

    @staticmethod
    def forward(context: Any, x: Tensor, added: Tensor | None, conv: SameConv) -> Tensor:
        context.conv = conv
        return _convolve(x, conv, None, added, None)[0]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
        conv = context.conv
        packed = prepared(conv.weight, _pack_reversed)
        of_x = _backend().convolve(gradient.contiguous(), packed, conv.kernel_size[0], conv.dilation[0])[0]
        return of_x, gradient if context.needs_input_grad[1] else None, None


def _pack_reversed(weight: Tensor) -> Any:
    return _backend().pack(weight.transpose(0, 1).flip(2))
