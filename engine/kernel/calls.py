"""Calls into the compiled kernel."""

import ctypes
import functools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from engine.kernel.building import find_kernel

# As in panels.h.
ROWS = 6
LINE = 16


class Layout(NamedTuple):
    """How a build of the kernel packs weights."""

    panel_width: int
    factor: torch.dtype


def layout() -> Layout | None:
    """Return how the kernel packs weights, or None if there is no kernel."""
    library = find_kernel().library
    return None if library is None else _layout_of(library)


@functools.cache
def _layout_of(library: ctypes.CDLL) -> Layout:
    return Layout(library.panel_width(), torch.int16 if library.factor_bytes() == 2 else torch.float32)


def is_plain_cpu(x: Tensor) -> bool:
    """Return whether a tensor is float32 on the CPU, and is to stay so."""
    return x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def call(name: str, tensors: Sequence[Tensor | None], sizes: Sequence[int]) -> None:
    """Call a compiled function with a struct of the tensors' addresses and then the sizes. Nothing is checked."""
    built = find_kernel()
    if built.library is None:
        raise RuntimeError(f"There is no compiled kernel: {built.detail}.")
    fields = [*(0 if tensor is None else tensor.data_ptr() for tensor in tensors), *sizes]
    getattr(built.library, name)((ctypes.c_int64 * len(fields))(*fields))


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
