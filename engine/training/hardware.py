"""What suits a device: the precision, the batch size, and how many loader workers feed it."""

import contextlib
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import loky
import psutil
import torch

from engine.errors import SwaraError
from engine.text.quoting import counted

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# Clips in a batch, before a task's own scale, where the task learns from crops of one length.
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
# Mel frames in a batch of the 200M flow model, references included. More than the most gains no speed.
_FEWEST_FRAMES = 2_560
_MOST_FRAMES = 102_400
_FRAMES_PER_GB = 1_800
_FIXED_GB = 6  # The weights, their gradient, EMA and moments, and CUDA itself.
_SHARED_MB_PER_WORKER = 256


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
        name = "an Apple GPU" if device.type == "mps" else counted(torch.get_num_threads(), "CPU thread")
        return cls(device.type, name, _free_memory_bytes() / 2**30)

    @property
    def card_gb(self) -> float:
        """The memory of an NVIDIA card, and 0 for any other device."""
        return self.free_gb if self.kind == "cuda" else 0.0

    def precision(self, wanted: str) -> str:
        """Return the precision to train in. `auto` gives the fastest that the device has."""
        has_bf16 = self.capability >= (8, 0)
        if wanted == "bf16" and self.kind == "cuda" and not has_bf16:
            raise SwaraError(f"The {self.name} has no bf16. Use --precision fp16, or auto.")
        if wanted != "auto":
            return wanted
        if has_bf16:
            return "bf16"
        return "fp16" if self.capability >= (7, 0) else "fp32"

    def batch_size(self, scale: float = 1.0) -> int:
        """Return how many clips make a batch, for a task that takes `scale` times the usual number."""
        return max(1, int(scale * self._full_size_batch()))

    def batch_frames(self, scale: float = 1.0) -> int:
        """Return how many mel frames make a batch, for a model that takes `scale` times as many as the 200M one."""
        by_memory = _FRAMES_PER_GB * (self.free_gb - _FIXED_GB) if self.kind == "cuda" else 0
        return int(scale * min(_MOST_FRAMES, max(_FEWEST_FRAMES, by_memory)))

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
            spare_cores = loky.cpu_count() // num_local_ranks - 1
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


def matmul_flops(device: torch.device, precision: str) -> float:
    """Time a large matrix product, and return its FLOP/s, which is the most that the device can do."""
    size = 8192 if device.type == "cuda" else 1024
    matrix = torch.randn(size, size, generator=torch.Generator(device), device=device).to(DTYPES[precision])
    times_s = []
    for _ in range(5):
        started = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        times_s.append(time.perf_counter() - started)
    return 2 * size**3 / min(times_s)
