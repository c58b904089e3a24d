"""The recurrence of a bidirectional LSTM. Each direction is a tile, so its weights stay in one core's cache."""

import math
from typing import NamedTuple

from engine.kernel.code.matmul import block_product
from engine.kernel.code.quantising import ROUNDING, Factors
from engine.kernel.code.tracing import WORD, Pointer, Value, constant, loop, maximum, minimum, where
from engine.kernel.instructions import HEADER_ROWS

_MAX_EXPONENT = 60.0
_POWER_OF_TWO = [math.log(2) ** n / math.factorial(n) for n in range(7)]  # Taylor's series, good to 2e-7 up to a half.


def sigmoid(factors: Factors, x: Value) -> Value:
    """Return 1 / (1 + exp(-x)). A NaN stays one."""
    limit = constant(_MAX_EXPONENT, factors.floats)
    exponent = maximum(-limit, minimum(limit, x * -math.log2(math.e)))
    rounded = exponent + ROUNDING
    fraction, power = exponent - (rounded - ROUNDING), constant(_POWER_OF_TWO[-1], factors.floats)
    for coefficient in reversed(_POWER_OF_TWO[:-1]):
        power = power * fraction + coefficient
    return 1.0 / (1.0 + power * ((rounded.view(factors.words) + 127) << 23).view(factors.floats))


def tanh(factors: Factors, x: Value) -> Value:
    return 2.0 * sigmoid(factors, 2.0 * x) - 1.0


class Recurrence(NamedTuple):
    """The arguments of `recur`."""

    forward_gates: Pointer  # [frames, 4 * size]: the input's part of the gates. It is overwritten.
    backward_gates: Pointer
    forward_panels: Pointer  # The packed recurrent weights [4 * size, size].
    backward_panels: Pointer
    out: Pointer  # [frames, 2, size]
    state: Pointer  # [2, 4, size], zeroed: a direction's cell state, its hidden state, and room for that as factors.
    frames: Value
    size: Value
    words: Value


def recur(factors: Factors, job: Recurrence, direction: Value, _: Value) -> None:
    """Run through the frames: forwards for the first tile, and backwards for the second."""
    size, width = job.size, factors.instructions.panel_width
    cell = job.state + direction * 4 * size
    hidden, quantised = cell + size, cell + 2 * size
    is_backward = direction > 0
    panels = where(is_backward, job.backward_panels, job.forward_panels)
    for step in loop(0, job.frames):
        frame = where(is_backward, job.frames - 1 - step, step)
        gates = where(is_backward, job.backward_gates, job.forward_gates) + frame * 4 * size
        factors.store_scale(hidden.__getitem__, job.words, quantised, "signal")
        factors.store_words(hidden.__getitem__, job.words, quantised, "signal")
        for column in loop(0, 4 * size, width):
            header = panels + column * (HEADER_ROWS + job.words)
            (products,) = block_product(factors, quantised.view(WORD), header, job.words, num_rows=1)
            for at, product in products.items():
                gates[column + at] += product
        for unit in loop(0, size, factors.instructions.lanes):
            i, f, g, o = (gates[gate * size + unit] for gate in range(4))  # Input, forget, cell and output.
            cell[unit] = c = sigmoid(factors, f) * cell[unit] + sigmoid(factors, i) * tanh(factors, g)
            job.out[(2 * frame + direction) * size + unit] = hidden[unit] = sigmoid(factors, o) * tanh(factors, c)
