"""The Euler sampler of the flow-matching models. Time runs from noise at 0 to data at 1."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor


def solve_ode(velocity: Callable[[Tensor, Tensor], Tensor], x: Tensor, num_steps: int, sway: float = 0.0) -> Tensor:
    """Follow `velocity(x, time)` from noise. A negative `sway` takes shorter steps early on (sway sampling)."""
    times = torch.linspace(0, 1, num_steps + 1, device=x.device)
    times = times + sway * (torch.cos(torch.pi / 2 * times) - 1 + times)
    for now, later in itertools.pairwise(times):
        x = x + (later - now) * velocity(x, now)
    return x
