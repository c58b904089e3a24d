"""The one training loop."""

import dataclasses
import math
import time
from collections.abc import Callable

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import Manifest
from engine.errors import Cancelled, Interrupted, SwaraError
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.training.learner import Diverged, Learner, Losses
from engine.training.loader import Feed, held_out_batches
from engine.training.pace import Pace, spell_time
from engine.training.runs.folder import Run
from engine.training.schedule import learning_rate, total_steps
from engine.training.starting import Start

_RUNAWAY = 50  # A loss this many times the first is not coming back.


class Loop:
    def __init__(
        self,
        run: Run,
        start: Start,
        ranks: Ranks,
        backup: Backup | None,
        progress: Progress,
        say: Callable[[str], None],
    ) -> None:
        self.run, self.ranks, self.backup, self.progress, self.say = run, ranks, backup, progress, say
        self.config, self.task, self.place = start.config, start.task, start.place
        self.learner: Learner = start.learner
        self.feed = Feed(self.task, self.config, ranks, self.place.position, self.config.num_workers)
        self.held_out = held_out_batches(self.task, self.config.batch_size) if ranks.is_first else []
        self.pace = Pace()
        self._saved_at = self._zero = time.monotonic()
        self._unlogged: list[tuple[Losses, float, float]] = []  # Each step's losses, seconds and seconds of audio.

    @property
    def num_steps(self) -> int:
        return total_steps(self.config, self.feed.batches_per_epoch)

    def train(self, started: float) -> None:
        """Go on to the end, or save and raise `Cancelled`. Time since `started`, a monotonic reading, is the run's."""
        self._zero = started - self.place.elapsed_s
        self.ranks.decide(self._begin)
        while self.place.step < self.num_steps:
            epoch = self.place.position.epoch
            self._step()
            self._settle_budget()
            stop = self._report()
            step, config = self.place.step, self.config
            is_due = (
                step >= self.num_steps
                or stop is not None
                or _passes(step - 1, step, config.save_every_steps)
                or _passes(epoch, self.place.position.epoch, config.save_every)
                or 0 < 60 * config.save_every_minutes <= time.monotonic() - self._saved_at
            )
            if self.ranks.is_first and (is_due or step == 1 or step % config.log_every == 0):
                self._log()
            if self.ranks.anyone(is_due or _passes(step - 1, step, config.validate_every)):
                self.ranks.decide(lambda: self._milestone(is_due, isinstance(stop, Interrupted)))  # noqa: B023
            if stop and step < self.num_steps:
                raise stop

    def _begin(self) -> None:
        self.run.store(self.config)
        self.run.metrics.rewind(self.place.step)
        if self.config.warmup_steps >= self.num_steps:
            self.say(
                f"The run ends after {self.num_steps:,} steps, before its warm-up of {self.config.warmup_steps:,}."
            )
        if self.place.step == 0 or self._has_open_budget:
            with self.learner.averaged():
                self._validate()
            self.pace.save_s = self.task.save_cost * self.pace.validation_s

    def _step(self) -> None:
        place, started = self.place, time.perf_counter()
        batches = self.feed.take(self.config.grad_accum)
        losses = self.learner.step(batches, place.step + 1, self._lr(place.step + 1))
        place.first_loss = place.first_loss or losses["loss"]
        if losses["loss"] > _RUNAWAY * abs(place.first_loss):
            raise Diverged(place.step + 1, f"the loss went from {place.first_loss:.3g} to {losses['loss']:.3g}")
        place.step, place.position = place.step + 1, self.feed.position
        seconds = time.perf_counter() - started
        self.pace.add_step(seconds)
        self._unlogged.append((losses, seconds, sum(map(self.task.audio_s, batches)) * self.ranks.world_size))

    def _lr(self, step: int) -> float:
        return learning_rate(step, self.num_steps, self.config.lr, self.config.warmup_steps)

    @property
    def _has_open_budget(self) -> bool:
        return bool(self.config.max_minutes) and not self.config.budget_steps

    def _settle_budget(self) -> None:
        def decide() -> int:
            budget_s = 60 * self.config.max_minutes
            left_s = budget_s - (time.monotonic() - self._zero)
            if left_s > 0 and not self.pace.is_known(budget_s):
                return 0
            steps = self.place.step + self.pace.steps_within(left_s, self.config, self.feed.batches_per_epoch)
            self.run.store(dataclasses.replace(self.config, budget_steps=steps))
            self.say(f"A budget of {self.config.max_minutes:g} minutes comes to {steps:,} steps.")
            return steps

        if self._has_open_budget:
            self.config = dataclasses.replace(self.config, budget_steps=self.ranks.decide(decide))

    def _report(self) -> Cancelled | None:
        """Show progress, and return the request to stop if any rank has had one."""
        step, stop = self.place.step, None
        if self._has_open_budget:
            left_s = 60 * self.config.max_minutes - (time.monotonic() - self._zero)
            fraction, of = 1 - left_s / (60 * self.config.max_minutes), ""
        else:
            left_s = self.pace.time_for(self.num_steps - step, self.config, self.feed.batches_per_epoch)
            fraction, of = step / self.num_steps, f" of {self.num_steps:,}"
        try:
            self.progress(fraction, f"Step {step:,}{of}, about {spell_time(left_s)} left")
        except Cancelled as asked:
            stop = asked
        interrupted, stopped = self.ranks.sum([isinstance(stop, Interrupted), stop is not None])
        return Interrupted() if interrupted else Cancelled() if stopped else None

    def _log(self) -> None:
        steps, seconds, audio_s = zip(*self._unlogged, strict=True)
        means = {name: sum(losses[name] for losses in steps) / len(steps) for name in steps[-1]}
        record = {
            "step": self.place.step,
            "epoch": self.place.position.epoch,
            **{name if name == "loss" else f"loss_{name}": value for name, value in means.items()},
            "lr": self._lr(self.place.step),
            "audio_s_per_s": sum(audio_s) / sum(seconds),
            "data_wait_share": self.feed.waited_s / sum(seconds),
            "elapsed_s": round(time.monotonic() - self._zero, 1),
        }
        self.run.metrics.add(record)
        self.say(f"Step {self.place.step:,}: loss {means['loss']:.4f}, learning rate {record['lr']:.2e}")
        self._unlogged, self.feed.waited_s = [], 0.0

    def _validate(self) -> Losses:
        started = time.perf_counter()
        losses = self.learner.validate(self.held_out, self.place.step)
        if not all(map(math.isfinite, losses.values())):
            raise Diverged(self.place.step, "the held-out loss is not finite")
        named = {"val_loss" if name == "loss" else f"val_loss_{name}": value for name, value in losses.items()}
        rates = self.task.measure(self.held_out)
        self.run.metrics.add({"step": self.place.step, **named, **{f"val_{name}": x for name, x in rates.items()}})
        errors = "".join(f", {name.upper()} {rate:.1%}" for name, rate in rates.items())
        self.say(f"Step {self.place.step:,}: held-out loss {losses['loss']:.4f}{errors}")
        self.pace.validation_s = time.perf_counter() - started
        return losses

    def _milestone(self, is_due: bool, hurried: bool) -> None:
        """Validate, and save if a save is due or this is the best step yet. A signal leaves time only to save."""
        place = self.place
        if not self.learner.is_finite():
            raise Diverged(place.step, "the weights are not finite")
        with self.learner.averaged():
            losses = None if hurried else self._validate()
            is_best = losses is not None and (place.best_loss is None or losses["loss"] < place.best_loss)
            if not (is_due or is_best):
                return
            started = time.perf_counter()
            model = self.task.export(losses)
        if losses and is_best:
            place.best_loss = losses["loss"]
        place.elapsed_s = time.monotonic() - self._zero
        tensors, scalers = self.learner.state()
        training = dataclasses.asdict(place) | {"scalers": scalers, "config": dataclasses.asdict(self.config)}
        manifest = Manifest(self.config.task, place.step, losses["loss"] if losses else None, self.task.model, training)
        checkpoint = self.run.checkpoints.save(manifest, model, tensors, self.config.keep_last)
        self._saved_at = time.monotonic()
        self.say(f"Saved step {place.step:,}{', the best so far' * is_best}.")
        if not hurried:
            try:
                self.task.preview(checkpoint, self.run.samples_of(place.step))
            except SwaraError as error:  # A young model may say nothing at all, and that is no reason to stop.
                self.say(f"Step {place.step:,} lacks a sample. {error}")
            self.pace.save_s = time.perf_counter() - started
        if self.backup:
            self.backup.request()


def _passes(before: int, after: int, interval: int) -> bool:
    return interval > 0 and before // interval < after // interval
