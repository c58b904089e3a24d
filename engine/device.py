"""Which processor the models run on."""

import ctypes
import os
import re
import sys

import torch

from engine.errors import SwaraError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device() -> torch.device:
    """Return `$SWARA_DEVICE` if it is set, else CUDA, else an Apple GPU, else the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    available = [kind for kind, count in counts.items() if count]
    wanted = os.environ.get("SWARA_DEVICE", "").strip().lower() or available[0]
    kind, _, index = wanted.partition(":")
    if not (index or "0").isdecimal() or int(index or "0") >= counts.get(kind, 0):
        raise SwaraError(f"SWARA_DEVICE is {wanted!r}, but this computer has: {', '.join(available)}.")
    return torch.device(wanted)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and re.search("out of memory|can't allocate memory", str(error)) is not None
    )


def return_freed_memory() -> None:
    """glibc keeps what large tensors have freed, in holes that tensors of other sizes cannot use."""
    _call_glibc("malloc_trim", 0)


def reuse_freed_memory() -> None:
    """For a process that trains. Each step takes what the last one freed, and fresh pages cost a third of it."""
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 2**30)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 2**31 - 1)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
