"""A run's length, its learning rate schedule, and its pace, which says what fits in a time budget."""

import math
from collections import deque

from engine.training.config import TrainConfig

FINAL_LR = 1e-6
_TIMED_SHARE = 0.06  # Of a budget. The cosine has hardly begun to fall by then, whatever its length turns out to be.
_MIN_TIMED_STEPS = 3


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


class Pace:
    """The measured times of recent steps, of a validation and of a save."""

    def __init__(self) -> None:
        self.validation_s = 0.0
        self.save_s = 0.0  # Samples included.
        self.scoring_s = 0.0  # As far as the run waits for it.
        self._steps_s: deque[float] = deque(maxlen=500)
        self._num_steps = 0

    def add_step(self, seconds: float) -> None:
        if self._num_steps == 1:
            self._steps_s.clear()  # The first step also warms the caches.
        self._num_steps += 1
        self._steps_s.append(seconds)

    @property
    def step_s(self) -> float:
        return sum(self._steps_s) / len(self._steps_s)

    def is_known(self, budget_s: float) -> bool:
        """Return whether enough steps have been timed to plan a budget of this length."""
        timed_s = self.step_s * self._num_steps
        if timed_s > budget_s / 2:
            return True
        return self._num_steps > _MIN_TIMED_STEPS and timed_s >= _TIMED_SHARE * budget_s

    def steps_within(self, seconds: float, config: TrainConfig, batches_per_epoch: int) -> int:
        """Return how many steps fit in this time, with room for the last save."""
        step_s = self._step_with_overhead_s(config, batches_per_epoch)
        return max(0, math.floor((seconds - self._checkpoint_s) / step_s))

    def time_for(self, num_steps: int, config: TrainConfig, batches_per_epoch: int) -> float:
        """Return the seconds that these steps and the last save will take."""
        return num_steps * self._step_with_overhead_s(config, batches_per_epoch) + self._checkpoint_s

    @property
    def _checkpoint_s(self) -> float:
        return self.validation_s + self.save_s + self.scoring_s

    def _step_with_overhead_s(self, config: TrainConfig, batches_per_epoch: int) -> float:
        """Return a step's time with its share of validating and saving. Any validation may be a best one, and saved."""
        epoch_steps = config.save_every * batches_per_epoch / config.grad_accum
        intervals = (epoch_steps, config.save_every_steps, config.validate_every)
        saves_per_step = sum(1 / steps for steps in intervals if steps)
        if config.save_every_minutes:
            saves_per_step = max(saves_per_step, self.step_s / (60 * config.save_every_minutes))
        return self.step_s + min(1.0, saves_per_step) * self._checkpoint_s


def format_duration(seconds: float) -> str:
    """Return a duration in the unit that suits it, such as "12 min"."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    if seconds < 72 * 3600:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 86400:,.0f} days"
