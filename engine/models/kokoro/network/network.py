"""Kokoro's parts joined into one module."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.models.kokoro.network.decoder import Generator, Trunk
from engine.models.kokoro.network.encoders import HIDDEN_SIZE, Albert, PhonemeEncoder
from engine.models.kokoro.network.layers import STYLE_SIZE, BiLSTM, Conv, StyleBlock

# MERGED prosody: Predicts how long each phoneme lasts, then the pitch and energy of each frame.
_MAX_TOKEN_FRAMES = 50


def _with_style(x: Tensor, style: Tensor) -> Tensor:
    return torch.cat([x, style.expand(len(x), -1)], dim=1)


class ContourHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        half = HIDDEN_SIZE // 2
        self.blocks = nn.ModuleList(
            [StyleBlock(HIDDEN_SIZE, HIDDEN_SIZE), StyleBlock(HIDDEN_SIZE, half, upsample=True), StyleBlock(half, half)]
        )
        self.output = Conv(half, 1, 1)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        """Predict one contour: [frames, 512] -> [2 * frames]."""
        for block in self.blocks:
            x = block(x, style)
        return self.output(x)[:, 0]


class ProsodyPredictor(nn.Module):
    def __init__(self, depth: int = 3) -> None:
        super().__init__()
        styled_size = HIDDEN_SIZE + STYLE_SIZE
        self.context_lstms = nn.ModuleList(BiLSTM(styled_size, HIDDEN_SIZE) for _ in range(depth))
        self.context_styles = nn.ModuleList(nn.Linear(STYLE_SIZE, 2 * HIDDEN_SIZE) for _ in range(depth))
        self.duration_lstm = BiLSTM(styled_size, HIDDEN_SIZE)
        self.duration_output = nn.Linear(HIDDEN_SIZE, _MAX_TOKEN_FRAMES)
        self.contour_lstm = BiLSTM(styled_size, HIDDEN_SIZE)
        self.pitch = ContourHead()
        self.energy = ContourHead()

    def context(self, x: Tensor, style: Tensor) -> Tensor:
        """Read ALBERT's output [tokens, 512] in a style, giving [tokens, 640]."""
        for lstm, styled in zip(self.context_lstms, self.context_styles, strict=True):
            scale, shift = styled(style).chunk(2)
            x = functional.layer_norm(lstm(_with_style(x, style)), (HIDDEN_SIZE,), 1 + scale, shift)
        return _with_style(x, style)

    def durations(self, context: Tensor) -> Tensor:
        """Return each token's length in frames (40 a second), not yet rounded: [tokens]."""
        return self.duration_output(self.duration_lstm(context)).sigmoid().sum(dim=1)

    def contours(self, context: Tensor, durations: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        """Return pitch in Hz and log energy, 80 values a second."""
        x = self.contour_lstm(context.repeat_interleave(durations, dim=0))
        return self.pitch(x, style), self.energy(x, style)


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
