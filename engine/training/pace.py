"""How fast a run goes, and so what fits in a time budget and how long is left."""

import math
from collections import deque

from engine.training.config import TrainConfig

_TIMED_SHARE = 0.06  # Of a budget. The cosine has hardly begun to fall by then, whatever its length turns out to be.
_MIN_TIMED_STEPS = 3


class Pace:
    def __init__(self) -> None:
        self.validation_s = 0.0
        self.save_s = 0.0  # Samples included.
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
        timed_s = self.step_s * self._num_steps
        return timed_s > budget_s / 2 or (self._num_steps > _MIN_TIMED_STEPS and timed_s >= _TIMED_SHARE * budget_s)

    def steps_within(self, seconds: float, config: TrainConfig, batches_per_epoch: int) -> int:
        return max(0, math.floor((seconds - self._milestone_s) / self._all_in_s(config, batches_per_epoch)))

    def time_for(self, num_steps: int, config: TrainConfig, batches_per_epoch: int) -> float:
        return num_steps * self._all_in_s(config, batches_per_epoch) + self._milestone_s

    @property
    def _milestone_s(self) -> float:
        return self.validation_s + self.save_s

    def _all_in_s(self, config: TrainConfig, batches_per_epoch: int) -> float:
        """A step, with its share of validating and saving. Any validation may be a best one, and so be saved."""
        epoch_steps = config.save_every * batches_per_epoch / config.grad_accum
        intervals = (epoch_steps, config.save_every_steps, config.validate_every)
        rates = [sum(1 / steps for steps in intervals if steps)]
        if config.save_every_minutes:
            rates.append(self.step_s / (60 * config.save_every_minutes))
        return self.step_s + min(1.0, max(rates)) * self._milestone_s


def spell_time(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} hours" if seconds < 72 * 3600 else f"{seconds / 86400:,.0f} days"
