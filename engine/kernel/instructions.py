"""The instruction sets that the kernel is compiled for, and the sizes that its code and its callers agree on."""

from dataclasses import dataclass
from typing import Literal

Bits = Literal[8, 16, 32]
"""The size of a product's factors. 32 means floats."""

ROWS = 6  # A product keeps ROWS x `columns` vectors of sums in registers.
LINE = 16  # Words in a cache line.
GROUP = 128  # How many 8-bit factors share a scale.
HEADER_ROWS = 2  # Before each group of a panel: its scales, and what its sums start from.


@dataclass(frozen=True)
class Instructions:
    """An instruction set, by LLVM's names."""

    name: str
    architecture: Literal["x86_64", "aarch64"]
    features: tuple[str, ...]
    lanes: int  # Floats in a vector.
    columns: int  # Vectors across a panel of weights.
    integers: tuple[Bits, ...] = ()  # The sizes that it multiplies faster than floats.

    @property
    def panel_width(self) -> int:
        return self.lanes * self.columns

    def bits_for(self, wanted: Bits) -> Bits:
        """Return the size of factor that it uses where `wanted` would be precise enough."""
        return wanted if wanted in self.integers else 32


_AVX2 = ("avx2", "fma")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512vl", "avx512dq")
INSTRUCTION_SETS = {  # The fastest first.
    known.name: known
    for known in (
        Instructions("avx512-vnni", "x86_64", (*_AVX512, "avx512vnni"), 16, 4, (8, 16)),
        Instructions("avx512", "x86_64", _AVX512, 16, 4, (8, 16)),
        Instructions("avx2-vnni", "x86_64", (*_AVX2, "avxvnni"), 8, 2, (8, 16)),
        Instructions("avx2", "x86_64", _AVX2, 8, 2, (8, 16)),
        Instructions("sse2", "x86_64", (), 4, 2),
        Instructions("neon-dotprod", "aarch64", ("dotprod",), 4, 4, (8,)),
        Instructions("neon", "aarch64", (), 4, 4),
    )
}


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def group_layout(width: int, bits: Bits) -> tuple[int, int]:
    """Return how many groups a row of `width` factors is cut into, and the words in each, with their padding."""
    if bits == 8:
        return round_up(width, GROUP) // GROUP, GROUP // 4
    return 1, round_up(width, 2 * LINE) * bits // 32
