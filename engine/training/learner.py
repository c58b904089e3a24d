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

BETAS, WEIGHT_DECAY, MAX_GRADIENT_NORM = (0.9, 0.99), 0.01, 1.0
_LATE_STEP = 2**31  # By then every loss is in use.
_MOMENTS = ("exp_avg", "exp_avg_sq", "step")

Losses = dict[str, float]


class Diverged(SwaraError):
    def __init__(self, step: int, cause: str, advice: str = "") -> None:
        super().__init__(
            f"Training diverged at step {step}: {cause}. The last good checkpoint is kept. "
            f"Lower the learning rate{advice}, then resume."
        )


class Learner:
    def __init__(self, phases: Sequence[Phase], ranks: Ranks, precision: str, seed: int, ema_decay: float) -> None:
        self.phases, self.ranks, self.precision, self.seed, self.ema_decay = phases, ranks, precision, seed, ema_decay
        self.weights = {f"{p.name}.{name}": value for p in phases for name, value in p.objective.named_parameters()}
        self.average = {name: value.detach().clone() for name, value in self.weights.items()}
        self.optimisers = [
            torch.optim.AdamW(
                [{"params": group.parameters, "lr_scale": group.lr_scale} for group in phase.groups],
                betas=BETAS,
                weight_decay=WEIGHT_DECAY,
                fused=True,
            )
            for phase in phases
        ]
        self.scalers = [torch.amp.GradScaler(ranks.device.type, enabled=precision == "fp16") for _ in phases]
        self._modules: list[nn.Module] = [phase.objective for phase in phases]
        if ranks.world_size > 1:
            self._modules = [DistributedDataParallel(module, broadcast_buffers=False) for module in self._modules]

    def step(self, batches: Sequence[Any], step: int, lr: float) -> Losses:
        """Take optimiser step `step`, counted from 1. `loss` is the total of the first phase."""
        reported: Losses = {}
        for index, (optimiser, scaler) in enumerate(zip(self.optimisers, self.scalers, strict=True)):
            losses = self.accumulate(index, batches, step)
            if broken := [name for name, value in losses.items() if not math.isfinite(value)]:
                advice = " or use another precision" * (self.precision == "fp16")
                raise Diverged(step, f"the {broken[0]} loss is not finite", advice)
            scaler.unscale_(optimiser)
            norm = float(nn.utils.clip_grad_norm_(self.phases[index].objective.parameters(), MAX_GRADIENT_NORM))
            if not math.isfinite(norm) and not scaler.is_enabled():  # A scaler skips the step, and scales down.
                raise Diverged(step, "the gradient is not finite")
            for group in optimiser.param_groups:
                group["lr"] = lr * group["lr_scale"]
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            reported = losses | {"loss": sum(losses.values())} | reported
        # Early on the average follows closely, or a short run would end near its starting weights.
        decay = min(self.ema_decay, step / (step + 9))
        with torch.no_grad():
            torch._foreach_lerp_(list(self.average.values()), list[Tensor](self.weights.values()), 1 - decay)
        return reported

    def accumulate(self, index: int, batches: Sequence[Any], step: int) -> Losses:
        """Leave one phase's gradient in its parameters, and return its mean losses over every rank's batches."""
        module, sums = self._modules[index], dict[str, Tensor]()
        batches = [self.phases[index].view(batch) for batch in batches]
        sizes = self._over_ranks(self.phases[index].objective.sizes(batch) for batch in batches)
        for number, batch in enumerate(batches):
            self._seed(step, index, number, self.ranks.rank)
            waits = isinstance(module, DistributedDataParallel) and number + 1 < len(batches)
            with module.no_sync() if waits else nullcontext():  # type: ignore[operator]
                with self._autocast():
                    losses = {name: value / max(sizes[name], 1) for name, value in module(batch, step).items()}
                # DDP averages gradients over ranks, where these shares must add up.
                self.scalers[index].scale(torch.stack(list(losses.values())).sum() * self.ranks.world_size).backward()
            sums = {name: value.detach() + sums.get(name, 0) for name, value in losses.items()}
        return self._over_ranks([dict(zip(sums, torch.stack(list(sums.values())).tolist(), strict=True))])

    def rehearse(self, batch: Any) -> None:
        """Take the memory that a step takes, on this rank alone, and change nothing."""
        try:
            moments = [torch.zeros(2, *value.shape, device=value.device) for value in self.weights.values()]
            for phase in self.phases:
                with self._autocast():
                    total = torch.stack(list(phase.objective(phase.view(batch), _LATE_STEP).values())).sum()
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
        first: list[str] = []
        for number, batch in enumerate(batches):
            for phase in self.phases:
                self._seed(0, number)
                with self._autocast():
                    sums = _added(
                        [sums, {name: float(x) for name, x in phase.objective(phase.view(batch), step).items()}]
                    )
                sizes = _added([sizes, phase.objective.sizes(phase.view(batch))])
                first = first or list(sums)
        losses = {name: total / max(sizes[name], 1) for name, total in sums.items()}
        return losses | {"loss": sum(losses[name] for name in first)}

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
        moments = {value: state for optimiser in self.optimisers for value, state in optimiser.state.items()}
        for name, value in self.weights.items():
            tensors |= {f"{key}.{name}": moments[value][key] for key in _MOMENTS if moments.get(value)}
        return tensors, [scaler.state_dict() for scaler in self.scalers]

    @torch.no_grad()
    def load(self, tensors: dict[str, Tensor], scalers: list[dict[str, Any]]) -> None:
        """All of it is checked before any of it is taken."""
        wanted = {f"{kind}.{name}": value.shape for name, value in self.weights.items() for kind in ("weights", "ema")}
        found = {name: value.shape for name, value in tensors.items() if name.startswith(("weights.", "ema."))}
        for name in sorted(name for name in wanted.keys() | found.keys() if wanted.get(name) != found.get(name)):
            there, here = (tuple(shapes[name]) if name in shapes else "absent" for shapes in (found, wanted))
            raise SwaraError(f"The checkpoint is of another model: {name} is {there} there and {here} here.")
        for name, value in self.weights.items():
            value.copy_(tensors[f"weights.{name}"])
            self.average[name].copy_(tensors[f"ema.{name}"])
        names = {value: name for name, value in self.weights.items()}
        for optimiser in self.optimisers:
            for value in (value for group in optimiser.param_groups for value in group["params"]):
                if f"step.{names[value]}" in tensors:
                    moments = {key: tensors[f"{key}.{names[value]}"] for key in _MOMENTS}
                    optimiser.state[value] = {key: x.to(value.device, copy=True) for key, x in moments.items()}
        for scaler, stored in zip(self.scalers, scalers, strict=True):
            if stored:
                scaler.load_state_dict(stored)

    def _swap(self, training: bool) -> None:
        for name, value in self.weights.items():
            held = value.detach().clone()
            value.detach().copy_(self.average[name])
            self.average[name].copy_(held)
        for phase in self.phases:
            phase.objective.train(training)

    def _seed(self, *place: int) -> None:
        """The random state is a function of the seed and the step, so those two are all that a checkpoint needs."""
        torch.manual_seed(int(np.random.SeedSequence([self.seed, *place]).generate_state(1)[0]))

    def _autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "fp32":
            return nullcontext()
        return torch.autocast(self.ranks.device.type, DTYPES[self.precision])

    def _over_ranks(self, parts: Iterable[dict[str, float]]) -> dict[str, float]:
        totals = _added(parts)
        return dict(zip(totals, self.ranks.sum(list(totals.values())), strict=True))


def _added(parts: Iterable[dict[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for part in parts:
        totals |= {name: value + totals.get(name, 0.0) for name, value in part.items()}
    return totals
