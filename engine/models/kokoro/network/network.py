"""Kokoro's parts joined into one module."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.models.kokoro.network.decoder import Generator, Trunk
from engine.models.kokoro.network.encoders import Albert, PhonemeEncoder
from engine.models.kokoro.network.layers import STYLE_SIZE
from engine.models.kokoro.network.prosody import ProsodyPredictor

_ENCODERS = ("albert", "phoneme_encoder")


@dataclass(frozen=True)
class Prosody:
    durations: Tensor  # [tokens], whole frames at 40 a second
    pitch_hz: Tensor  # [2 * frames]
    energy: Tensor  # [2 * frames], the log of a power mel frame's L2 norm

    def to(self, device: torch.device) -> "Prosody":
        return Prosody(self.durations.to(device), self.pitch_hz.to(device), self.energy.to(device))


class _Remembering(nn.Module):
    """An encoder that reads each sequence of tokens once."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.outputs: dict[tuple[int, ...], Tensor] = {}

    def forward(self, tokens: Tensor) -> Tensor:
        key = tuple(tokens.tolist())
        if key not in self.outputs:
            self.outputs[key] = self.encoder(tokens)
        return self.outputs[key]


class KokoroNetwork(nn.Module):
    """A style is 256 numbers: 128 for the decoder, then 128 for prosody."""

    def __init__(self) -> None:
        super().__init__()
        self.albert = Albert()
        self.prosody = ProsodyPredictor()
        self.phoneme_encoder = PhonemeEncoder()
        self.trunk = Trunk()
        self.generator = Generator()

    @property
    def device(self) -> torch.device:
        return self.prosody.duration_output.weight.device

    def remembering(self) -> "KokoroNetwork":
        """Return this network with encoders that keep all their outputs, for planning one text in several ways."""
        twin = copy.copy(self)
        twin._modules = self._modules | {name: _Remembering(getattr(self, name)) for name in _ENCODERS}
        return twin

    def predict(self, tokens: Tensor, style: Tensor, speed: float = 1.0) -> Prosody:
        style = style[STYLE_SIZE:]
        context = self.prosody.context(self.albert(tokens), style)
        durations = (self.prosody.durations(context) / speed).round().clamp(min=1).long()
        return Prosody(durations, *self.prosody.contours(context, durations, style))

    def features(self, tokens: Tensor, prosody: Prosody, style: Tensor) -> Tensor:
        """Return what the generator is to say: [2 * frames, 512]."""
        phonemes = self.phoneme_encoder(tokens).repeat_interleave(prosody.durations, dim=0)
        return self.trunk(phonemes, prosody.pitch_hz, prosody.energy, style[:STYLE_SIZE])

    def decode(self, tokens: Tensor, prosody: Prosody, style: Tensor, generator: torch.Generator) -> Tensor:
        """Return 24 kHz samples on the CPU: [600 * frames]."""
        return self.generator(self.features(tokens, prosody, style), prosody.pitch_hz, style[:STYLE_SIZE], generator)
