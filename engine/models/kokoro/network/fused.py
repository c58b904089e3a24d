"""The fast path of `SnakeResBlock`: one utterance [frames, channels] on a CPU, in float32.

Each AdaIN and Snake is fused into its convolution. The backward pass is written out, and makes fewer passes over the
signals than autograd's would.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from engine.kernel import blocks
from engine.kernel.forms import prepared
from engine.kernel.products import packer
from engine.models.kokoro.network.layers import NORM_EPSILON, LoRAConv, SameConv


@dataclass(frozen=True, eq=False)
class Layer:
    """AdaIN, Snake, then a convolution. Each two of them are one residual step."""

    gain: Tensor
    shift: Tensor
    alpha: Tensor
    conv: Any  # A `SameConv`, or a `LoRAConv` of one tap round one.

    @property
    def base(self) -> SameConv:
        return cast(SameConv, self.conv.layer if isinstance(self.conv, LoRAConv) else self.conv)

    @property
    def trained(self) -> tuple[Tensor, ...]:
        """The tensors that may want a gradient. α and the convolution's own weights are frozen."""
        return self.gain, self.shift, *(self.conv.lora if isinstance(self.conv, LoRAConv) else ())


@dataclass(frozen=True, eq=False)
class _Saved:
    """What a layer's forward pass keeps for its backward pass."""

    x: Tensor
    mean: Tensor
    inverse_std: Tensor
    activation: Tensor  # [3, channels]: scale, shift and alpha
    activated: Tensor | None  # This and the next are made only for a LoRA term.
    lora_hidden: Tensor | None
    sums: Tensor  # Of the output, so that the next norm needs no pass of its own.


class Thinned(NamedTuple):
    """A silent stretch of a signal, of which only some frames are left. Each counts `weight` times in a norm's sums."""

    start: int
    stop: int
    weight: float

    def upsampled(self, factor: int) -> "Thinned":
        return Thinned(self.start * factor, self.stop * factor, self.weight)


def run_block(x: Tensor, layers: Sequence[Layer], thinned: Thinned | None = None) -> Tensor:
    """Take `x` through a residual block, recording a gradient if one is wanted. Only inference may thin a signal."""
    x = x.contiguous()
    inputs = [x, *itertools.chain(*(layer.trained for layer in layers))]
    if torch.is_grad_enabled() and any(value.requires_grad for value in inputs):
        return _Block.apply(layers, *inputs)
    return _run_steps(x, layers, None, thinned)


def _run_steps(x: Tensor, layers: Sequence[Layer], steps: list[Any] | None, thinned: Thinned | None = None) -> Tensor:
    """Run the residual steps, and append to `steps` what their gradient needs. With no list, buffers are reused."""
    sums = blocks.measure(x)
    spare = torch.empty_like(x) if steps is None and isinstance(layers[0].conv, LoRAConv) else None
    for first, second in zip(layers[::2], layers[1::2], strict=True):
        if steps is not None or first is layers[0]:
            inner = torch.empty_like(x)
            out = torch.empty_like(x)
        first_saved = _forward(first, x, _moments(x, sums, thinned), None, inner, spare)
        second_saved = _forward(second, inner, _moments(inner, first_saved.sums, thinned), x, out, spare)
        if steps is not None:
            steps.append((first, first_saved, second, second_saved))
        sums = second_saved.sums
        x = out
    return x


class _Block(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layers: Sequence[Layer], x: Tensor, *trained: Tensor) -> Tensor:
        context.steps = []
        return _run_steps(x, layers, context.steps)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradient = gradient.contiguous()
        of_trained: list[Tensor] = []
        while context.steps:  # Each step's signals are let go as soon as they have been used.
            first, first_saved, second, second_saved = context.steps.pop()
            of_inner, of_second = _backward(second, second_saved, gradient)
            of_x, of_first = _backward(first, first_saved, of_inner)
            gradient = of_x.add_(gradient)
            of_trained = [*of_first, *of_second, *of_trained]
        return None, gradient, *of_trained


def _moments(x: Tensor, sums: Tensor, thinned: Thinned | None) -> Tensor:
    """Return each channel's mean and mean square, given its sums, as the whole signal would have them."""
    if thinned is None:
        return sums / len(x)
    extra = thinned.weight - 1
    silent = x[thinned.start : thinned.stop]
    return (sums + extra * blocks.measure(silent)) / (len(x) + extra * len(silent))


def _forward(
    layer: Layer, x: Tensor, moments: Tensor, added: Tensor | None, out: Tensor, spare: Tensor | None
) -> _Saved:
    """Write the layer's output plus `added` to `out`. `moments` are those of `x`, and `spare` may be overwritten."""
    mean, squares = moments
    inverse_std = ((squares - mean.square()).clamp(min=0) + NORM_EPSILON).rsqrt().float()
    mean = mean.float()
    scale = layer.gain * inverse_std
    activation = torch.stack([scale, layer.shift - mean * scale, layer.alpha])
    conv = layer.base
    weights = prepared(conv.weight, packer(conv.bits, blocks.spectra)), conv.kernel_size[0], conv.dilation[0], conv.bias
    if not isinstance(layer.conv, LoRAConv):
        _, sums = blocks.convolve(x, *weights, activation, added, out)
        return _Saved(x, mean, inverse_std, activation, None, None, sums)
    activated = blocks.activate(x, activation, spare)
    down, up = layer.conv.lora
    lora_hidden = activated @ down[:, 0]
    torch.addmm(out if added is None else added, lora_hidden, up, beta=added is not None, out=out)
    _, sums = blocks.convolve(activated, *weights, None, out, out)
    return _Saved(x, mean, inverse_std, activation, activated, lora_hidden, sums)


def _backward(layer: Layer, saved: _Saved, gradient: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Take the gradient of a layer's output back to its input and to its `trained` tensors."""
    of_lora = []
    through_lora = None
    if saved.activated is not None and saved.lora_hidden is not None:
        down, up = layer.conv.lora
        of_hidden = gradient @ up.T
        of_lora = [(of_hidden.T @ saved.activated).T[:, None], saved.lora_hidden.T @ gradient]
        through_lora = torch.mm(of_hidden, down[:, 0].T, out=saved.activated)

    # A convolution's gradient is the same convolution, with its weights reversed and transposed.
    conv = layer.base
    packed = prepared(conv.weight, packer(conv.bits, blocks.reversed_spectra))
    weights = packed, conv.kernel_size[0], conv.dilation[0]
    of_activated, _ = blocks.convolve(gradient, *weights, added=through_lora, out=through_lora)

    total, products = blocks.apply_slope(saved.x, saved.activation, of_activated)
    of_gain = ((products - saved.mean * total) * saved.inverse_std).float()
    of_shift = total.float()
    # The mean and the deviation depend on every frame, which adds a term in x and a constant.
    scale = saved.activation[0]
    through_x = -scale * saved.inverse_std * of_gain / len(gradient)
    constant = -scale * of_shift / len(gradient) - saved.mean * through_x
    of_x = torch.addcmul(constant, of_activated, scale, out=of_activated).addcmul_(saved.x, through_x)
    return of_x, [of_gain, of_shift, *of_lora]
