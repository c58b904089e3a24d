"""AdaIN, Snake and convolution in one pass over a signal of [frames, channels] floats.

The convolution is overlap-save. Blocks of frames go through a real FFT, each frequency mixes the channels in a matrix
product, and the inverse FFT gives the outputs that did not wrap round. Every vector runs across channels, so the FFT is
scalar code, and a tile of blocks stays in the cache from its first read to its last write.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from engine.kernel.code.fft import irfft, rfft
from engine.kernel.code.matmul import multiply_panels
from engine.kernel.code.quantising import ROUNDING, Factors
from engine.kernel.code.tracing import Pointer, Value, Variable, constant, loop, minimum, when, where
from engine.kernel.instructions import HEADER_ROWS, LINE

_FRAMES_AT_ONCE = 8


def sine(half_turns: Value) -> Value:
    """Return sin(π half_turns), give or take its sign, to 2e-7."""
    r = half_turns - ((half_turns + ROUNDING) - ROUNDING)
    s = r * r
    return r * (3.14159264 + s * (-5.16771008 + s * (2.55007739 + s * (-0.59829041 + s * 0.07765591))))


class Snake(NamedTuple):
    """The activation z + sin²(αz) / α, of z = scale x + shift."""

    scale: Value
    shift: Value
    alpha_over_pi: Value
    inverse_alpha: Value

    @classmethod
    def at(cls, activation: Pointer, channels: Value) -> "Snake":
        alpha = activation[2 * channels]
        return cls(activation[0], activation[channels], alpha * (1 / math.pi), 1.0 / alpha)

    def of(self, x: Value) -> Value:
        z = x * self.scale + self.shift
        wave = sine(z * self.alpha_over_pi)
        return z + wave * wave * self.inverse_alpha

    def slope(self, x: Value) -> Value:
        """Return the derivative by z: 1 + sin(2αz) = 2 sin²(αz + π / 4)."""
        wave = sine((x * self.scale + self.shift) * self.alpha_over_pi + 0.25)
        return 2.0 * wave * wave


class Pass(NamedTuple):
    """The arguments of a pass with no convolution."""

    x: Pointer
    activation: Pointer  # [3, channels]: scale, shift and alpha
    other: Pointer  # The gradient that a slope scales.
    out: Pointer
    sums: Pointer  # [tiles, 2, channels], zeroed. Each tile has its own, so that their order is of no account.
    frames: Value
    channels: Value
    tile_frames: Value


def pass_over(
    kind: Literal["measure", "activate", "slope"], factors: Factors, job: Pass, tile: Value, _: Value
) -> None:
    """Sum a tile of `x`, of its activation, or of a gradient taken back through that, and the products with `x`."""
    channels, stop = job.channels, minimum((tile + 1) * job.tile_frames, job.frames)
    sums = job.sums + tile * 2 * channels
    for first in loop(tile * job.tile_frames, stop, _FRAMES_AT_ONCE):
        for channel in loop(0, channels, factors.instructions.lanes):
            snake = None if kind == "measure" else Snake.at(job.activation + channel, channels)
            total, products = (Variable(constant(0.0, factors.floats)) for _ in range(2))
            for frame in loop(first, minimum(first + _FRAMES_AT_ONCE, stop)):
                at = frame * channels + channel
                job.x.prefetch(at + _FRAMES_AT_ONCE * channels)
                value = x = job.x[at]
                if snake:
                    job.out[at] = value = snake.of(x) if kind == "activate" else job.other[at] * snake.slope(x)
                total.value += value
                products.value += value * x
            sums[channel] += total.value
            sums[channels + channel] += products.value


class Convolution(NamedTuple):
    """The arguments of `convolve`. A tile has `tile_blocks` blocks, and a block is one row of each product."""

    x: Pointer
    activation: Pointer  # With none, x is convolved as it is.
    other: Pointer  # Like x, and added to the output. It may be missing.
    out: Pointer  # It may be `other`, and never x.
    sums: Pointer
    panels: Pointer  # A packed matrix of [channels, channels] for each product.
    bias: Pointer  # [2, channels]: the bias, and zeros.
    snakes: Pointer  # This and the next three are scratch, with a part for each thread: [4, channels]
    blocks: Pointer  # [block, channels + LINE]
    left: Pointer  # [products, groups, tile_blocks, words + 1]
    mixed: Pointer  # [block, tile_blocks * channels + LINE]. A line more spreads rows over the cache's sets.
    frames: Value
    channels: Value
    taps: Value
    dilation: Value
    tile_blocks: Value
    groups: Value
    words: Value


def convolve(length: int, factors: Factors, job: Convolution, tile: Value, thread: Value) -> None:
    """Convolve one tile, in blocks of `length` frames."""
    channels, lanes = job.channels, factors.instructions.lanes
    row_size, slot = job.groups * (job.words + 1), job.tile_blocks * channels + LINE
    job = job._replace(
        snakes=job.snakes + thread * 4 * channels,
        blocks=job.blocks + thread * length * (channels + LINE),
        left=job.left + thread * (3 * length // 2 - 1) * job.tile_blocks * row_size,
        mixed=job.mixed + thread * length * slot,
        sums=job.sums + tile * 2 * channels,
    )
    with when(job.activation.is_given):
        for channel in loop(0, channels, lanes):
            for number, value in enumerate(Snake.at(job.activation + channel, channels)):
                job.snakes[4 * channel + number * lanes] = value
    for row in loop(0, job.tile_blocks):
        _read_block(length, factors, job, tile * job.tile_blocks + row)
        _transform(rfft, length, job.blocks, channels + LINE, job.blocks, channels)
        _quantise_spectrum(length, factors, job, job.left + row * (job.words + 1), job.tile_blocks * row_size)
    _mix_channels(length, factors, job, job.tile_blocks * row_size, slot)
    for row in loop(0, job.tile_blocks):
        _transform(irfft, length, job.mixed + row * channels, slot, job.blocks, channels)
        _write_block(length, factors, job, tile * job.tile_blocks + row)


def _first_output(length: int, job: Convolution, block: Value) -> Value:
    """Return a block's first frame. A dilated convolution is a plain one on interleaved sub-sequences."""
    return block // job.dilation * job.dilation * (length - job.taps + 1) + block % job.dilation


def _read_block(length: int, factors: Factors, job: Convolution, block: Value) -> None:
    """Activate a block's frames. Those outside the signal are zeros."""
    channels, lanes = job.channels, factors.instructions.lanes
    first = _first_output(length, job, block)
    to_next = (_first_output(length, job, block + 1) - first) * channels
    for n in loop(0, length):
        frame = first + (n - job.taps // 2) * job.dilation
        source, row = job.x + frame * channels, job.blocks + n * (channels + LINE)
        is_inside = (frame >= 0) & (frame < job.frames)
        for channel in loop(0, where(is_inside, 0, channels), lanes):
            row[channel] = 0.0
        num_read = where(is_inside, channels, 0)
        for channel in loop(0, where(job.activation.is_given, num_read, 0), lanes):
            source.prefetch(to_next + channel)
            row[channel] = Snake(*(job.snakes[4 * channel + number * lanes] for number in range(4))).of(source[channel])
        for channel in loop(0, where(job.activation.is_given, 0, num_read), lanes):
            source.prefetch(to_next + channel)
            row[channel] = source[channel]


def _transform(
    fft: Callable[[list[Value]], list[Value]], length: int, source: Pointer, stride: Value, to: Pointer, channels: Value
) -> None:
    """Take a block's rows through an FFT, into the rows of `to`, which may be the same."""
    for channel in loop(0, channels, source.kind.count):
        for n, value in enumerate(fft([source[n * stride + channel] for n in range(length)])):
            to[n * (channels + LINE) + channel] = value


def _quantise_spectrum(length: int, factors: Factors, job: Convolution, left: Pointer, left_stride: Value) -> None:
    """Write the two real frequencies, and for each other one the sum of its parts and then each of them."""
    stride = job.channels + LINE
    for group in loop(0, job.groups):
        spectrum = job.blocks + group * job.words * (32 // factors.bits)
        to = left + group * job.tile_blocks * (job.words + 1)
        for store in (factors.store_scale, factors.store_words):
            for n in loop(0, length):
                product = where(n < 2, n, n + n // 2)
                store((spectrum + n * stride).__getitem__, job.words, to + product * left_stride, "signal")
            for n in loop(2, length, 2):
                both = partial(_sum_of_parts, spectrum + n * stride, stride)
                store(both, job.words, to + (n + n // 2 - 1) * left_stride, "signal")


def _sum_of_parts(real: Pointer, stride: Value, at: Value) -> Value:
    return real[at] + real[stride + at]


def _mix_channels(length: int, factors: Factors, job: Convolution, left_stride: Value, slot: Value) -> None:
    """Multiply each frequency by its own weights. A complex product takes three real ones (Gauss)."""
    channels = job.channels
    zeros = job.bias + channels

    def mix(product: Value | int, start: Pointer, start_stride: Value | int, out: Pointer) -> None:
        left = job.left + product * left_stride
        panels = job.panels + product * channels * job.groups * (HEADER_ROWS + job.words)
        sizes = job.tile_blocks, channels, job.groups, job.words
        multiply_panels(factors, left, panels, start, start_stride, out, channels, *sizes)

    mix(0, job.bias, 0, job.mixed)  # What is added to the first frequency is added to every frame.
    mix(1, zeros, 0, job.mixed + slot)
    for n in loop(2, length, 2):
        real, imaginary, product = job.mixed + n * slot, job.mixed + (n + 1) * slot, n + n // 2 - 1
        mix(product, zeros, 0, real)
        mix(product + 1, real, channels, imaginary)
        mix(product + 2, real, channels, real)


def _write_block(length: int, factors: Factors, job: Convolution, block: Value) -> None:
    """Write the outputs that did not wrap round, and add them and their squares to the tile's sums."""
    channels = job.channels
    first = _first_output(length, job, block)
    to_next = (_first_output(length, job, block + 1) - first) * channels
    num_outputs = minimum(length - job.taps + 1, (job.frames - first + job.dilation - 1) // job.dilation)
    for n in loop(0, num_outputs):
        at = (first + n * job.dilation) * channels
        row, out = job.blocks + n * (channels + LINE), job.out + at
        added = where(job.other.is_given, job.other + at, job.bias + channels)
        for channel in loop(0, channels, factors.instructions.lanes):
            out.prefetch(to_next + channel)
            added.prefetch(to_next + channel)
            out[channel] = value = row[channel] + added[channel]
            job.sums[channel] += value
            job.sums[channels + channel] += value * value
