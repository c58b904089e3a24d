"""Norm, Snake and convolution in C, on float32 tensors of [frames, channels]. Nothing here records a gradient."""

import functools
import math
from typing import NamedTuple

import torch
from torch import Tensor

from engine.kernel import products
from engine.kernel.calls import LINE, ROWS, call, layout, round_up

_TILE_BLOCKS = 36  # More would leave the second-level cache, and fewer would wait for the weights. At most MAX_TILE.
_TILE_FRAMES = 512


def block_length(taps: int) -> int:
    """Return how many frames go through one FFT."""
    return 16 if taps <= 3 else 32


def pack(weight: Tensor) -> products.Packed:
    """Take a convolution's weights [channels, channels, taps] to the frequency domain, and pack them."""
    channels, _, taps = weight.shape
    found = layout()
    assert found is not None
    if weight.shape[1] != channels or channels % found.panel_width or taps % 2 == 0 or taps >= block_length(taps):
        raise ValueError(f"The kernel cannot take weights of the shape {tuple(weight.shape)}.")
    spectra = _transform(taps) @ weight.permute(2, 0, 1).flatten(1)
    return products.pack(spectra.view(-1, channels))


@functools.cache
def _transform(taps: int) -> Tensor:
    """Return the weights' transform [products, taps].

    It has two real frequencies, then the three factors of Gauss's product for each complex one.
    """
    block = block_length(taps)
    angles = 2 * math.pi / block * torch.outer(torch.arange(block // 2 + 1).double(), torch.arange(taps).double())
    cos = angles[1:-1].cos()
    sin = angles[1:-1].sin()
    factors = torch.stack([cos, sin - cos, -cos - sin], dim=1).flatten(0, 1)
    return (torch.cat([angles[[0, -1]].cos(), factors]) / block).float()


class _Signals(NamedTuple):
    """The first fields of `Work` in blocks.c."""

    x: Tensor
    activation: Tensor | None = None
    other: Tensor | None = None
    out: Tensor | None = None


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
    if packed.panels.shape != (len(_transform(taps)) * channels, channels):
        raise ValueError(f"The weights are not those of {channels} channels and {taps} taps.")
    _check("bias", bias, (channels,))
    threads = torch.get_num_threads()
    block = block_length(taps)
    blocks = math.ceil(frames / (dilation * (block - taps + 1))) * dilation
    even_tiles = round_up(math.ceil(blocks / _TILE_BLOCKS), threads)
    tile = round_up(math.ceil(blocks / even_tiles), ROWS)
    out = torch.empty(frames, channels) if out is None else out
    scratch = torch.empty(threads, block + 3, tile * channels + LINE)
    signals = _Signals(x, activation, added, out)
    sums = _call("convolve", signals, tile, math.ceil(blocks / tile), (*packed, bias, scratch), (taps, dilation, block))
    return out, sums


def measure(x: Tensor) -> Tensor:
    """Return each channel's sum and sum of squares: float64 [2, channels]."""
    return _pass_over("measure", _Signals(x))


def activate(x: Tensor, activation: Tensor, out: Tensor | None = None) -> Tensor:
    """Return Snake of the scaled and shifted `x`. `activation` is [3, channels]: scale, shift and alpha."""
    out = torch.empty(x.shape) if out is None else out
    _pass_over("activate", _Signals(x, activation, out=out))
    return out


def apply_slope(x: Tensor, activation: Tensor, gradient: Tensor) -> Tensor:
    """Take `gradient` back through Snake, in place. Return its sums, and those of its products with `x`."""
    return _pass_over("slope", _Signals(x, activation, gradient, gradient))


def _pass_over(name: str, signals: _Signals) -> Tensor:
    return _call(name, signals, _TILE_FRAMES, math.ceil(len(signals.x) / _TILE_FRAMES), (None,) * 4, (0,) * 3)


def _call(
    name: str, signals: _Signals, tile: int, tiles: int, tensors: tuple[Tensor | None, ...], sizes: tuple[int, ...]
) -> Tensor:
    """Check the signals, call the compiled function `name`, and return the sums that it gathered."""
    frames, channels = signals.x.shape
    for key, value in signals._asdict().items():
        _check(key, value, (3 if key == "activation" else frames, channels))
    sums = torch.zeros(tiles, 2, channels)
    call(name, (*signals, sums, *tensors), (frames, channels, tile, tiles, torch.get_num_threads(), *sizes))
    return sums.sum(dim=0, dtype=torch.float64)


def _check(name: str, value: Tensor | None, shape: tuple[int, ...]) -> None:
    """Refuse a tensor that C would read or write past the end of."""
    if value is None:
        return
    is_plain = value.is_contiguous() and value.dtype == torch.float32 and value.is_cpu
    if not is_plain or value.shape != shape or shape[-1] % LINE:
        raise ValueError(f"The kernel cannot take {name} as {value.dtype} {tuple(value.shape)}, {value.stride()}.")
