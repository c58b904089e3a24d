"""The records that a run adds to its metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.training.learner import Losses
from engine.training.runs.metrics import Record


@dataclass
class StepWindow:
    """The steps that were taken since the last line of the log."""

    losses: list[Losses] = field(default_factory=list)
    seconds: float = 0.0
    audio_s: float = 0.0  # On all ranks together.
    data_wait_s: float = 0.0

    def add(self, losses: Losses, seconds: float, audio_s: float, data_wait_s: float) -> None:
        self.losses.append(losses)
        self.seconds += seconds
        self.audio_s += audio_s
        self.data_wait_s += data_wait_s

    def record(self, step: int, epoch: int, lr: float, elapsed_s: float) -> Record:
        """Return the mean losses and the speed of these steps."""
        record: Record = {"step": step, "epoch": epoch}
        for name in self.losses[-1]:
            record[_loss_key(name)] = sum(losses[name] for losses in self.losses) / len(self.losses)
        record["lr"] = lr
        record["audio_s_per_s"] = self.audio_s / self.seconds
        record["data_wait_share"] = self.data_wait_s / self.seconds
        record["elapsed_s"] = round(elapsed_s, 1)
        return record


def validation_record(step: int, losses: Losses, error_rates: Mapping[str, float]) -> Record:
    """Return the held-out losses and error rates, under keys that start with `val_`."""
    record: Record = {"step": step}
    for name, value in losses.items():
        record[f"val_{_loss_key(name)}"] = value
    for name, rate in error_rates.items():
        record[f"val_{name}"] = rate
    return record


def _loss_key(name: str) -> str:
    return name if name == "loss" else f"loss_{name}"
