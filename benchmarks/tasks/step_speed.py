"""How well a training step uses the hardware: `python -m benchmarks.tasks.step_speed DATASET [--preset flow-200m]`."""

import argparse
import dataclasses
import time
from dataclasses import dataclass

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import peak_memory_mb
from engine.audio.analysis.mel import SETTINGS
from engine.audio.spec import SAMPLE_RATE
from engine.corpus.loading.sampler import Position
from engine.runtime.device import reuse_freed_memory
from engine.runtime.progress import ignore_progress
from engine.runtime.ranks import Ranks
from engine.training.config import TrainConfig, load_preset
from engine.training.hardware import Hardware, use_tf32
from engine.training.learner import Learner
from engine.training.loader import Loader, largest_batch
from engine.training.runs.forecast import matmul_gflops
from engine.training.session import make_task
from engine.training.starting import fitting_batch_size
from engine.training.task import Setup, Task


@dataclass(frozen=True)
class Trainer:
    """What a run steps with, less its folder and its schedule."""

    config: TrainConfig
    task: Task
    learner: Learner
    loader: Loader


def make_trainer(config: TrainConfig) -> Trainer:
    """Settle the precision and the batch as a run does."""
    ranks = Ranks.alone()
    hardware = Hardware.of(ranks.device)
    precision = hardware.precision(config.precision)
    task = make_task(Setup(config, ranks.device, None, None, ignore_progress, print))
    learner = Learner(task.phases, ranks, precision, config.seed, config.ema_decay)
    wanted = config.batch_size or hardware.batch_size(config.task_options().batch_scale)
    batch_size = fitting_batch_size(wanted, ranks, lambda size: learner.dry_run(largest_batch(task, size)))
    config = dataclasses.replace(config, batch_size=batch_size, precision=precision)
    return Trainer(config, task, learner, Loader(task, config, ranks, Position(), hardware.num_workers(-1, 1)))


def report_step_speed(config: TrainConfig, num_steps: int) -> None:
    """Time some steps, and print their share of a large matrix product's FLOP/s."""
    use_tf32()
    reuse_freed_memory()
    trainer = make_trainer(config)
    config = trainer.config
    learner = trainer.learner
    device = learner.ranks.device
    learner.step(trainer.loader.take(1), 1, config.lr)

    data_wait_s = 0.0
    batches = []
    started = time.perf_counter()
    for step in range(num_steps):
        asked_at = time.perf_counter()
        batches += trainer.loader.take(1)
        data_wait_s += time.perf_counter() - asked_at
        learner.step(batches[-1:], 2 + step, config.lr)
    if device.type != "cpu":
        torch.accelerator.synchronize()
    seconds = time.perf_counter() - started
    peak = matmul_gflops(device, config.precision, size=2048 if device.type == "cpu" else 8192)

    # Counting slows the work, so it has a pass of its own. A backward pass is twice the products of a forward one.
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        for batch in batches:
            for phase in trainer.task.phases:
                phase.objective(phase.view(batch), 2)
    gflops = 3 * counter.get_total_flops() / seconds / 1e9
    num_frames = sum(map(trainer.task.audio_s, batches)) * SAMPLE_RATE / SETTINGS.hop
    num_parameters = sum(weight.numel() for weight in learner.weights.values())
    print(f"{num_parameters / 1e6:.1f}M parameters on {Hardware.of(device).name}, in {config.precision}")
    print(f"{seconds / len(batches):.2f} s a step of {config.batch_size} clips, {num_frames / seconds:,.0f} frames/s")
    print(f"waiting for data: {data_wait_s / seconds:.1%}; peak memory: {peak_memory_mb() / 1000:.1f} GB")
    print(f"{gflops:,.0f} GFLOP/s, which is {gflops / peak:.0%} of a matrix product's {peak:,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--preset", default="flow-200m")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--num_steps", type=int, default=5)
    arguments = parser.parse_args()
    config = load_preset(arguments.preset).changed({"data_dir": arguments.dataset, "precision": arguments.precision})
    report_step_speed(config, arguments.num_steps)


if __name__ == "__main__":
    main()
