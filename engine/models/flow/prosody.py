"""Each token's duration, pitch and energy."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.layers.convolution import ConvStack, zeroed

_MIDDLE_HZ = 160.0
_PITCH_UNIT = 0.3  # A unit of pitch is this many nats.
SEMITONE = math.log(2) / 12 / _PITCH_UNIT
DECIBEL = math.log(10) / 20  # A unit of energy is one nat of magnitude.
_USUAL_PATCHES = 2.5


@dataclass(frozen=True, eq=False)
class Prosody:
    """Each is [batch, tokens]."""

    durations: Tensor  # In patches.
    pitch: Tensor
    energy: Tensor


def pitch_of(hz: Tensor) -> Tensor:
    return (torch.where(hz > 0, hz, _MIDDLE_HZ) / _MIDDLE_HZ).log() / _PITCH_UNIT


def hz_of(pitch: Tensor) -> Tensor:
    return _MIDDLE_HZ * (pitch * _PITCH_UNIT).exp()


class ProsodyPredictor(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.speaker = nn.Linear(width, width)
        self.body = ConvStack(width, depth=2, kernel_size=9, dropout=dropout)
        self.output = zeroed(nn.Linear(width, 3))
        self.offset = zeroed(nn.Linear(width, 3))

    def forward(self, text: Tensor, mask: Tensor, speaker: Tensor) -> Prosody:
        x = self.output(self.body(text + self.speaker(speaker)[:, None], mask)) + self.offset(speaker)[:, None]
        log_durations, pitch, energy = x.float().unbind(dim=2)
        return Prosody(_USUAL_PATCHES * log_durations.clamp(-4, 4).exp(), pitch, energy)
