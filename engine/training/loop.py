"""The one training loop.

Ranks have their own clocks, and only the first validates and saves. So whatever depends on the time is decided by the
first rank and shared through `Ranks.decide`.
"""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from torch import Tensor

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import Checkpoint, Manifest
from engine.errors import Cancelled, Interrupted, SwaraError
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.training.learner import Diverged, Losses
from engine.training.loader import Loader, held_out_batches
from engine.training.runs.folder import Run
from engine.training.runs.metrics import Board, Record
from engine.training.schedule import Pace, format_duration, learning_rate, total_steps
from engine.training.starting import PreparedRun


# MERGED step_log: The records that a run adds to its metrics.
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


_RUNAWAY = 50  # A loss this many times the first is not coming back.


class Loop:
    """Takes a prepared run through its steps, and logs, validates and saves on the way."""

    def __init__(
        self,
        run: Run,
        prepared: PreparedRun,
        ranks: Ranks,
        backup: Backup | None,
        progress: Progress,
        say: Callable[[str], None],
        board: Board,
    ) -> None:
        self.run = run
        self.ranks = ranks
        self.backup = backup
        self.progress = progress
        self.say = say
        self.board = board
        self.config = prepared.config
        self.task = prepared.task
        self.learner = prepared.learner
        self.state = prepared.state
        self.loader = Loader(self.task, self.config, ranks, self.state.position, self.config.num_workers)
        self.held_out = held_out_batches(self.task, self.config.batch_size) if ranks.is_first else []
        self.pace = Pace()
        self._unlogged = StepWindow()
        self._saved_at = time.monotonic()  # Only the first rank keeps it up to date.
        self._run_started_at = self._saved_at

    @property
    def num_steps(self) -> int:
        return total_steps(self.config, self.loader.batches_per_epoch)

    def train(self, started: float) -> None:
        """Go on to the end, or save and raise `Cancelled`. Time since `started`, a monotonic reading, is the run's."""
        self._run_started_at = started - self.state.elapsed_s
        self.ranks.decide(self._begin)
        while self.state.step < self.num_steps:
            previous_epoch = self.state.position.epoch
            self._step()
            if self._has_open_budget:
                budget_steps = self.ranks.decide(self._settle_budget)
                self.config = dataclasses.replace(self.config, budget_steps=budget_steps)
            stop = self._report_progress()
            self._after_step(previous_epoch, stop)
            if stop and self.state.step < self.num_steps:
                raise stop

    @property
    def _elapsed_s(self) -> float:
        """Return the time that the run has taken, earlier sessions included."""
        return time.monotonic() - self._run_started_at

    @property
    def _has_open_budget(self) -> bool:
        """Return whether a time budget has yet to be turned into a number of steps."""
        return bool(self.config.max_minutes) and not self.config.budget_steps

    def _lr(self, step: int) -> float:
        return learning_rate(step, self.num_steps, self.config.lr, self.config.warmup_steps)

    def _begin(self) -> None:
        """Store the settled config, and validate once if the first held-out loss or its duration is needed."""
        self.run.store(self.config)
        self.run.metrics.rewind(self.state.step)
        self.board.open(self.state.step)
        if self.config.warmup_steps >= self.num_steps:
            self.say(
                f"The run ends after {self.num_steps:,} steps, before its warm-up of {self.config.warmup_steps:,}."
            )
        if self.state.step == 0 or self._has_open_budget:
            with self.learner.averaged():
                self._validate()
            self.pace.save_s = self.task.save_cost * self.pace.validation_s

    def _step(self) -> None:
        state = self.state
        step = state.step + 1
        started = time.perf_counter()
        batches = self.loader.take(self.config.grad_accum)
        data_wait_s = time.perf_counter() - started
        losses = self.learner.step(batches, step, self._lr(step))
        state.first_loss = state.first_loss or losses["loss"]
        if losses["loss"] > _RUNAWAY * abs(state.first_loss):
            raise Diverged(step, f"the loss went from {state.first_loss:.3g} to {losses['loss']:.3g}")
        state.step = step
        state.position = self.loader.position
        seconds = time.perf_counter() - started
        self.pace.add_step(seconds)
        audio_s = sum(self.task.audio_s(batch) for batch in batches) * self.ranks.world_size
        self._unlogged.add(losses, seconds, audio_s, data_wait_s)

    def _settle_budget(self) -> int:
        """Return the number of steps that the time budget comes to, or 0 while too few steps have been timed."""
        budget_s = 60 * self.config.max_minutes
        left_s = budget_s - self._elapsed_s
        if left_s > 0 and not self.pace.is_known(budget_s):
            return 0
        num_steps = self.state.step + self.pace.steps_within(left_s, self.config, self.loader.batches_per_epoch)
        self.run.store(dataclasses.replace(self.config, budget_steps=num_steps))
        self.say(f"A budget of {self.config.max_minutes:g} minutes comes to {num_steps:,} steps.")
        return num_steps

    def _report_progress(self) -> Cancelled | None:
        """Show progress, and return the request to stop if any rank has had one."""
        step = self.state.step
        if self._has_open_budget:
            budget_s = 60 * self.config.max_minutes
            left_s = budget_s - self._elapsed_s
            fraction = 1 - left_s / budget_s
            label = f"Step {step:,}"
        else:
            left_s = self.pace.time_for(self.num_steps - step, self.config, self.loader.batches_per_epoch)
            fraction = step / self.num_steps
            label = f"Step {step:,} of {self.num_steps:,}"
        stop = None
        try:
            self.progress(fraction, f"{label}, about {format_duration(left_s)} left")
        except Cancelled as request:
            stop = request
        num_interrupted, num_stopped = self.ranks.sum([isinstance(stop, Interrupted), stop is not None])
        if num_interrupted:
            return Interrupted()
        return Cancelled() if num_stopped else None

    def _after_step(self, previous_epoch: int, stop: Cancelled | None) -> None:
        """Log, validate and save, as far as each is due."""
        step = self.state.step
        must_save = self.ranks.decide(lambda: stop is not None or self._is_save_due(previous_epoch))
        if must_save or step == 1 or step % self.config.log_every == 0:
            if self.ranks.is_first:
                self._log()
            self._unlogged = StepWindow()
        if must_save or _crosses_multiple(step - 1, step, self.config.validate_every):
            self.ranks.decide(lambda: self._validate_and_save(must_save, is_hurried=isinstance(stop, Interrupted)))

    def _is_save_due(self, previous_epoch: int) -> bool:
        step = self.state.step
        interval_s = 60 * self.config.save_every_minutes
        return (
            step >= self.num_steps
            or _crosses_multiple(step - 1, step, self.config.save_every_steps)
            or _crosses_multiple(previous_epoch, self.state.position.epoch, self.config.save_every)
            or (interval_s > 0 and time.monotonic() - self._saved_at >= interval_s)
        )

    def _log(self) -> None:
        step = self.state.step
        record = self._unlogged.record(step, self.state.position.epoch, self._lr(step), self._elapsed_s)
        self._record(record)
        self.say(f"Step {step:,}: loss {record['loss']:.4f}, learning rate {record['lr']:.2e}")

    def _record(self, record: Record) -> None:
        self.run.metrics.add(record)
        self.board.add(record)

    def _validate(self) -> Losses:
        """Measure and log the held-out losses. The averaged weights must be in place."""
        step = self.state.step
        started = time.perf_counter()
        losses = self.learner.validate(self.held_out, step)
        if not all(math.isfinite(value) for value in losses.values()):
            raise Diverged(step, "the held-out loss is not finite")
        error_rates = self.task.measure(self.held_out)
        self._record(validation_record(step, losses, error_rates))
        errors = "".join(f", {name.upper()} {rate:.1%}" for name, rate in error_rates.items())
        self.say(f"Step {step:,}: held-out loss {losses['loss']:.4f}{errors}")
        self.pace.validation_s = time.perf_counter() - started
        return losses

    def _validate_and_save(self, must_save: bool, is_hurried: bool) -> None:
        """Validate, and save if a save is due or this is the best step yet. A signal leaves time only to save."""
        state = self.state
        if not self.learner.is_finite():
            raise Diverged(state.step, "the weights are not finite")
        with self.learner.averaged():
            losses = None if is_hurried else self._validate()
            val_loss = losses["loss"] if losses else None
            is_best = val_loss is not None and (state.best_loss is None or val_loss < state.best_loss)
            if not (must_save or is_best):
                return
            started = time.perf_counter()
            model = self.task.export(losses)
        if is_best:
            state.best_loss = val_loss
        checkpoint = self._save(model, val_loss)
        self.say(f"Saved step {state.step:,}, the best so far." if is_best else f"Saved step {state.step:,}.")
        if not is_hurried:
            self._preview(checkpoint)
            self.pace.save_s = time.perf_counter() - started
        if self.backup:
            self.backup.request()

    def _save(self, model: dict[str, Tensor], val_loss: float | None) -> Checkpoint:
        self.state.elapsed_s = self._elapsed_s
        tensors, scalers = self.learner.state()
        training = dataclasses.asdict(self.state) | {"scalers": scalers, "config": dataclasses.asdict(self.config)}
        manifest = Manifest(self.config.task, self.state.step, val_loss, self.task.model, training)
        checkpoint = self.run.checkpoints.save(manifest, model, tensors, self.config.keep_last)
        self._saved_at = time.monotonic()
        return checkpoint

    def _preview(self, checkpoint: Checkpoint) -> None:
        try:
            self.task.preview(checkpoint, self.run.samples_of(checkpoint.step))
        except SwaraError as error:  # A young model may say nothing at all, and that is no reason to stop.
            self.say(f"Step {checkpoint.step:,} lacks a sample. {error}")


def _crosses_multiple(before: int, after: int, interval: int) -> bool:
    """Return whether a count has reached a new multiple of `interval`, which is off at 0."""
    return interval > 0 and before // interval < after // interval
