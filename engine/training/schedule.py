"""How long a run is, and its learning rate at each step."""

import math

from engine.training.config import TrainConfig

FINAL_LR = 1e-6


def total_steps(config: TrainConfig, batches_per_epoch: int) -> int:
    """Return the run's length in steps: the least of its limits in epochs, steps and minutes."""
    by_epochs = math.ceil(config.epochs * batches_per_epoch / config.grad_accum)
    return min(limit for limit in (by_epochs, config.max_steps, config.budget_steps) if limit)


def learning_rate(step: int, num_steps: int, peak: float, warmup_steps: int) -> float:
    """Return the rate of optimiser step `step`, counted from 1: a linear warm-up, then a cosine decay."""
    if step <= warmup_steps:
        return peak * step / warmup_steps
    final = min(FINAL_LR, peak)
    angle = math.pi * (step - warmup_steps) / (num_steps - warmup_steps)
    return final + (peak - final) * (1 + math.cos(angle)) / 2
