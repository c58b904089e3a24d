"""The shape of a flow model. The defaults are the full size."""

from dataclasses import dataclass

from engine.errors import SwaraError
from engine.runtime.settings import setting

RECIPE = 2  # What a new run trains. A checkpoint's `model` names its own, and one that names none is of the first.
REFERENCE_S = {1: 3.5, 2: 15.0}  # The most of a reference that each recipe attends to.


@dataclass(frozen=True)
class FlowSizes:
    spelling: str = setting("characters", "what the model reads", choices=("characters", "phonemes", "morphemes"))
    text_width: int = setting(
        512, "of the text encoder, the prosody predictor and the coarse decoder", low=8, high=4096
    )
    text_depth: int = setting(6, "blocks in the text encoder", low=1, high=64)
    sketch_depth: int = setting(4, "blocks in the coarse mel decoder", low=1, high=64)
    width: int = setting(1024, "of the transformer", low=8, high=8192)
    depth: int = setting(14, "blocks in the transformer", low=1, high=128)
    num_heads: int = setting(16, "attention heads", low=1, high=128)
    expansion: int = setting(4, "the transformer's feed-forward width, in widths", low=1, high=8)
    reference_frames: int = setting(8, "mel frames of the reference in each of its tokens", low=1, high=16)
    dropout: float = setting(0.1, "in the text encoder and the prosody predictor", high=0.9)

    def __post_init__(self) -> None:
        if self.width % (4 * self.num_heads):
            raise SwaraError(f"width is {self.width}. It must be a multiple of 4 times num_heads ({self.num_heads}).")
