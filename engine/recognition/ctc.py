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

KIND = "ctc"


class CtcNetwork(nn.Module):
    """Output 0 is the blank, and the symbols follow it."""

    def __init__(self, num_symbols: int, input_width: int, width: int, depth: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.inlet = nn.Sequential(nn.Dropout(dropout), nn.Linear(input_width, width))
        self.stack = ConvStack(width, depth, kernel_size=7, dropout=dropout)
        self.outlet = nn.Linear(width, 1 + num_symbols)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """[batch, frames, width] -> log probabilities [batch, frames, 1 + symbols]"""
        return self.outlet(self.stack(self.inlet(features), mask)).float().log_softmax(dim=-1)


def frames_needed(letters: str) -> int:
    """A letter that repeats the one before it needs a blank between them."""
    return len(letters) + sum(one == other for one, other in itertools.pairwise(letters))


def decode_greedily(scores: Tensor, symbols: Sequence[str]) -> str:
    """[frames, 1 + symbols] -> letters"""
    numbers = scores.argmax(dim=1).unique_consecutive().tolist()
    return " ".join("".join(symbols[number - 1] for number in numbers if number).split())


class Recogniser:
    def __init__(self, checkpoint: Checkpoint) -> None:
        if checkpoint.manifest.task != KIND:
            raise SwaraError(f"{checkpoint.label} is no recogniser. Give a checkpoint of the ctc preset.")
        about = checkpoint.manifest.model
        self.encoder, self.symbols, self.languages = about["encoder"], about["symbols"], tuple(about["languages"])
        self.network = CtcNetwork(len(self.symbols), **about["sizes"]).eval()
        self.network.load_state_dict(checkpoint.tensors(MODEL))

    @torch.no_grad()
    def hear(self, samples: Samples) -> str:
        features = torch.from_numpy(encode(self.encoder, samples))[None]
        if not features.shape[1]:
            return ""
        return decode_greedily(
            self.network(features, torch.ones(features.shape[:2], dtype=torch.bool))[0], self.symbols
        )
