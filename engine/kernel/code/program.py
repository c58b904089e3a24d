"""The kernel's entry points, as one module of LLVM IR.

Each takes an array of 64-bit integers: the next tile, the next thread's number, the count of tiles, and then its job's
fields. Any number of threads may call it with the same array, and each takes tiles until none is left.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from engine.kernel.code import convolution, lstm, matmul
from engine.kernel.code.quantising import Factors
from engine.kernel.code.tracing import INDEX, Pointer, Variable, function, while_true
from engine.kernel.instructions import Instructions

BLOCK_LENGTHS = (16, 32, 64)


def entry_points(instructions: Instructions) -> dict[str, tuple[Callable[..., None], Any, Factors]]:
    """Return what each entry point does with a tile, the class of its job, and its factors."""
    floats = Factors(instructions, 32)
    entries: dict[str, tuple[Callable[..., None], Any, Factors]] = {
        kind: (partial(convolution.pass_over, kind), convolution.Pass, floats)
        for kind in ("measure", "activate", "slope")
    }
    for bits in sorted({instructions.bits_for(8), instructions.bits_for(16)}):
        factors = Factors(instructions, bits)
        entries[f"pack_{bits}"] = matmul.pack, matmul.Product, factors
        entries[f"multiply_{bits}"] = matmul.multiply, matmul.Product, factors
        for length in BLOCK_LENGTHS:
            entries[f"convolve_{length}_{bits}"] = (
                partial(convolution.convolve, length),
                convolution.Convolution,
                factors,
            )
    precise = Factors(instructions, instructions.bits_for(16))
    entries[f"recur_{precise.bits}"] = lstm.recur, lstm.Recurrence, precise
    return entries


def trace(instructions: Instructions) -> str:
    """Return the kernel's IR."""
    module = ir.Module("kernel")
    for name, (step, job_class, factors) in entry_points(instructions).items():
        with function(module, name, [ir.PointerType()]) as made:
            _take_tiles(Pointer(made.args[0], INDEX), partial(step, factors), job_class, factors)
    return str(module)


def _take_tiles(array: Pointer, step: Callable[..., None], job_class: Any, factors: Factors) -> None:
    fields = [(array[2 * place], kind) for place, kind in enumerate(job_class.__annotations__.values(), start=3)]
    job = job_class(*(Pointer.at(value, factors.floats) if kind is Pointer else value for value, kind in fields))
    thread, tile = array.take_next(2), Variable(array.take_next(0))
    for _ in while_true(lambda: tile.value < array[4]):
        step(job, tile.value, thread)
        tile.value = array.take_next(0)
