"""The training loop: steps, logging, validation, and checkpoints with their previews.

On a GPU the host stays a step ahead: it queues a step, and only then reads the losses of the one before. Checkpoints
are written and previewed by a thread, from a copy, and scored by another process while the steps go on.

Ranks have their own clocks, and only the first validates and saves. So whatever depends on the time is decided by the
first rank and shared through `Ranks.decide`.
"""

import dataclasses
import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import loky
import torch
from torch import Tensor

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import Checkpoint, Manifest
from engine.errors import Cancelled, Interrupted, SwaraError
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.training.hardware import matmul_flops
from engine.training.judging import Judging
from engine.training.learner import Diverged, Losses, StepResult
from engine.training.loader import Loader, held_out_batches
from engine.training.runs.folder import Record, Run, TensorBoardWriter
from engine.training.schedule import Pace, format_duration, learning_rate, total_steps
from engine.training.starting import PreparedRun

_RUNAWAY = 50  # A loss this many times the first is not coming back.


@dataclass
class _Step:
    """One step, with what the log needs of it. The last three fields are known once it has been read."""

    result: StepResult
    epoch: int
    audio_s: float  # On all ranks together.
    flops: float  # On this rank.
    data_wait_s: float
    losses: Losses = field(default_factory=dict)
    grad_norm: float = 0.0
    seconds: float = 0.0


def _training_record(steps: list[_Step], peak_flops: float) -> Record:
    """Return the mean losses and gradient norm of some steps, their throughput, and their FLOP utilisation (MFU)."""
    seconds = sum(step.seconds for step in steps)
    record: Record = {"step": steps[-1].result.step, "epoch": steps[-1].epoch}
    for name in steps[-1].losses:
        record[_loss_key(name)] = sum(step.losses[name] for step in steps) / len(steps)
    if norms := [step.grad_norm for step in steps if math.isfinite(step.grad_norm)]:  # fp16 overflows now and then.
        record["grad_norm"] = statistics.fmean(norms)
    record["audio_s_per_s"] = sum(step.audio_s for step in steps) / seconds
    record["data_wait_share"] = sum(step.data_wait_s for step in steps) / seconds
    if peak_flops and steps[-1].flops:
        record["mfu"] = sum(step.flops for step in steps) / seconds / peak_flops
    return record


def _validation_record(step: int, losses: Losses, error_rates: Mapping[str, float]) -> Record:
    """Return the held-out losses and error rates, under keys that start with `val_`."""
    record: Record = {"step": step}
    for name, value in losses.items():
        record[f"val_{_loss_key(name)}"] = value
    for name, rate in error_rates.items():
        record[f"val_{name}"] = rate
    return record


def _loss_key(name: str) -> str:
    return name if name == "loss" else f"loss_{name}"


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
        board: TensorBoardWriter,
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
        self.loader = Loader(self.task, self.config, ranks, self.state.position)
        self.held_out = held_out_batches(self.task, self.config, ranks) if ranks.is_first else []
        self.pace = Pace()
        self._is_ahead = ranks.device.type == "cuda"
        self._has_own_device = ranks.device.type != "cpu"  # Or else the judges would take the steps' cores.
        self._peak_flops = matmul_flops(ranks.device, self.config.precision) if self._is_ahead else 0.0
        self._unread: deque[_Step] = deque()
        self._unlogged: list[_Step] = []
        self._timed_from = 0.0  # When the device began the oldest unread step.
        self._saver = ThreadPoolExecutor(1, "checkpoints")
        self._saving: Future[Checkpoint] | None = None
        num_threads = max(1, loky.cpu_count() // 2) if self._has_own_device else torch.get_num_threads()
        self._judging = Judging(self.task.trials.trials if self.task.trials else [], num_threads, self._record, say)
        self._saved_at = time.monotonic()  # Only the first rank keeps it up to date.
        self._run_started_at = self._saved_at

    @property
    def num_steps(self) -> int:
        return total_steps(self.config, self.loader.batches_per_epoch)

    def train(self, started: float) -> None:
        """Go on to the end, or save and raise `Cancelled`. Time since `started`, a monotonic reading, is the run's."""
        self._run_started_at = started - self.state.elapsed_s
        self.ranks.decide(self._begin)
        first_step = self.state.step + 1
        with self._saver, closing(self._judging):
            while self.state.step < self.num_steps:
                previous_epoch = self.state.position.epoch
                self._step()
                self._read_steps(leave=int(self._is_ahead and self.state.step > first_step))
                if self._has_open_budget:
                    budget_steps = self.ranks.decide(self._settle_budget)
                    self.config = dataclasses.replace(self.config, budget_steps=budget_steps)
                stop = self._report_progress()
                self._after_step(previous_epoch, stop)
                if stop and self.state.step < self.num_steps:
                    raise stop
            self._await_scores()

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
            with self.learner.ema_weights():
                self._validate()
            self.pace.save_s = self.task.save_cost * self.pace.validation_s
            self.pace.scoring_s = 0.0 if self._has_own_device else self._judging.expected_s

    def _step(self) -> None:
        """Load the next step's batches, and queue its work on the device."""
        state = self.state
        started = time.perf_counter()
        if not self._unread:
            self._timed_from = started
        batches = self.loader.take(self.config.grad_accum)
        data_wait_s = time.perf_counter() - started
        result = self.learner.step(batches, state.step + 1, self._lr(state.step + 1))
        state.step += 1
        state.position = self.loader.position
        audio_s = sum(self.task.audio_s(batch) for batch in batches) * self.ranks.world_size
        flops = sum(phase.objective.flops(phase.view(batch)) for phase in self.task.phases for batch in batches)
        self._unread.append(_Step(result, state.position.epoch, audio_s, flops, data_wait_s))

    def _read_steps(self, leave: int) -> None:
        """Wait for all but the last few queued steps, check their losses, and log those that are due."""
        state = self.state
        while len(self._unread) > leave:
            step = self._unread.popleft()
            number = step.result.step
            step.losses, step.grad_norm = self.learner.read(step.result)
            now = time.perf_counter()
            step.seconds = now - self._timed_from
            self._timed_from = now
            state.first_loss = state.first_loss or step.losses["loss"]
            if step.losses["loss"] > _RUNAWAY * abs(state.first_loss):
                raise Diverged(number, f"the loss went from {state.first_loss:.3g} to {step.losses['loss']:.3g}")
            self.pace.add_step(step.seconds)
            self._unlogged.append(step)
            if number == 1 or number % self.config.log_every == 0:
                self._log()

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
        """Validate and save, as far as each is due."""
        step = self.state.step
        must_save = self.ranks.decide(lambda: stop is not None or self._is_save_due(previous_epoch))
        if must_save or _crosses_multiple(step - 1, step, self.config.validate_every):
            self._read_steps(leave=0)
            if must_save:
                self._log()
            self.ranks.decide(lambda: self._validate_and_save(must_save, stop))

    def _is_save_due(self, previous_epoch: int) -> bool:
        if self._saving and self._saving.done():
            self._finish_saving()
        self._judging.collect()
        step = self.state.step
        interval_s = 60 * self.config.save_every_minutes
        return (
            step >= self.num_steps
            or _crosses_multiple(step - 1, step, self.config.save_every_steps)
            or _crosses_multiple(previous_epoch, self.state.position.epoch, self.config.save_every)
            or (interval_s > 0 and time.monotonic() - self._saved_at >= interval_s)
        )

    def _log(self) -> None:
        """Record the steps since the last line of the log, if there are any."""
        steps, self._unlogged = self._unlogged, []
        if not steps or not self.ranks.is_first:
            return
        step = steps[-1].result.step
        record = _training_record(steps, self._peak_flops)
        self._record(record | {"lr": self._lr(step), "elapsed_s": round(self._elapsed_s, 1)})
        share = f", {record['mfu']:.0%} of the card" if "mfu" in record else ""
        speed = f"{record['audio_s_per_s']:,.1f} s of audio a second{share}"
        self.say(f"Step {step:,}: loss {record['loss']:.4f}, learning rate {self._lr(step):.2e}, {speed}")

    def _record(self, record: Record) -> None:
        self.run.metrics.add(record)
        self.board.add(record)

    def _validate(self) -> Losses:
        """Measure and log the held-out losses. The EMA weights must be in place."""
        step = self.state.step
        started = time.perf_counter()
        losses = self.learner.validate(self.held_out, step)
        if not all(math.isfinite(value) for value in losses.values()):
            raise Diverged(step, "the held-out loss is not finite")
        error_rates = self.task.measure(self.held_out)
        self._record(_validation_record(step, losses, error_rates))
        errors = "".join(f", {name.upper()} {rate:.1%}" for name, rate in error_rates.items())
        self.say(f"Step {step:,}: held-out loss {losses['loss']:.4f}{errors}")
        self.pace.validation_s = time.perf_counter() - started
        return losses

    def _validate_and_save(self, must_save: bool, stop: Cancelled | None) -> None:
        """Validate, and save if a save is due or this is the best step yet. A signal leaves time only to save."""
        state = self.state
        self._finish_saving()
        if not self.learner.is_finite():
            raise Diverged(state.step, "the weights are not finite")
        with self.learner.ema_weights():
            losses = None if isinstance(stop, Interrupted) else self._validate()
            val_loss = losses["loss"] if losses else None
            is_best = val_loss is not None and (state.best_loss is None or val_loss < state.best_loss)
            if not (must_save or is_best):
                return
            started = time.perf_counter()
            model = self.task.export(losses)
        if is_best:
            state.best_loss = val_loss
        state.elapsed_s = self._elapsed_s
        tensors, scalers = self.learner.state()
        training = dataclasses.asdict(state) | {"scalers": scalers, "config": dataclasses.asdict(self.config)}
        training["data"] = self.task.describe_data()
        manifest = Manifest(self.config.task, state.step, val_loss, self.task.model, training)
        self._saved_at = time.monotonic()
        if self._is_ahead and self.task.previews_in_background and not stop and state.step < self.num_steps:
            copies = _copied_to_host(model), _copied_to_host(tensors)
            self._saving = self._saver.submit(self._save, manifest, *copies, is_best, started)
        else:
            checkpoint = self._save(manifest, model, tensors, is_best, started)
            if not stop:
                self._score(checkpoint)
            self._saved_at = time.monotonic()

    def _finish_saving(self) -> None:
        """Wait for the checkpoint that is being written in the background, and raise its error if it had one."""
        saving, self._saving = self._saving, None
        if saving:
            self._judging.add(saving.result())

    def _score(self, checkpoint: Checkpoint) -> None:
        """Have a checkpoint's clones scored. Only on a CPU do the next steps wait for that."""
        self._judging.add(checkpoint)
        if not self._has_own_device and checkpoint.step < self.num_steps:
            started = time.perf_counter()
            self._await_scores()
            self.pace.scoring_s = time.perf_counter() - started

    def _await_scores(self) -> None:
        if self._judging.is_busy:
            self._judging.finish(lambda message: self.progress(self.state.step / self.num_steps, message))
            if self.backup:
                self.backup.request()

    def _save(
        self, manifest: Manifest, model: dict[str, Tensor], tensors: dict[str, Tensor], is_best: bool, started: float
    ) -> Checkpoint:
        """Write a checkpoint, and its previews if there was time to validate it."""
        step = manifest.step
        checkpoint = self.run.checkpoints.save(manifest, model, tensors, self.config.keep_last)
        self.say(f"Saved step {step:,}, the best so far." if is_best else f"Saved step {step:,}.")
        if manifest.val_loss is not None:
            try:
                self.task.preview(checkpoint, self.run.samples_of(step))
            except (SwaraError, torch.OutOfMemoryError) as error:  # A young model may say nothing, and the run goes on.
                self.say(f"Step {step:,} lacks a sample. {error}")
            self.pace.save_s = time.perf_counter() - started
        if self.backup:
            self.backup.request()
        return checkpoint


def _copied_to_host(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: value.to("cpu", copy=True) for name, value in tensors.items()}


def _crosses_multiple(before: int, after: int, interval: int) -> bool:
    """Return whether a count has reached a new multiple of `interval`, which is off at 0."""
    return interval > 0 and before // interval < after // interval
