"""What a device can do: its number format, a batch that suits its memory, and how many loaders to feed it with."""

import contextlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from engine.errors import SwaraError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# Batches of 10 s clips that are known to be good for the 200M model.
_KNOWN_BATCHES = {
    "H200": 32,
    "5090": 32,
    "H100": 24,
    "A100": 24,
    "A6000": 16,
    "4090": 12,
    "A10": 12,
    "A10G": 12,
    "L4": 12,
    "3090": 10,
    "3080": 8,
    "T4": 8,
    "V100": 8,
}
_BATCHES_BY_GB = ((120, 32), (70, 24), (40, 16), (22, 12), (14, 8), (9, 4), (0, 2))
_CPU_BATCH = 2
_SHARED_MB_PER_WORKER = 128


@dataclass(frozen=True)
class Hardware:
    """One device, as far as the automatic settings depend on it."""

    kind: str  # cuda, mps or cpu
    name: str
    free_gb: float
    capability: tuple[int, int] = (0, 0)

    @classmethod
    def of(cls, device: torch.device) -> "Hardware":
        if device.type == "cuda":
            found = torch.cuda.get_device_properties(device)
            return cls("cuda", found.name, found.total_memory / 2**30, (found.major, found.minor))
        name = "an Apple GPU" if device.type == "mps" else f"{torch.get_num_threads()} CPU threads"
        return cls(device.type, name, _free_memory_bytes() / 2**30)

    def precision(self, wanted: str) -> str:
        """Return the number format to train in. `auto` gives the fastest that the device has."""
        has_bf16 = self.capability >= (8, 0)
        if wanted == "bf16" and self.kind == "cuda" and not has_bf16:
            raise SwaraError(f"The {self.name} has no bf16. Use --precision fp16, or auto.")
        if wanted != "auto":
            return wanted
        if has_bf16:
            return "bf16"
        return "fp16" if self.capability >= (7, 0) else "fp32"

    def batch_size(self, scale: float = 1.0) -> int:
        """Return a batch for a task that takes `scale` times as many clips as the 200M model."""
        return max(1, int(scale * self._full_size_batch()))

    def _full_size_batch(self) -> int:
        if self.kind != "cuda":
            return _CPU_BATCH
        by_memory = next(size for least_gb, size in _BATCHES_BY_GB if self.free_gb >= least_gb)
        words = re.split(r"[\s_-]+", self.name.upper())
        if {"LAPTOP", "MIG"} & set(words):  # These share a name with a card that has more memory.
            return by_memory
        return next((_KNOWN_BATCHES[word] for word in words if word in _KNOWN_BATCHES), by_memory)

    def num_workers(self, wanted: int, num_local_ranks: int) -> int:
        """Return how many processes load data for each rank. A negative `wanted` is automatic.

        Workers hand batches over through /dev/shm, which a container often keeps to 64 MB.
        """
        count = wanted
        if wanted < 0:
            spare_cores = (os.cpu_count() or 1) // num_local_ranks - 1
            count = min(4, spare_cores) if self.kind == "cuda" else 0
        with contextlib.suppress(OSError):
            shared_mb = shutil.disk_usage("/dev/shm").free // 2**20
            count = min(count, shared_mb // (_SHARED_MB_PER_WORKER * num_local_ranks))
        return max(0, count)


def _free_memory_bytes() -> int:
    """Return the available memory, within a container's limit, which the system's own figure ignores."""
    available = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):
        return min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available


def use_tf32() -> None:
    """Let CUDA multiply fp32 matrices in TensorFloat-32, which is faster."""
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cudnn.allow_tf32 = True
