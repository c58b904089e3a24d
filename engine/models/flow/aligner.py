"""Learns which patches say which token, by monotonic alignment search against a mean sound for each token."""

import numpy as np
import torch
import torchaudio
from torch import Tensor, nn

from engine.layers.convolution import TimeConv, zeroed
from engine.models.flow.patches import PATCH_FRAMES, masked_mean

_NUM_CEPSTRA = 14  # Too few to show the pitch.
_WIDTH = 96
_DIAGONAL_SPREAD = 0.08  # Of a clip's length.


class Aligner(nn.Module):
    """Predicts a token's sound from its neighbours alone. With a wider view it could learn any alignment at all."""

    def __init__(self, num_symbols: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(num_symbols, _WIDTH)
        self.neighbours = TimeConv(_WIDTH, _WIDTH, 3)
        self.sound = zeroed(nn.Linear(_WIDTH, _NUM_CEPSTRA))

    def forward(self, tokens: Tensor, token_mask: Tensor, patches: Tensor, mask: Tensor) -> Tensor:
        """Return how unlike each patch is to each token: [batch, patches, tokens]."""
        x = self.embedding(tokens)
        expected = self.sound(x + 0.5 * self.neighbours(x, token_mask).relu()).float()
        with torch.autocast(patches.device.type, enabled=False):
            recorded = _cepstra(patches, mask)
            distances = recorded.square().sum(2)[:, :, None] - 2 * recorded @ expected.mT
            distances = distances + expected.square().sum(2)[:, None]
        return distances / _NUM_CEPSTRA


def _cepstra(patches: Tensor, mask: Tensor) -> Tensor:
    """Return cepstra less the clip's mean and most of its spread, which removes the speaker and the room."""
    mels = patches.unflatten(2, (PATCH_FRAMES, -1)).mean(dim=2)
    cepstra = mels @ torchaudio.functional.create_dct(_NUM_CEPSTRA, mels.shape[2], "ortho").to(patches.device)
    cepstra = cepstra - masked_mean(cepstra, mask)[:, None]
    return cepstra / (masked_mean(cepstra.square(), mask)[:, None] + 1e-3) ** 0.3


def diagonal_cost(token_mask: Tensor, mask: Tensor) -> Tensor:
    """Return a cost for straying from an even pace, which starts the search off: [batch, patches, tokens]."""
    patches, tokens = ((real.cumsum(dim=1) - 0.5) / real.sum(dim=1, keepdim=True) for real in (mask, token_mask))
    return ((patches[:, :, None] - tokens[:, None]) / _DIAGONAL_SPREAD).square() / _NUM_CEPSTRA


def search_alignment(cost: Tensor, token_mask: Tensor, mask: Tensor) -> Tensor:
    """Return each patch's token on the cheapest path that gives every token a patch, in order: [batch, patches]."""
    costs = cost.detach().transpose(0, 1).cpu().numpy()
    num_patches, batch_size, num_tokens = costs.shape
    total = np.full((batch_size, 1 + num_tokens), np.inf, np.float32)
    total[:, 1] = costs[0, :, 0]
    advanced = np.zeros(costs.shape, bool)
    for patch in range(1, num_patches):
        np.less(total[:, :-1], total[:, 1:], out=advanced[patch])
        total[:, 1:] = np.minimum(total[:, :-1], total[:, 1:]) + costs[patch]
    advanced &= mask.T.cpu().numpy()[:, :, None]
    rows = np.arange(batch_size)
    token = token_mask.sum(dim=1).cpu().numpy() - 1
    path = np.empty((batch_size, num_patches), np.int64)
    for patch in reversed(range(num_patches)):
        path[:, patch] = token
        token = token - advanced[patch, rows, token]
    return torch.from_numpy(path).to(cost.device)


def token_sums(values: Tensor, path: Tensor, mask: Tensor, num_tokens: int) -> Tensor:
    """Add up [batch, patches] over each token's patches: [batch, tokens]."""
    return values.new_zeros(len(path), num_tokens).scatter_add(1, path, values * mask)
