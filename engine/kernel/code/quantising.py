"""Quantises rows of floats into the factors of a product, and multiplies those, for each instruction set.

Factors come in 32-bit words: one float, two 16-bit integers or four 8-bit ones. A word's factors come from the same
lane of neighbouring vectors, so that nothing is shuffled. Both sides of a product have that order.

Each group of factors is scaled to a bounded length, so that by Cauchy-Schwarz no sum can overflow. Without VNNI, 8-bit
products are summed in the two 16-bit halves of a word, which doubles the speed. Those sums may wrap round on the way,
and are right at the end. All instruction sets keep to that bound, and so give the same products.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from llvmlite import ir

from engine.kernel.code.tracing import (
    FLOAT,
    WORD,
    Pointer,
    Value,
    Variable,
    assembly,
    constant,
    intrinsic,
    loop,
    maximum,
    vector,
)
from engine.kernel.instructions import GROUP, Bits, Instructions

Read = Callable[[Any], Value]
"""Gives the vector of floats at an offset in a group."""
Side = Literal["signal", "weights"]

ROUNDING = 1.5 * 2**23  # Added to a float, it leaves the nearest whole number in the low bits.
_ROUNDING_BITS = 0x4B400000
_TINY = 1e-36
_LENGTH_16 = 32_700.0
# The longest half of a group of 8-bit factors. Rounding adds up to 4 to each, and 194 * 168 < 2 ** 15.
_LENGTH_8 = {"signal": 190.0, "weights": 164.0}
_PEAK_8 = 127.0  # Of a signal's factor, and of two neighbouring weights together, which AVX2 would else saturate.


@dataclass(frozen=True)
class Factors:
    """Factors of one size, on one instruction set."""

    instructions: Instructions
    bits: Bits

    def __str__(self) -> str:
        return str(self.bits)

    @property
    def floats(self) -> ir.VectorType:
        return vector(FLOAT, self.instructions.lanes)

    @property
    def words(self) -> ir.VectorType:
        return vector(WORD, self.instructions.lanes)

    @property
    def zero_word(self) -> int:
        """A signal's word of zeros. x86 multiplies unsigned bytes by signed ones, so there a signal's are offset."""
        return 0x80808080 if self.bits == 8 and self.instructions.architecture == "x86_64" else 0

    def words_in_group(self, given: Value) -> Value | int:
        """Return the words of a group: a constant where they are always the same, which makes for quicker code."""
        return GROUP // 4 if self.bits == 8 else given

    def store_scale(self, read: Read, num_words: Value, to: Pointer, side: Side) -> None:
        """Write a group's scale after the place for its `num_words` words."""
        to.view(FLOAT)[num_words] = self._scale(read, num_words, side)

    def store_words(self, read: Read, num_words: Value, to: Pointer, side: Side) -> None:
        """Write a group's words. Its scale is a long chain of steps, so it is best stored well before."""
        inverse = 1.0 / to.view(FLOAT)[num_words]
        for word, vectors in self._each_word(read, num_words):
            packed = self._pack([x * inverse for x in vectors])
            to.view(self.words)[word] = packed ^ self.zero_word if side == "signal" else packed

    def _each_word(self, read: Read, num_words: Value) -> Iterator[tuple[Any, list[Value]]]:
        """Yield the place of each vector of words, with the floats that go into it."""
        lanes, per_word = self.instructions.lanes, 32 // self.bits
        for word in range(0, GROUP // 4, lanes) if self.bits == 8 else loop(0, num_words, lanes):
            yield word, [read(word * per_word + part * lanes) for part in range(per_word)]

    def _scale(self, read: Read, num_words: Value, side: Side) -> Value:
        """Return what a unit of a group's factors stands for. It is never zero, and is NaN if any of them is."""
        if self.bits == 32:
            return constant(1.0, FLOAT)
        low, high, peak = (Variable(constant(0.0, self.floats)) for _ in range(3))
        for _, vectors in self._each_word(read, num_words):
            for squares, half in ((low, vectors[: len(vectors) // 2]), (high, vectors[len(vectors) // 2 :])):
                squares.value += sum((x * x for x in half[1:]), half[0] * half[0])
                if self.bits == 8:
                    together = operator.add if side == "weights" else maximum
                    peak.value = maximum(peak.value, together(abs(half[0]), abs(half[1])))
        if self.bits == 16:
            return intrinsic("llvm.sqrt", (low.value + high.value).reduce(operator.add) + _TINY) * (1 / _LENGTH_16)
        first, second = (squares.value.reduce(operator.add) for squares in (low, high))
        longest = intrinsic("llvm.sqrt", maximum(first, second) + 0.0 * first + _TINY)
        return maximum(peak.value.reduce(maximum) * (1 / _PEAK_8), longest * (1 / _LENGTH_8[side]))

    def _pack(self, vectors: list[Value]) -> Value:
        """Round vectors to signed integers, and return them as one vector of words."""
        if self.bits == 32:
            return vectors[0].view(self.words)
        shifts = range(0, 32, self.bits)
        offset = 2 ** (self.bits - 1)  # It keeps each positive, so that none borrows from its neighbour.
        packed = constant(-sum(_ROUNDING_BITS << shift for shift in shifts) % 2**32, self.words)
        for x, shift in zip(vectors, shifts, strict=True):
            packed += (x + (ROUNDING + offset)).view(self.words) << shift
        return packed ^ sum(offset << shift for shift in shifts)

    def add_products(self, sums: Value, signal: Value, weights: Value) -> Value:
        """Multiply two vectors of words, and add each word's products to its sum."""
        if self.bits == 32:
            return (sums.view(self.floats) + signal.view(self.floats) * weights.view(self.floats)).view(self.words)
        if self.instructions.architecture == "aarch64":
            as_bytes = vector(ir.IntType(8), 16)
            return intrinsic("llvm.aarch64.neon.sdot", sums, signal.view(as_bytes), weights.view(as_bytes))
        # Given intrinsics, LLVM reorders the sums, and runs out of registers.
        if self._has_vnni:
            name = "vpdpbusd" if self.bits == 8 else "vpdpwssd"
            prefix, register = ("", "v") if self.instructions.lanes == 16 else ("{vex} ", "x")
            registers = f"={register},{register},{register},0"
            return assembly(f"{prefix}{name} $2, $1, $0", registers, [self.words], signal, weights, sums)
        multiply, add = ("vpmaddubsw", "vpaddw") if self.bits == 8 else ("vpmaddwd", "vpaddd")
        text = f"{multiply} $3, $2, $1\n{add} $1, $0, $0"
        return assembly(text, "=v,=&v,v,v,0", [self.words] * 2, signal, weights, sums)

    def negated(self, sums: Value) -> Value:
        return (0 - sums.view(self._halves)).view(self.words) if self._sums_in_halves else 0 - sums

    def to_floats(self, sums: Value) -> Value:
        if self.bits == 32:
            return sums.view(self.floats)
        if self._sums_in_halves:
            sums = assembly("vpmaddwd $2, $1, $0", "=v,v,v", [self.words], sums, constant(0x10001, self.words))
        return sums.to_float()

    @property
    def _has_vnni(self) -> bool:
        return any(feature.endswith("vnni") for feature in self.instructions.features)

    @property
    def _sums_in_halves(self) -> bool:
        return self.bits == 8 and self.instructions.architecture == "x86_64" and not self._has_vnni

    @property
    def _halves(self) -> ir.VectorType:
        return vector(ir.IntType(16), 2 * self.instructions.lanes)
