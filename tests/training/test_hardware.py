import shutil
from types import SimpleNamespace

import pytest
import torch

from engine.errors import SwaraError
from engine.runtime.ranks import Ranks
from engine.training.hardware import Hardware
from engine.training.starting import fitting_batch_size


@pytest.mark.parametrize(
    ("name", "memory_gb", "capability", "precision", "batch_size"),
    [
        ("NVIDIA H200", 140, (9, 0), "bf16", 32),
        ("NVIDIA GeForce RTX 5090", 31, (12, 0), "bf16", 32),
        ("NVIDIA A100-SXM4-80GB", 79, (8, 0), "bf16", 24),
        ("NVIDIA RTX A6000", 47, (8, 6), "bf16", 16),
        ("NVIDIA A10G", 22, (8, 6), "bf16", 12),
        ("NVIDIA L4", 22, (8, 9), "bf16", 12),
        ("NVIDIA L40S", 44, (8, 9), "bf16", 16),
        ("NVIDIA GeForce RTX 3090", 24, (8, 6), "bf16", 10),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", 16, (8, 9), "bf16", 8),
        ("NVIDIA RTX A1000", 6, (8, 6), "bf16", 2),
        ("Tesla T4", 15, (7, 5), "fp16", 8),
        ("Tesla V100-SXM2-32GB", 32, (7, 0), "fp16", 8),
        ("NVIDIA GeForce GTX 1080 Ti", 11, (6, 1), "fp32", 4),
    ],
)
def test_a_gpu_gets_its_precision_and_batch(name, memory_gb, capability, precision, batch_size):
    gpu = Hardware("cuda", name, memory_gb, capability)
    assert (gpu.precision("auto"), gpu.batch_size()) == (precision, batch_size)


def test_a_cpu_trains_in_fp32_and_an_old_gpu_refuses_bf16():
    cpu = Hardware.of(torch.device("cpu"))
    assert (cpu.precision("auto"), cpu.batch_size(), cpu.num_workers(-1, 1)) == ("fp32", 2, 0)
    with pytest.raises(SwaraError, match="fp16"):
        Hardware("cuda", "Tesla T4", 15, (7, 5)).precision("bf16")


def test_a_small_shared_memory_means_no_loader_workers(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=64 << 20))
    assert Hardware("cuda", "Tesla T4", 15).num_workers(4, 1) == 0


def test_a_batch_that_does_not_fit_shrinks_and_other_errors_are_not_taken_for_that():
    ranks = Ranks(torch.device("cpu"))
    assert fitting_batch_size(24, ranks, lambda size: torch.empty(2**55 if size > 10 else 1)) == 9
    with pytest.raises(RuntimeError, match="size"):
        fitting_batch_size(24, ranks, lambda size: torch.ones(2) + torch.ones(3))
