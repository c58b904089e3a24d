"""AdaIN, Snake and convolution by the kernel, on float32 tensors of [frames, channels], with no gradient."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from engine.kernel import products
from engine.kernel.calls import call
from engine.kernel.code.convolution import Convolution, Pass
from engine.kernel.instructions import GROUP, LINE, ROWS, group_layout, round_up

_TILE_BLOCKS = 36  # More would leave the second-level cache, and fewer would wait for the weights.
_TILE_FRAMES = 512


def block_length(taps: int, channels: int) -> int:
    """Return how many frames go through one FFT. A longer block wastes less on its overlap, but has more weights."""
    if taps <= 3:
        return 16
    return 64 if taps > 7 and channels <= 128 else 32


def spectra(weight: Tensor) -> Tensor:
    """Return a convolution's weights [channels, channels, taps] in the frequency domain, as a matrix to be packed."""
    channels, _, taps = weight.shape
    if weight.shape[1] != channels or channels % GROUP or taps % 2 == 0 or taps >= block_length(taps, channels):
        raise ValueError(f"The kernel cannot take weights of the shape {tuple(weight.shape)}.")
    return (_transform(taps, block_length(taps, channels)) @ weight.permute(2, 0, 1).flatten(1)).view(-1, channels)


def reversed_spectra(weight: Tensor) -> Tensor:
    """Return the spectra of the convolution that takes a gradient back through one of these weights."""
    return spectra(products.reversed_weights(weight))


@functools.cache
def _transform(taps: int, block: int) -> Tensor:
    """Return the weights' transform [products, taps].

    It has two real frequencies, then the three factors of Gauss's product for each complex one.
    """
    angles = 2 * math.pi / block * torch.outer(torch.arange(block // 2 + 1).double(), torch.arange(taps).double())
    cos = angles[1:-1].cos()
    sin = angles[1:-1].sin()
    factors = torch.stack([cos, sin - cos, -cos - sin], dim=1).flatten(0, 1)
    return (torch.cat([angles[[0, -1]].cos(), factors]) / block).float()


def convolve(
    x: Tensor,
    packed: products.Packed,
    taps: int,
    dilation: int,
    bias: Tensor | None = None,
    activation: Tensor | None = None,
    added: Tensor | None = None,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the convolution of the activated `x`, plus `added`, and its sums as `measure` gives them."""
    frames, channels = x.shape
    length = block_length(taps, channels)
    num_products = len(_transform(taps, length))
    if (packed.width, len(packed.panels) * packed.panels.shape[3]) != (channels, num_products * channels):
        raise ValueError(f"The weights are not those of {channels} channels and {taps} taps.")
    threads = torch.get_num_threads()
    num_blocks = math.ceil(frames / (dilation * (length - taps + 1))) * dilation
    even_tiles = round_up(math.ceil(num_blocks / _TILE_BLOCKS), threads)
    tile_blocks = round_up(math.ceil(num_blocks / even_tiles), ROWS)
    groups, words = group_layout(channels, packed.bits)
    out = torch.empty(frames, channels) if out is None else out
    biases = torch.zeros(2, channels)
    if bias is not None:
        _check("bias", bias, (channels,))
        biases[0] = bias
    sums = _call(
        f"convolve_{length}_{packed.bits}",
        Convolution,
        math.ceil(num_blocks / tile_blocks),
        {"x": x, "activation": activation, "other": added, "out": out},
        panels=packed.panels,
        bias=biases,
        snakes=torch.empty(threads, 4, channels),
        blocks=torch.empty(threads, length, channels + LINE),
        left=torch.empty(threads, num_products, groups, tile_blocks, words + 1),
        mixed=torch.empty(threads, length, tile_blocks * channels + LINE),
        taps=taps,
        dilation=dilation,
        tile_blocks=tile_blocks,
        groups=groups,
        words=words,
    )
    return out, sums


def measure(x: Tensor) -> Tensor:
    """Return each channel's sum and sum of squares: float64 [2, channels]."""
    return _pass_over("measure", x)


def activate(x: Tensor, activation: Tensor, out: Tensor | None = None) -> Tensor:
    """Return Snake of the scaled and shifted `x`. `activation` is [3, channels]: scale, shift and alpha."""
    out = torch.empty(x.shape) if out is None else out
    _pass_over("activate", x, activation, out=out)
    return out


def apply_slope(x: Tensor, activation: Tensor, gradient: Tensor) -> Tensor:
    """Take `gradient` back through Snake, in place. Return its sums, and those of its products with `x`."""
    return _pass_over("slope", x, activation, gradient, gradient)


def _pass_over(
    name: str, x: Tensor, activation: Tensor | None = None, other: Tensor | None = None, out: Tensor | None = None
) -> Tensor:
    signals = {"x": x, "activation": activation, "other": other, "out": out}
    return _call(name, Pass, math.ceil(len(x) / _TILE_FRAMES), signals, tile_frames=_TILE_FRAMES)


def _call(name: str, job_class: Any, num_tiles: int, signals: dict[str, Any], **fields: Tensor | int) -> Tensor:
    """Check the signals, call the entry point `name`, and return the sums that it gathered."""
    frames, channels = signals["x"].shape
    for key, value in signals.items():
        if value is not None:
            _check(key, value, (3 if key == "activation" else frames, channels))
    sums = torch.zeros(num_tiles, 2, channels)
    call(name, job_class, num_tiles, sums=sums, frames=frames, channels=channels, **signals, **fields)
    return sums.sum(dim=0, dtype=torch.float64)


def _check(name: str, value: Tensor, shape: tuple[int, ...]) -> None:
    """Refuse a tensor that the kernel would read or write past the end of."""
    is_plain = value.is_contiguous() and value.dtype == torch.float32 and value.is_cpu
    if not is_plain or value.shape != shape or shape[-1] % LINE:
        raise ValueError(f"The kernel cannot take {name} as {value.dtype} {tuple(value.shape)}, {value.stride()}.")
