"""The compiled functions, on float32 tensors of [frames, channels]. None of them records a gradient."""

import ctypes
import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor

from engine.models.kokoro.kernel.building import find_kernel

# As in blocks.c.
_ROWS = 6
_LINE = 16

_TILE_BLOCKS = 36  # More would leave the second-level cache, and fewer would wait for the weights.
_TILE_FRAMES = 512
_POINTERS = ("x", "activation", "weights", "bias", "other", "out", "sums", "scratch")
_SIZES = ("frames", "channels", "taps", "dilation", "block", "tile", "tiles", "threads", "next")


class Work(ctypes.Structure):
    """The arguments of a compiled function, laid out as in blocks.c."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in _POINTERS),
        *((name, ctypes.c_int64) for name in _SIZES),
    )


@dataclass(frozen=True, eq=False)
class Packed:
    """A square convolution's weights in the frequency domain."""

    panels: Tensor  # [products, panels, channels, panel width]
    taps: int
    block: int


def pack(weight: Tensor) -> Packed:
    """Transform and lay out a convolution's weights [channels, channels, taps] for the kernel."""
    channels, _, taps = weight.shape
    block = 16 if taps <= 3 else 32
    width = _library().panel_width()
    if weight.shape[1] != channels or channels % width or taps % 2 == 0 or taps >= block:
        raise ValueError(f"The kernel cannot take weights of the shape {tuple(weight.shape)}.")
    by_tap = weight.detach().reshape(-1, width, channels, taps).permute(3, 0, 2, 1).reshape(taps, -1)
    with torch.autocast("cpu", enabled=False):
        return Packed((_transform(block, taps) @ by_tap).view(-1, channels // width, channels, width), taps, block)


@functools.cache
def _transform(block: int, taps: int) -> Tensor:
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
    packed: Packed,
    dilation: int,
    bias: Tensor | None = None,
    activation: Tensor | None = None,
    added: Tensor | None = None,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the convolution of the activated `x`, plus `added`, and its sums as `measure` gives them."""
    frames, channels = x.shape
    threads = torch.get_num_threads()
    if channels != packed.panels.shape[2]:
        raise ValueError(f"The signal has {channels} channels, and the weights {packed.panels.shape[2]}.")
    blocks = math.ceil(frames / (dilation * (packed.block - packed.taps + 1))) * dilation
    even_tiles = math.ceil(blocks / (_TILE_BLOCKS * threads)) * threads
    tile = math.ceil(blocks / (even_tiles * _ROWS)) * _ROWS
    out = torch.empty(frames, channels) if out is None else out
    scratch = torch.empty(threads, packed.block + 2, tile * channels + _LINE)
    tensors = {"activation": activation, "weights": packed.panels, "bias": bias, "other": added, "scratch": scratch}
    sizes = {"taps": packed.taps, "dilation": dilation, "block": packed.block, "threads": threads}
    return out, _call("convolve", x, tile, math.ceil(blocks / tile), tensors | {"out": out}, sizes)


def measure(x: Tensor) -> Tensor:
    """Return each channel's sum and sum of squares: float64 [2, channels]."""
    return _pass_over("measure", x)


def activate(x: Tensor, activation: Tensor, out: Tensor | None = None) -> Tensor:
    """Return Snake of the scaled and shifted `x`. `activation` is [3, channels]: scale, shift and alpha."""
    out = torch.empty(x.shape) if out is None else out
    _pass_over("activate", x, activation=activation, out=out)
    return out


def slope(x: Tensor, activation: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    """Take `gradient` back through Snake. Return it, with its sums and those of its products with `x`."""
    out = torch.empty(x.shape)
    return out, _pass_over("slope", x, activation=activation, other=gradient, out=out)


def _pass_over(name: str, x: Tensor, **tensors: Tensor | None) -> Tensor:
    return _call(name, x, _TILE_FRAMES, math.ceil(len(x) / _TILE_FRAMES), tensors, {"threads": torch.get_num_threads()})


def _call(
    name: str, x: Tensor, tile: int, tiles: int, tensors: dict[str, Tensor | None], sizes: dict[str, int]
) -> Tensor:
    """Check the tensors, call the compiled function `name`, and return the sums that it gathered."""
    frames, channels = x.shape
    sums = torch.zeros(tiles, 2, channels)
    given = {key: value for key, value in (tensors | {"x": x, "sums": sums}).items() if value is not None}
    shapes = {"other": x.shape, "out": x.shape, "activation": (3, channels), "bias": (channels,)}
    for key, value in given.items():  # C would read or write past the end of anything else.
        is_plain = value.is_contiguous() and value.dtype == torch.float32 and value.is_cpu
        if not is_plain or value.shape != shapes.get(key, value.shape) or channels % _LINE:
            raise ValueError(f"The kernel cannot take {key} as {value.dtype} {tuple(value.shape)}, {value.stride()}.")
    addresses = {key: value.data_ptr() for key, value in given.items()}
    work = Work(**addresses, **sizes, frames=frames, channels=channels, tile=tile, tiles=tiles)
    getattr(_library(), name)(ctypes.byref(work))
    return sums.sum(dim=0, dtype=torch.float64)


def _library() -> ctypes.CDLL:
    built = find_kernel()
    if built.library is None:
        raise RuntimeError(f"There is no compiled kernel: {built.detail}.")
    return built.library
