"""Calls into the compiled kernel, on as many threads as torch uses."""

import ctypes
import functools
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

from engine.kernel.building import find_kernel
from engine.kernel.instructions import Instructions


def instructions() -> Instructions:
    """Return the instruction set of the kernel, which must be in use."""
    kernel = find_kernel()
    if kernel.instructions is None:
        raise RuntimeError(f"There is no kernel: {kernel.detail}.")
    return kernel.instructions


def can_use_kernel(x: Tensor) -> bool:
    """Return whether there is a kernel, and a tensor is float32 on the CPU and is to stay so."""
    is_plain = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return is_plain and find_kernel().instructions is not None


def call(name: str, job_class: Any, num_tiles: int, **fields: Tensor | int | None) -> None:
    """Run an entry point on all its tiles. Nothing is checked, and scratch needs room for all torch's threads."""
    values = [fields[field] for field in job_class._fields]
    numbers = [value.data_ptr() if isinstance(value, Tensor) else value or 0 for value in values]
    job = (ctypes.c_int64 * (3 + len(numbers)))(0, 0, num_tiles, *numbers)
    _run_on_threads(find_kernel().functions[name], job, min(torch.get_num_threads(), num_tiles))


def _run_on_threads(function: Any, job: Any, num_threads: int) -> None:
    """Call a function on several threads at once. Those of torch are used if they can be, or they would spin beside."""
    if num_threads > 1 and (parallel := _openmp_parallel()):
        parallel(function, job, num_threads, 0)
        return
    helpers = [_helpers().submit(function, job) for _ in range(num_threads - 1)]
    try:
        function(job)
    finally:  # Even after Ctrl+C, no helper may go on with memory that is about to be freed.
        for helper in helpers:
            if not helper.cancel():
                helper.result()


@functools.cache
def _openmp_parallel() -> Any:
    """Return the function that starts a parallel region in torch's OpenMP, which on Linux is GNU's, or else None."""
    return getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None) if sys.platform == "linux" else None


@functools.cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="swara-kernel")
