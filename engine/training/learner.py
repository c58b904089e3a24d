"""The weights, with all that moves them: an optimiser for each phase, precision, the other ranks, and the average."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from engine.errors import SwaraError
from engine.runtime.ranks import Ranks
from engine.training.hardware import DTYPES
from engine.training.task import Phase

BETAS = (0.9, 0.99)
WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0
_LATE_STEP = 2**31  # By then every loss is in use.
_MOMENTS = ("exp_avg", "exp_avg_sq", "step")

Losses = dict[str, float]


class Diverged(SwaraError):
    """The numbers of a run have blown up, and it cannot go on at this learning rate."""

    def __init__(self, step: int, cause: str, advice: str = "") -> None:
        super().__init__(f"Training diverged at step {step}: {cause}. Lower the learning rate{advice}.")


class Learner:
    """Takes optimiser steps on a task's phases, and keeps a moving average of their weights."""

    def __init__(self, phases: Sequence[Phase], ranks: Ranks, precision: str, seed: int, ema_decay: float) -> None:
        self.phases = phases
        self.ranks = ranks
        self.precision = precision
        self.seed = seed
        self.ema_decay = ema_decay
        self.weights: dict[str, nn.Parameter] = {}
        for phase in phases:
            self.weights.update(phase.objective.named_parameters(prefix=phase.name))
        self.average = {name: value.detach().clone() for name, value in self.weights.items()}
        self.optimisers = [_make_optimiser(phase) for phase in phases]
        self.scalers = [torch.amp.GradScaler(ranks.device.type, enabled=precision == "fp16") for _ in phases]
        self._modules: list[nn.Module] = [phase.objective for phase in phases]
        if ranks.world_size > 1:
            self._modules = [DistributedDataParallel(module, broadcast_buffers=False) for module in self._modules]

    def step(self, batches: Sequence[Any], step: int, lr: float) -> Losses:
        """Take optimiser step `step`, counted from 1. `loss` is the total of the first phase."""
        reported: Losses = {}
        for index in range(len(self.phases)):
            losses = self.accumulate(index, batches, step)
            self._check_finite(losses, step)
            self._apply_gradient(index, step, lr)
            losses["loss"] = sum(losses.values())
            reported = losses | reported
        # Early on the average follows closely, or a short run would end near its starting weights.
        decay = min(self.ema_decay, step / (step + 9))
        with torch.no_grad():
            torch._foreach_lerp_(list(self.average.values()), list[Tensor](self.weights.values()), 1 - decay)
        return reported

    def accumulate(self, index: int, batches: Sequence[Any], step: int) -> Losses:
        """Leave one phase's gradient in its parameters, and return its mean losses over every rank's batches."""
        module = self._modules[index]
        phase = self.phases[index]
        batches = [phase.view(batch) for batch in batches]
        sizes: dict[str, float] = {}
        for batch in batches:
            _add_to(sizes, phase.objective.sizes(batch))
        sizes = self._sum_over_ranks(sizes)

        sums: dict[str, Tensor] = {}
        for number, batch in enumerate(batches):
            self._seed(step, index, number, self.ranks.rank)
            with _gradient_sync(module, enabled=number == len(batches) - 1):
                with self._autocast():
                    losses = {name: value / max(sizes[name], 1) for name, value in module(batch, step).items()}
                # DDP averages gradients over ranks, where these shares must add up.
                total = torch.stack(list(losses.values())).sum() * self.ranks.world_size
                self.scalers[index].scale(total).backward()
            sums = {name: value.detach() + sums.get(name, 0) for name, value in losses.items()}
        values = torch.stack(list(sums.values())).tolist()  # One copy from the device for all of them.
        return self._sum_over_ranks(dict(zip(sums, values, strict=True)))

    def dry_run(self, batch: Any) -> None:
        """Take the memory that a step takes, on this rank alone, and change nothing."""
        try:
            moments = [torch.zeros(2, *value.shape, device=value.device) for value in self.weights.values()]
            for phase in self.phases:
                with self._autocast():
                    losses = phase.objective(phase.view(batch), _LATE_STEP)
                    total = torch.stack(list(losses.values())).sum()
                torch.autograd.grad(total, list(phase.objective.parameters()))
            del moments
        finally:
            if self.ranks.device.type == "cuda":
                torch.cuda.empty_cache()

    @torch.no_grad()
    def validate(self, batches: Iterable[Any], step: int) -> Losses:
        """Return this rank's mean losses, with the same noise every time."""
        sums: Losses = {}
        sizes: dict[str, float] = {}
        names_of_first_phase: list[str] = []
        for number, batch in enumerate(batches):
            for phase in self.phases:
                self._seed(0, number)
                with self._autocast():
                    batch_sums = phase.objective(phase.view(batch), step)
                _add_to(sums, {name: float(value) for name, value in batch_sums.items()})
                _add_to(sizes, phase.objective.sizes(phase.view(batch)))
                if phase is self.phases[0]:
                    names_of_first_phase = list(batch_sums)
        losses = {name: total / max(sizes[name], 1) for name, total in sums.items()}
        losses["loss"] = sum(losses[name] for name in names_of_first_phase)
        return losses

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Put the averaged weights in place, in evaluation mode, for as long as the block lasts."""
        self._swap(training=False)
        try:
            yield
        finally:
            self._swap(training=True)

    def is_finite(self) -> bool:
        return all(bool(value.isfinite().all()) for value in self.weights.values())

    def state(self) -> tuple[dict[str, Tensor], list[dict[str, Any]]]:
        """Return the tensors, and the scalers' numbers."""
        tensors = {f"weights.{name}": value.detach() for name, value in self.weights.items()}
        tensors |= {f"ema.{name}": value for name, value in self.average.items()}
        for name, value, optimiser in self._optimised_weights():
            moments = optimiser.state.get(value)
            if moments:
                tensors |= {f"{key}.{name}": moments[key] for key in _MOMENTS}
        return tensors, [scaler.state_dict() for scaler in self.scalers]

    @torch.no_grad()
    def load(self, tensors: dict[str, Tensor], scalers: list[dict[str, Any]]) -> None:
        """Take what `state` returned. All of it is checked before any of it is taken."""
        self._check_shapes(tensors)
        for name, value, optimiser in self._optimised_weights():
            value.copy_(tensors[f"weights.{name}"])
            self.average[name].copy_(tensors[f"ema.{name}"])
            if f"step.{name}" in tensors:
                moments = {key: tensors[f"{key}.{name}"].to(value.device, copy=True) for key in _MOMENTS}
                optimiser.state[value] = moments
        for scaler, stored in zip(self.scalers, scalers, strict=True):
            if stored:
                scaler.load_state_dict(stored)

    def _optimised_weights(self) -> Iterator[tuple[str, nn.Parameter, torch.optim.Optimizer]]:
        """Yield each weight with its name, and the optimiser of its phase."""
        for phase, optimiser in zip(self.phases, self.optimisers, strict=True):
            for name, value in phase.objective.named_parameters(prefix=phase.name):
                yield name, value, optimiser

    def _check_shapes(self, tensors: dict[str, Tensor]) -> None:
        wanted = {}
        for name, value in self.weights.items():
            wanted[f"weights.{name}"] = tuple(value.shape)
            wanted[f"ema.{name}"] = tuple(value.shape)
        found = {name: tuple(value.shape) for name, value in tensors.items() if name.startswith(("weights.", "ema."))}
        for name in sorted(wanted.keys() | found.keys()):
            there = found.get(name, "absent")
            here = wanted.get(name, "absent")
            if there != here:
                raise SwaraError(f"The checkpoint is of another model: {name} is {there} there and {here} here.")

    def _check_finite(self, losses: Losses, step: int) -> None:
        for name, value in losses.items():
            if not math.isfinite(value):
                advice = " or use another precision" if self.precision == "fp16" else ""
                raise Diverged(step, f"the {name} loss is not finite", advice)

    def _apply_gradient(self, index: int, step: int, lr: float) -> None:
        """Clip one phase's gradient, and let its optimiser follow it."""
        optimiser = self.optimisers[index]
        scaler = self.scalers[index]
        scaler.unscale_(optimiser)
        norm = float(nn.utils.clip_grad_norm_(self.phases[index].objective.parameters(), MAX_GRADIENT_NORM))
        if not math.isfinite(norm) and not scaler.is_enabled():  # A scaler skips the step, and scales down.
            raise Diverged(step, "the gradient is not finite")
        for group in optimiser.param_groups:
            group["lr"] = lr * group["lr_scale"]
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()

    def _swap(self, training: bool) -> None:
        """Exchange the weights with their average, and set the mode."""
        for name, value in self.weights.items():
            held = value.detach().clone()
            value.detach().copy_(self.average[name])
            self.average[name].copy_(held)
        for phase in self.phases:
            phase.objective.train(training)

    def _seed(self, *counters: int) -> None:
        """Seed torch from the run's seed and these counters, so that a checkpoint needs no random state."""
        torch.manual_seed(int(np.random.SeedSequence([self.seed, *counters]).generate_state(1)[0]))

    def _autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "fp32":
            return nullcontext()
        return torch.autocast(self.ranks.device.type, DTYPES[self.precision])

    def _sum_over_ranks(self, values: dict[str, float]) -> dict[str, float]:
        return dict(zip(values, self.ranks.sum(list(values.values())), strict=True))


def _make_optimiser(phase: Phase) -> torch.optim.AdamW:
    groups = [{"params": group.parameters, "lr_scale": group.lr_scale} for group in phase.groups]
    return torch.optim.AdamW(groups, betas=BETAS, weight_decay=WEIGHT_DECAY, fused=True)


def _gradient_sync(module: nn.Module, enabled: bool) -> AbstractContextManager[Any]:
    """Return a context in which a backward pass shares its gradient with the other ranks only if `enabled`."""
    if isinstance(module, DistributedDataParallel) and not enabled:
        return module.no_sync()
    return nullcontext()


def _add_to(totals: dict[str, float], values: dict[str, float]) -> None:
    for name, value in values.items():
        totals[name] = totals.get(name, 0.0) + value
