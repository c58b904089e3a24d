"""Distributed training: the ranks of one run, which is one process alone or several under torchrun."""

import importlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, distributed

from engine.errors import Cancelled, SwaraError
from engine.runtime.device import choose_device

_TIMEOUT = timedelta(days=2)  # The others wait while the first rank queues, prepares data or speaks samples.


@dataclass(frozen=True)
class Ranks:
    """This process's place among those of a run. Every rank must call the same methods in the same order."""

    device: torch.device
    rank: int = 0
    world_size: int = 1
    num_local: int = 1  # Ranks on this machine.

    @classmethod
    def alone(cls) -> "Ranks":
        """Return the only rank of a run that has one process."""
        return cls(choose_device())

    @property
    def is_first(self) -> bool:
        """Return whether this rank owns the run's folder. The others write nothing there."""
        return self.rank == 0

    @property
    def queue(self) -> str:
        """Return the name of the queue in which the jobs of this device take turns."""
        return f"cuda:{self.device.index or 0}" if self.device.type == "cuda" else self.device.type

    def sum(self, values: Sequence[float]) -> list[float]:
        """Add up each value over all ranks."""
        if self.world_size == 1:
            return list(values)
        total = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(total)
        return total.tolist()

    def anyone(self, condition: bool) -> bool:
        """Return whether the condition holds on any rank."""
        return self.sum([condition])[0] > 0

    def decide(self, decision: Callable[[], Any]) -> Any:
        """Run `decision` on the first rank, and give every rank its answer, which must be JSON, or its error."""
        if self.world_size == 1:
            return decision()
        if not self.is_first:
            outcome = json.loads(self._share(b""))
            if outcome.get("cancelled"):
                raise Cancelled
            if "error" in outcome:
                raise SwaraError(outcome["error"])
            return outcome["answer"]
        try:
            answer = decision()
        except SwaraError as error:
            self._share(json.dumps({"error": str(error), "cancelled": isinstance(error, Cancelled)}).encode())
            raise
        self._share(json.dumps({"answer": answer}).encode())
        return answer

    def share_tensors(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the first rank's tensors. Other machines need not see its disk."""
        if self.world_size == 1:
            return tensors
        if not self.is_first:
            return safetensors.torch.load(self._share(b""))
        self._share(safetensors.torch.save(tensors))
        return tensors

    def _share(self, data: bytes) -> bytes:
        """Return the first rank's bytes. The other ranks pass none."""
        (size,) = self.sum([len(data)])
        buffer = bytearray(data) if self.is_first else bytearray(int(size))
        distributed.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), src=0)
        return bytes(buffer)


@contextmanager
def joined_ranks() -> Iterator[Ranks]:
    """Meet the other processes, if torchrun started any. Within a process, every call gives the same group."""
    world_size = int(os.environ.get("WORLD_SIZE", "1"))
    if world_size == 1:
        yield Ranks.alone()
        return
    device = _device_of_this_rank()
    is_new = not distributed.is_initialized()
    if is_new:
        # Imported later, this would keep the group in its default arguments. Gloo's threads would then outlive
        # `destroy_process_group`, and can abort the process as it exits.
        importlib.import_module("torch.distributed.nn")
        # Windows has no NCCL, and gloo carries gradients there.
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
        distributed.init_process_group(backend, timeout=_TIMEOUT)
    try:
        yield Ranks(device, distributed.get_rank(), world_size, int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
    finally:
        if is_new:
            distributed.destroy_process_group()


def _device_of_this_rank() -> torch.device:
    """Return this rank's own GPU, if torch has any. One that fails is an error, since the ranks must be of one kind."""
    wanted = os.environ.get("SWARA_DEVICE", "").strip().lower() or "cuda"
    if wanted.startswith("cuda") and torch.cuda.is_available():
        os.environ["SWARA_DEVICE"] = f"cuda:{os.environ['LOCAL_RANK']}"  # Whatever else this rank loads goes there too.
    device = choose_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device
