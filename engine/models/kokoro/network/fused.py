"""The fast path of `SnakeResBlock`: one utterance [frames, channels] on a CPU, in float32.

Each AdaIN and Snake is fused into its convolution. The backward pass is written out, and makes fewer passes over the
signals than autograd's would.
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


def run_block(x: Tensor, layers: Sequence[Layer]) -> Tensor:
    """Take `x` through a residual block, recording a gradient if one is wanted."""
    x = x.contiguous()
    inputs = [x, *itertools.chain(*(layer.trained for layer in layers))]
    if torch.is_grad_enabled() and any(value.requires_grad for value in inputs):
        return _Block.apply(layers, *inputs)
    return _run_steps(x, layers, None)


def _run_steps(x: Tensor, layers: Sequence[Layer], steps: list[Any] | None) -> Tensor:
    """Run the residual steps, and append to `steps` what their gradient needs. With no list, buffers are reused."""
    sums = _backend().measure(x)
    spare = torch.empty_like(x) if steps is None and isinstance(layers[0].conv, LoRAConv) else None
    for first, second in zip(layers[::2], layers[1::2], strict=True):
        if steps is not None or first is layers[0]:
            inner = torch.empty_like(x)
            out = torch.empty_like(x)
        first_saved = _forward(first, x, sums, None, inner, spare)
        second_saved = _forward(second, inner, first_saved.sums, x, out, spare)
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


def _forward(layer: Layer, x: Tensor, sums: Tensor, added: Tensor | None, out: Tensor, spare: Tensor | None) -> _Saved:
    """Write the layer's output plus `added` to `out`. `sums` are those of `x`, and `spare` may be overwritten."""
    mean, squares = sums / len(x)
    inverse_std = ((squares - mean.square()).clamp(min=0) + NORM_EPSILON).rsqrt().float()
    mean = mean.float()
    scale = layer.gain * inverse_std
    activation = torch.stack([scale, layer.shift - mean * scale, layer.alpha])
    conv = layer.base
    weights = prepared(conv.weight, _backend().pack), conv.kernel_size[0], conv.dilation[0], conv.bias
    if not isinstance(layer.conv, LoRAConv):
        _, sums = _backend().convolve(x, *weights, activation, added, out)
        return _Saved(x, mean, inverse_std, activation, None, None, sums)
    activated = _backend().activate(x, activation, spare)
    down, up = layer.conv.lora
    lora_hidden = activated @ down[:, 0]
    torch.addmm(out if added is None else added, lora_hidden, up, beta=added is not None, out=out)
    _, sums = _backend().convolve(activated, *weights, None, out, out)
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
    weights = prepared(conv.weight, _pack_reversed), conv.kernel_size[0], conv.dilation[0]
    of_activated, _ = _backend().convolve(gradient, *weights, added=through_lora, out=through_lora)

    total, products = _backend().apply_slope(saved.x, saved.activation, of_activated)
    of_gain = ((products - saved.mean * total) * saved.inverse_std).float()
    of_shift = total.float()
    # The mean and the deviation depend on every frame, which adds a term in x and a constant.
    scale = saved.activation[0]
    through_x = -scale * saved.inverse_std * of_gain / len(gradient)
    constant = -scale * of_shift / len(gradient) - saved.mean * through_x
    of_x = torch.addcmul(constant, of_activated, scale, out=of_activated).addcmul_(saved.x, through_x)
    return of_x, [of_gain, of_shift, *of_lora]


def _backend() -> ModuleType:
    """Return the compiled functions, or else their twins in torch."""
    return torch_blocks if find_kernel().library is None else blocks


def _pack_reversed(weight: Tensor) -> Any:
    return _backend().pack(reversed_weights(weight))
