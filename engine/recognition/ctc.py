"""A small recogniser on top of a frozen encoder."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from engine.audio.spec import Samples
from engine.checkpoints.checkpoint import MODEL, Checkpoint
from engine.errors import SwaraError
from engine.layers.convolution import ConvStack
from engine.recognition.encoders import encode

_CONFIG_KEYS = {"encoder", "symbols", "languages", "sizes"}  # No other checkpoint holds all of these.


class CtcNetwork(nn.Module):
    """Convolutions from an encoder's features to letters. Output 0 is the blank, and the symbols follow it."""

    def __init__(self, num_symbols: int, input_width: int, width: int, depth: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.inlet = nn.Sequential(nn.Dropout(dropout), nn.Linear(input_width, width))
        self.stack = ConvStack(width, depth, kernel_size=7, dropout=dropout)
        self.outlet = nn.Linear(width, 1 + num_symbols)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """Return log probabilities: [batch, frames, width] -> [batch, frames, 1 + symbols]."""
        hidden = self.stack(self.inlet(features), mask)
        return self.outlet(hidden).float().log_softmax(dim=-1)


def frames_needed(letters: str) -> int:
    """Return the fewest frames that can spell the letters. A repeated letter needs a blank before it."""
    return len(letters) + sum(one == other for one, other in itertools.pairwise(letters))


def decode_greedily(scores: Tensor, symbols: Sequence[str]) -> str:
    """Spell the likeliest output of each frame of [frames, 1 + symbols], without repeats and blanks."""
    outputs = scores.argmax(dim=1).unique_consecutive().tolist()
    letters = "".join(symbols[output - 1] for output in outputs if output)
    return " ".join(letters.split())


class Recogniser:
    """A trained CTC recogniser, from its checkpoint."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        config = checkpoint.manifest.model
        if not _CONFIG_KEYS.issubset(config):
            raise SwaraError(f"{checkpoint.label} is no recogniser. Give a checkpoint of the ctc preset.")
        self.encoder = config["encoder"]
        self.symbols = config["symbols"]
        self.languages = tuple(config["languages"])
        self.network = CtcNetwork(len(self.symbols), **config["sizes"]).eval()
        self.network.load_state_dict(checkpoint.tensors(MODEL))

    @torch.no_grad()
    def transcribe(self, samples: Samples) -> str:
        features = torch.from_numpy(encode(self.encoder, samples))[None]
        if not features.shape[1]:
            return ""
        mask = torch.ones(features.shape[:2], dtype=torch.bool)
        return decode_greedily(self.network(features, mask)[0], self.symbols)
