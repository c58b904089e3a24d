"""The optimiser step: AdamW, mixed precision (AMP), gradient accumulation and clipping, DDP, and the weights' EMA.

Nothing in a step reads from the device. Its losses are copied to the host in the background, and read later.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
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
_TRIAL_SCALE = 256  # A trial's gradients are scaled by this, so that fp16 does not round them to zero.
_MOMENTS = ("exp_avg", "exp_avg_sq", "step")

Losses = dict[str, float]


class Diverged(SwaraError):
    """The numbers of a run have blown up, and it cannot go on at this learning rate."""

    def __init__(self, step: int, cause: str, advice: str = "") -> None:
        super().__init__(f"Training diverged at step {step}: {cause}. Lower the learning rate{advice}.")


@dataclass(frozen=True, eq=False)
class StepResult:
    """A step's numbers, on their way from the device. `Learner.read` waits for them."""

    step: int
    names: list[list[str]]  # Each phase's losses.
    values: Tensor  # This rank's share of each of those losses, then each phase's gradient norm.
    copied: torch.cuda.Event | None


class Learner:
    """Takes optimiser steps on a task's phases, and keeps an exponential moving average (EMA) of their weights."""

    def __init__(self, phases: Sequence[Phase], ranks: Ranks, precision: str, seed: int, ema_decay: float) -> None:
        self.phases = phases
        self.ranks = ranks
        self.precision = precision
        self.seed = seed
        self.ema_decay = ema_decay
        self.weights: dict[str, nn.Parameter] = {}
        for phase in phases:
            self.weights.update(phase.objective.named_parameters(prefix=phase.name))
        self.ema = {name: value.detach().clone() for name, value in self.weights.items()}
        self.optimisers = [_make_optimiser(phase) for phase in phases]
        self.scalers = [torch.amp.GradScaler(ranks.device.type, enabled=precision == "fp16") for _ in phases]
        self._modules: list[nn.Module] = [phase.objective for phase in phases]
        if ranks.world_size > 1:
            self._modules = [DistributedDataParallel(module, broadcast_buffers=False) for module in self._modules]

    def step(self, batches: Sequence[Any], step: int, lr: float) -> StepResult:
        """Take optimiser step `step`, counted from 1, without waiting for the device."""
        losses = []
        norms = []
        for index in range(len(self.phases)):
            losses.append(self.accumulate(index, batches, step))
            norms.append(self._apply_gradient(index, lr))
        # Early on the EMA follows closely, or a short run would end near its starting weights.
        decay = min(self.ema_decay, step / (step + 9))
        with torch.no_grad():
            torch._foreach_lerp_(list(self.ema.values()), list[Tensor](self.weights.values()), 1 - decay)
        scalars = [*(value for of_phase in losses for value in of_phase.values()), *norms]
        values = torch.stack([value.to(self.ranks.device, torch.float32) for value in scalars])
        copied = None
        if values.is_cuda:
            values = values.to("cpu", non_blocking=True)
            copied = torch.cuda.current_stream(self.ranks.device).record_event()
        return StepResult(step, [list(of_phase) for of_phase in losses], values, copied)

    def read(self, result: StepResult) -> tuple[Losses, float]:
        """Wait for a step, and return its mean losses over all ranks and its first phase's gradient norm.

        `loss` is the total of the first phase. It raises `Diverged` for a number that is not finite.
        """
        if result.copied:
            result.copied.synchronize()
        values = result.values.tolist()
        norms = values[-len(self.phases) :]
        totals = self.ranks.sum(values[: -len(self.phases)])
        losses = dict(zip((name for names in result.names for name in names), totals, strict=True))
        for name, value in losses.items():
            if not math.isfinite(value):
                advice = " or use another precision" if self.precision == "fp16" else ""
                raise Diverged(result.step, f"the {name} loss is not finite", advice)
        if self.precision != "fp16" and not all(map(math.isfinite, norms)):  # In fp16, the scaler skipped the step.
            raise Diverged(result.step, "the gradient is not finite")
        losses["loss"] = sum(losses[name] for name in result.names[0])
        return losses, norms[0]

    def accumulate(self, index: int, batches: Sequence[Any], step: int) -> dict[str, Tensor]:
        """Leave one phase's gradient in its parameters, and return this rank's share of its mean losses."""
        module = self._modules[index]
        phase = self.phases[index]
        batches = [phase.view(batch) for batch in batches]
        sizes: dict[str, float] = {}
        for batch in batches:
            _add_to(sizes, phase.objective.sizes(batch))
        sizes = dict(zip(sizes, self.ranks.sum(list(sizes.values())), strict=True))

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
        return sums

    def try_batch(self, batch: Any) -> dict[str, Tensor]:
        """Return each phase's loss and each weight's gradient, on this rank alone, and change nothing."""
        found = {}
        for phase in self.phases:
            self._seed(0)
            part = phase.view(batch)
            sizes = phase.objective.sizes(part)
            with self._autocast():
                losses = [value / max(sizes[name], 1) for name, value in phase.objective(part, _LATE_STEP).items()]
            found[phase.name] = torch.stack(losses).sum()
            weights = dict(phase.objective.named_parameters(prefix=phase.name))
            gradients = torch.autograd.grad(found[phase.name] * _TRIAL_SCALE, list(weights.values()))
            found |= dict(zip(weights, gradients, strict=True))
        return {name: value.detach() for name, value in found.items()}

    def try_memory(self, batch: Any) -> None:
        """Take the memory of a step, with room for AdamW's two moments and a copy of the model that speaks previews."""
        try:
            reserved = [torch.zeros(3, *value.shape, device=value.device) for value in self.weights.values()]
            self.try_batch(batch)
            del reserved
        except torch.OutOfMemoryError:
            torch.cuda.empty_cache()
            raise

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
    def ema_weights(self) -> Iterator[None]:
        """Put the EMA weights in place, in evaluation mode, for as long as the block lasts."""
        self._swap(training=False)
        try:
            yield
        finally:
            self._swap(training=True)

    def is_finite(self) -> bool:
        return bool(torch.stack([value.isfinite().all() for value in self.weights.values()]).all())

    def state(self) -> tuple[dict[str, Tensor], list[dict[str, Any]]]:
        """Return the weights, their EMA and AdamW's moments, and the state of each fp16 loss scaler."""
        tensors = {f"weights.{name}": value.detach() for name, value in self.weights.items()}
        tensors |= {f"ema.{name}": value for name, value in self.ema.items()}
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
            self.ema[name].copy_(tensors[f"ema.{name}"])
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

    def _apply_gradient(self, index: int, lr: float) -> Tensor:
        """Do one phase's gradient clipping and optimiser step, and return the norm before clipping."""
        optimiser = self.optimisers[index]
        scaler = self.scalers[index]
        scaler.unscale_(optimiser)
        norm = nn.utils.clip_grad_norm_(self.phases[index].objective.parameters(), MAX_GRADIENT_NORM)
        for group in optimiser.param_groups:
            group["lr"] = lr * group["lr_scale"]
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        return norm

    def _swap(self, training: bool) -> None:
        """Exchange the weights with their EMA, and set the mode."""
        for name, value in self.weights.items():
            held = value.detach().clone()
            value.detach().copy_(self.ema[name])
            self.ema[name].copy_(held)
        for phase in self.phases:
            phase.objective.train(training)

    def _seed(self, *counters: int) -> None:
        """Seed torch from the run's seed and these counters, so that a checkpoint needs no random state."""
        torch.manual_seed(int(np.random.SeedSequence([self.seed, *counters]).generate_state(1)[0]))

    def _autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "fp32":
            return nullcontext()
        return torch.autocast(self.ranks.device.type, DTYPES[self.precision])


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
