"""The GPU's fast path, flash attention and `torch.compile`, and the check that it computes what the plain path does.

A module takes part by having a `flash_attention` switch, or by naming its `compiled_methods`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from engine.runtime.device import is_out_of_memory
from engine.training.hardware import Hardware
from engine.training.learner import Learner

_MAX_DIFFERENCE = 0.2  # Of the norm of a loss, or of one weight's gradient. Rounding to bf16 makes about a tenth of it.
_MAX_VERSIONS = 24
_NEGLIGIBLE = 1e-3  # Of the largest such norm. A smaller gradient is mostly rounding.


class FastPath(NamedTuple):
    """Which of the speed-ups are on. With neither, it is the plain path."""

    flash_attention: bool = False
    compiled: bool = False

    def __str__(self) -> str:
        names = {"flash attention": self.flash_attention, "torch.compile": self.compiled}
        return " and ".join(name for name, is_on in names.items() if is_on)

    def apply(self, learner: Learner) -> None:
        """Switch the learner's modules to this path."""
        if self.compiled:  # A ConvNeXt block is compiled for each of its shapes and dtypes, of which there are many.
            torch._dynamo.config.recompile_limit = _MAX_VERSIONS
        for module in _modules(learner):
            if hasattr(module, "flash_attention"):
                module.flash_attention = self.flash_attention  # type: ignore[assignment]
            for name in getattr(module, "compiled_methods", ()):
                vars(module).pop(name, None)
                if self.compiled:
                    setattr(module, name, torch.compile(getattr(module, name), dynamic=True, fullgraph=True))

    def without_recompiling(self) -> Any:
        """Return a context in which an input that nothing was compiled for, as in validation, runs uncompiled."""
        return torch.compiler.set_stance("eager_on_recompile") if self.compiled else nullcontext()


def candidate_paths(learner: Learner, hardware: Hardware, may_compile: bool) -> list[FastPath]:
    """Return the fast paths that these modules and this device might run, fastest first."""
    modules = _modules(learner)
    has_flash = hardware.capability >= (8, 0) and learner.precision != "fp32"
    flash = has_flash and any(hasattr(module, "flash_attention") for module in modules)
    has_triton = hardware.capability >= (7, 0)
    compiled = may_compile and has_triton and any(hasattr(module, "compiled_methods") for module in modules)
    paths = [FastPath(flash, compiled), FastPath(flash_attention=flash), FastPath(compiled=compiled)]
    return [path for path in dict.fromkeys(paths) if any(path)]


def choose_path(
    learner: Learner, paths: list[FastPath], largest: Any, first: Any, say: Callable[[str], None]
) -> FastPath:
    """Switch to the first of the paths that gives the plain path's loss and gradient on every rank, and return it.

    The `largest` batch is what the compiler tunes for, and the `first` is the one that is compared.
    """
    with _without_zeros(learner):
        plain = learner.try_batch(first)
        for path in paths:
            problem = _find_problem(learner, path, largest, first, plain)
            if not learner.ranks.anyone(problem is not None):
                return path
            say(f"The path with {path} is not used, because {problem or 'it does not work on another rank'}.")
    FastPath().apply(learner)
    return FastPath()


def _find_problem(learner: Learner, path: FastPath, largest: Any, first: Any, plain: dict[str, Tensor]) -> str | None:
    try:
        path.apply(learner)
        try:
            learner.try_memory(largest)
        except RuntimeError as error:
            if not is_out_of_memory(error):  # The batch is made to fit afterwards.
                raise
        name, difference = largest_difference(learner.try_batch(first), plain)
    except Exception as error:  # A missing compiler or kernel raises errors of many kinds.
        return "it failed ({}: {})".format(type(error).__name__, str(error).strip().partition("\n")[0])
    if not difference < _MAX_DIFFERENCE:
        return f"{name} differs from the plain path's by {difference:.0%}"
    return None


def largest_difference(found: dict[str, Tensor], plain: dict[str, Tensor]) -> tuple[str, float]:
    """Return the tensor that differs most as a share of its norm, with that share. One that is NaN differs most."""
    norms = torch.stack([value.norm() for value in plain.values()])
    floors = torch.stack([_NEGLIGIBLE * norms.max() * bool(value.ndim) for value in plain.values()])
    differences = torch.stack([(found[name] - value).norm() for name, value in plain.items()]) / norms.maximum(floors)
    index = int(differences.argmax())
    return list(plain)[index], float(differences[index])


@contextmanager
def _without_zeros(learner: Learner) -> Iterator[None]:
    """Fill the zero-initialised weights with noise for a while, since they would hide a fault in what they multiply."""
    zeros = [value.detach() for value in learner.weights.values() if not value.any()]
    for value in zeros:
        value.normal_(std=value.shape[-1] ** -0.5)
    try:
        yield
    finally:
        for value in zeros:
            value.zero_()


def _modules(learner: Learner) -> list[nn.Module]:
    return [module for phase in learner.phases for module in phase.objective.modules()]
