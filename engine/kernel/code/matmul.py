"""Matrix products with frozen weights (GEMM), and the packing of those weights.

A signal's factors are [groups, rows, words + 1]: a row's words in that group, and then their scale. Packed weights are
[panels, groups, HEADER_ROWS + words, panel width], so that a product reads them in order.
"""

from collections.abc import Iterator
from typing import NamedTuple

from engine.kernel.code.quantising import Factors, Side
from engine.kernel.code.tracing import (
    FLOAT,
    WORD,
    Pointer,
    Value,
    Variable,
    constant,
    loop,
    minimum,
    subroutine,
    when,
    where,
)
from engine.kernel.instructions import HEADER_ROWS, LINE, ROWS

_UNROLLED = 4


@subroutine
def multiply_panels(
    factors: Factors,
    left: Pointer,
    panels: Pointer,
    start: Pointer,
    start_stride: Value,
    out: Pointer,
    stride: Value,
    rows: Value,
    columns: Value,
    groups: Value,
    words: Value,
) -> None:
    """out = start + left @ weights, in whole blocks of rows and panels. With a stride of zero, `start` is a bias."""
    width, num_words = factors.instructions.panel_width, factors.words_in_group(words)
    group_size = (HEADER_ROWS + num_words) * width
    for column in loop(0, columns, width):
        for group in loop(0, groups):
            header = panels + (column // width * groups + group) * group_size
            before, before_stride = where(group > 0, out, start) + column, where(group > 0, stride, start_stride)
            for block in loop(0, rows // ROWS):
                signals = left.view(WORD) + (group * rows + block * ROWS) * (num_words + 1)
                ahead = header + group_size + block * num_words * (width // _UNROLLED)  # Weights come from afar.
                source, target = before + block * ROWS * before_stride, out + column + block * ROWS * stride
                for row in block_product(factors, signals, header, num_words, ROWS, ahead):
                    for at, product in row.items():
                        target[at] = source[at] + product
                    source, target = source + before_stride, target + stride


def block_product(
    factors: Factors,
    signals: Pointer,
    header: Pointer,
    num_words: Value | int,
    num_rows: int,
    ahead: Pointer | None = None,
) -> Iterator[dict[int, Value]]:
    """Multiply some rows by one group of a panel, prefetching from `ahead`. Yield each row's vectors, by column."""
    lanes, width = factors.instructions.lanes, factors.instructions.panel_width
    columns = range(0, width, lanes)
    rows = [signals + row * (num_words + 1) for row in range(num_rows)]
    weights = header.view(factors.words) + HEADER_ROWS * width
    sums = [{column: Variable(header.view(factors.words)[width + column]) for column in columns} for _ in rows]
    for first in loop(0, num_words, _UNROLLED):
        if ahead:
            for line in range(0, width, LINE):
                ahead.prefetch(first * (width // _UNROLLED) + line)
        for word in (first + step for step in range(_UNROLLED)):
            right = {column: weights[word * width + column] for column in columns}
            for row, own_sums in zip(rows, sums, strict=True):
                spread = row[word].broadcast(lanes)
                for column, total in own_sums.items():
                    total.value = factors.add_products(total.value, spread, right[column])
    for row, own_sums in zip(rows, sums, strict=True):
        scale = row.view(FLOAT)[num_words]
        yield {at: factors.to_floats(total.value) * (header[at] * scale) for at, total in own_sums.items()}


class Product(NamedTuple):
    """The arguments of `pack` and `multiply`."""

    x: Pointer  # Rows of `width` floats, `stride` apart, which may overlap. To `pack`, they are the weights.
    panels: Pointer
    bias: Pointer
    out: Pointer  # [rows, rounded up to ROWS, columns]
    scratch: Pointer  # [threads, scratch_size]: a padded row of floats, and then a tile's factors.
    scratch_size: Value
    rows: Value
    width: Value
    stride: Value
    columns: Value
    groups: Value
    words: Value
    tile_rows: Value
    tile_columns: Value


def _quantise_rows(factors: Factors, job: Product, first: Value, count: Value, thread: Value, side: Side) -> Pointer:
    """Quantise some rows of `x`, and return where they are. A row is padded with zeros, and so is the last block."""
    lanes = factors.instructions.lanes
    group_floats = job.words * (32 // factors.bits)
    padded = job.scratch + thread * job.scratch_size
    quantised = padded + job.groups * group_floats
    for row in loop(0, count):
        source = job.x + (first + row) * job.stride
        width = where(first + row < job.rows, job.width, 0)
        for group in loop(0, job.groups):
            own, num_own = source + group * group_floats, minimum(width - group * group_floats, group_floats)
            with when(num_own < group_floats):
                for at in loop(0, group_floats, lanes):
                    padded[at] = 0.0
                for at in loop(0, num_own):
                    padded.view(FLOAT)[at] = own.view(FLOAT)[at]
            whole = where(num_own < group_floats, padded, own)
            to = quantised + (group * count + row) * (job.words + 1)
            factors.store_scale(whole.__getitem__, job.words, to, side)
            factors.store_words(whole.__getitem__, job.words, to, side)
    return quantised


def pack(factors: Factors, job: Product, panel: Value, thread: Value) -> None:
    """Pack one panel of weights."""
    width = factors.instructions.panel_width
    quantised = _quantise_rows(factors, job, panel * width, job.tile_rows, thread, "weights").view(WORD)
    zeros = constant(factors.zero_word, factors.words)
    for group in loop(0, job.groups):
        header = job.panels.view(WORD) + (panel * job.groups + group) * (HEADER_ROWS + job.words) * width
        weights = header + HEADER_ROWS * width
        for column in loop(0, width):
            source = quantised + (group * width + column) * (job.words + 1)
            header[column] = source[job.words]
            for word in loop(0, job.words):
                weights[word * width + column] = source[word]
        for column in loop(0, width, factors.instructions.lanes):  # Sums start by taking off what zeros would give.
            of_zeros = Variable(constant(0, factors.words))
            for word in loop(0, job.words if factors.zero_word else 0):
                weight = weights.view(factors.words)[word * width + column]
                of_zeros.value = factors.add_products(of_zeros.value, zeros, weight)
            header.view(factors.words)[width + column] = factors.negated(of_zeros.value)


def multiply(factors: Factors, job: Product, tile: Value, thread: Value) -> None:
    """Compute one tile of a product."""
    across = (job.columns + job.tile_columns - 1) // job.tile_columns
    first, column = tile // across * job.tile_rows, tile % across * job.tile_columns
    rows = minimum(job.tile_rows, (job.rows - first + ROWS - 1) // ROWS * ROWS)
    columns = minimum(job.tile_columns, job.columns - column)
    left = _quantise_rows(factors, job, first, rows, thread, "signal")
    panels = job.panels + column * job.groups * (HEADER_ROWS + job.words)
    out = job.out + first * job.columns + column
    multiply_panels(factors, left, panels, job.bias + column, 0, out, job.columns, rows, columns, job.groups, job.words)
