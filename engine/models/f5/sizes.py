"""The shape of an F5-TTS network, which is read from its weights, and its layout, which cannot be."""

from dataclasses import dataclass

NUM_MELS = 100
HEAD_SIZE = 64
LAYOUTS = ("v0", "v1")  # v0 has rotary positions on its first head alone, and does not mask the text's filler.


@dataclass(frozen=True)
class F5Sizes:
    width: int
    depth: int
    num_heads: int
    expansion: int  # The feed-forward width, in widths.
    text_width: int
    text_depth: int
    layout: str

    @property
    def num_parameters(self) -> int:
        """Return about how many weights it has."""
        attention = 4 * self.width * self.num_heads * HEAD_SIZE
        block = attention + self.width**2 * (2 * self.expansion + 6)
        return self.depth * block + 8 * self.width**2 + self.num_text_parameters

    @property
    def num_text_parameters(self) -> int:
        """Return about how many weights its text encoder has, with a vocabulary of the usual size."""
        return self.text_width * (4 * self.text_width * self.text_depth + 2_600)

    def num_lora_parameters(self, rank: int) -> int:
        """Return how many weights LoRA adds to its blocks."""
        return rank * self.depth * (self.width * (4 + 2 * self.expansion) + 4 * self.num_heads * HEAD_SIZE)
