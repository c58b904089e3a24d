"""Predicts how long each phoneme lasts, then the pitch and energy of each frame."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.models.kokoro.network.encoders import HIDDEN_SIZE
from engine.models.kokoro.network.layers import STYLE_SIZE, BiLSTM, Conv, StyleBlock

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
