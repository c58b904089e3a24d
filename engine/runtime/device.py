"""Chooses the device that the models run on, and holds what differs between devices: copies, precision and memory."""

import contextlib
import ctypes
import functools
import os
import re
import shutil
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from engine.errors import SwaraError

# glibc's numbers for three parameters of `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_TOP_PAD = -2
_M_MMAP_THRESHOLD = -3
# Before macOS 15.1, an Apple GPU refuses a convolution with over 65,536 outputs. Kokoro passes that in 14 s of speech,
# wav2vec2 in 21 s and EnCodec in 3 s, so a GPU must manage one to be used at all.
_PROBE_LENGTH = 70_000
_cudnn_lock = threading.RLock()


def choose_device() -> torch.device:
    """Return `$SWARA_DEVICE` if it is set, else the first GPU that works, else the CPU."""
    keep_to_cpu_quota()
    wanted = os.environ.get("SWARA_DEVICE", "").strip().lower()
    device = _named_device(wanted) if wanted else _first_working_device()
    if device.type == "mps":  # transformers would load weights onto it from several threads, and crash.
        os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    return device


@functools.cache
def keep_to_cpu_quota() -> None:
    """Give torch no more threads than a container's CPU quota, unless `$OMP_NUM_THREADS` says how many.

    torch counts the host's cores, and that many threads would use the quota up at once and then be paused.
    """
    if not os.environ.get("OMP_NUM_THREADS") and torch.get_num_threads() > 1:
        import loky

        if loky.cpu_count() < torch.get_num_threads():
            torch.set_num_threads(loky.cpu_count())


def gpu_problem() -> str | None:
    """Return why this computer's GPU cannot be used, or None if one can or there is none."""
    problems = []
    for name in _gpu_names():
        problem = _probe(name)
        if problem is None:
            return None
        problems.append(problem)
    if problems:
        return problems[0]
    if shutil.which("nvidia-smi") and not torch.backends.cuda.is_built():
        return f"there is an NVIDIA driver, but torch {torch.__version__} was built without CUDA"
    return None


def _gpu_names() -> list[str]:
    """Return the names of the GPUs. The count is the driver's, and says nothing of whether torch can use them."""
    names = [f"cuda:{index}" if index else "cuda" for index in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        names.append("mps")
    return names


@functools.cache
def _first_working_device() -> torch.device:
    for name in _gpu_names():
        if _probe(name) is None:
            return torch.device(name)
    if problem := gpu_problem():
        warnings.warn(f"Swara is using the CPU, because {problem}. SWARA_DEVICE=cpu hides this.", stacklevel=1)
    return torch.device("cpu")


def _named_device(wanted: str) -> torch.device:
    name = wanted.removesuffix(":0")
    present = [*_gpu_names(), "cpu"]
    if name not in present:
        raise SwaraError(f"SWARA_DEVICE is {wanted!r}, but this computer has: {', '.join(present)}.")
    problem = None if name == "cpu" else _probe(name)
    if problem:
        raise SwaraError(f"SWARA_DEVICE is {wanted!r}, but {problem}. Set it to cpu, or unset it.")
    return torch.device(wanted)


@functools.cache
def _probe(name: str) -> str | None:
    """Set a GPU up and run `check_operation` on it. Return what went wrong, if anything."""
    if name.startswith("cuda"):
        # cuDNN takes up to 0.8 s to plan a convolution or an attention of a new shape, and speech has every length.
        torch.backends.cudnn.enabled = False
        torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        with warnings.catch_warnings(action="ignore"):  # torch warns at length of a card that its build lacks.
            check_operation(torch.device(name))
    except Exception as error:  # torch raises anything from an AssertionError to an OSError.
        cause = str(error).strip().partition("\n")[0].removesuffix(".") or type(error).__name__
        if name == "mps":
            return f"a test operation failed on the Apple GPU ({cause}). It needs macOS 15.1 or later"
        return f"a test operation failed on {name} ({cause}). Update the driver, or install a torch that suits the card"
    return None


def check_operation(device: torch.device) -> None:
    """Run a long convolution and a matrix product on a device, and raise if either fails or is wrong."""
    signal = torch.ones(1, 2, _PROBE_LENGTH, device=device)
    kernel = torch.ones(2, 2, 3, device=device)
    convolved = torch.nn.functional.conv1d(signal, kernel)[0, :, -4:]
    if (convolved @ convolved.T).tolist() != [[144, 144], [144, 144]]:
        raise ArithmeticError("it gave a wrong result")


@contextlib.contextmanager
def using_cudnn(device: torch.device) -> Iterator[None]:
    """Turn cuDNN on for a while, for work that needs no plan, such as an LSTM, or whose shapes never change."""
    if device.type != "cuda":
        yield
        return
    with _cudnn_lock:  # The switch is the whole process's.
        was_enabled = torch.backends.cudnn.enabled
        torch.backends.cudnn.enabled = True
        try:
            yield
        finally:
            torch.backends.cudnn.enabled = was_enabled


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor to a device. A copy to CUDA goes through pinned memory, so that it does not wait for the GPU."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def dsp_device(device: torch.device) -> torch.device:
    """Return where to do a device's signal processing. An Apple GPU lacks float64, and some complex arithmetic."""
    return torch.device("cpu") if device.type == "mps" else device


def full_precision(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """Return a context that turns autocast off on a device."""
    return contextlib.nullcontext() if device.type == "meta" else torch.autocast(device.type, enabled=False)


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether an error means that memory ran out. On a CPU or an Apple GPU, torch says so only in words."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and re.search("out of memory|can't allocate memory", str(error)) is not None


def return_freed_memory() -> None:
    """Give freed memory back to the system. glibc keeps it in holes that tensors of other sizes cannot use."""
    _call_glibc("malloc_trim", 0)


@functools.cache
def reuse_freed_memory() -> None:
    """Make glibc keep some freed memory. Each sentence takes what the last one freed, and fresh pages cost a fifth."""
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 2**25)
    _call_glibc("mallopt", _M_TOP_PAD, 2**27)


def reuse_all_freed_memory() -> None:
    """Make glibc keep all freed memory, in a process that trains. Fresh pages cost a third of a step."""
    reuse_freed_memory()  # Or else a model that loads later would undo this.
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 2**30)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 2**31 - 1)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform != "linux":
        return
    function = getattr(ctypes.CDLL(None), name, None)
    if function:
        function(*arguments)
