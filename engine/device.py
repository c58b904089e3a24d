"""Which processor the models run on."""

import os

import torch

from engine.errors import SwaraError


def choose_device() -> torch.device:
    """Return `$SWARA_DEVICE` if it is set, else CUDA, else an Apple GPU, else the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    available = [kind for kind, count in counts.items() if count]
    wanted = os.environ.get("SWARA_DEVICE", "").strip().lower() or available[0]
    kind, _, index = wanted.partition(":")
    if not (index or "0").isdecimal() or int(index or "0") >= counts.get(kind, 0):
        raise SwaraError(f"SWARA_DEVICE is {wanted!r}, but this computer has: {', '.join(available)}.")
    return torch.device(wanted)
