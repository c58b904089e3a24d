"""How well a training step uses the hardware: `python -m benchmarks.training DATASET [--preset flow-200m]`."""

import argparse
import dataclasses
import time

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import peak_memory_mb
from engine.audio.levelled_mel import SETTINGS
from engine.audio.spec import SAMPLE_RATE
from engine.corpus.sampler import Position
from engine.device import reuse_freed_memory
from engine.progress import ignore_progress
from engine.ranks import Ranks
from engine.training.config import load_preset
from engine.training.feed import Feed
from engine.training.forecast import matmul_gflops
from engine.training.hardware import Hardware, use_tf32
from engine.training.learner import Learner
from engine.training.session import make_task
from engine.training.task import Setup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--preset", default="flow-200m")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--num_steps", type=int, default=5)
    arguments = parser.parse_args()
    ranks, config = Ranks.alone(), load_preset(arguments.preset).changed({"data_dir": arguments.dataset})
    hardware = Hardware.of(ranks.device)
    precision = hardware.precision(arguments.precision)
    config = dataclasses.replace(
        config, batch_size=config.batch_size or hardware.batch_size(config.task_options().batch_scale)
    )
    use_tf32()
    reuse_freed_memory()
    task = make_task(Setup(config, ranks.device, None, None, ignore_progress, print))
    learner = Learner(task.phases, ranks, precision, config.seed, config.ema_decay)
    feed = Feed(task, config, ranks, Position(), hardware.num_workers(-1, 1))
    learner.step(feed.take(1), 1, config.lr)

    feed.waited_s, batches, started = 0.0, [], time.perf_counter()
    for step in range(arguments.num_steps):
        batches += feed.take(1)
        learner.step(batches[-1:], 2 + step, config.lr)
    if ranks.device.type == "cuda":
        torch.cuda.synchronize()
    seconds = time.perf_counter() - started
    peak = matmul_gflops(ranks.device, precision, size=2048 if ranks.device.type == "cpu" else 8192)

    # Counting slows the work, so it has a pass of its own. A backward pass is twice the products of a forward one.
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        for batch in batches:
            for phase in task.phases:
                phase.objective(phase.view(batch), 2)
    gflops = 3 * counter.get_total_flops() / seconds / 1e9
    num_frames = sum(map(task.audio_s, batches)) * SAMPLE_RATE / SETTINGS.hop
    print(
        f"{sum(x.numel() for x in learner.weights.values()) / 1e6:.1f}M parameters on {hardware.name}, in {precision}"
    )
    print(f"{seconds / len(batches):.2f} s a step of {config.batch_size} clips, {num_frames / seconds:,.0f} frames/s")
    print(f"waiting for data: {feed.waited_s / seconds:.1%}; peak memory: {peak_memory_mb() / 1000:.1f} GB")
    print(f"{gflops:,.0f} GFLOP/s, which is {gflops / peak:.0%} of a matrix product's {peak:,.0f}")


if __name__ == "__main__":
    main()
