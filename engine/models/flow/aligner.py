"""The flow model's text-to-speech aligner, with monotonic alignment search (MAS) as in Glow-TTS.

Each token predicts its mean MFCCs, and MAS finds the cheapest path through their distances from the recording's.
"""

import torch
import torchaudio
from torch import Tensor, nn

from engine.layers import TimeConv, constant, zeroed
from engine.models.flow.patches import PATCH_FRAMES, masked_mean
from engine.runtime.device import full_precision

_NUM_MFCCS = 14  # Too few to show the pitch.
_WIDTH = 96
_DIAGONAL_STD = 0.08  # Of a clip's length.


class Aligner(nn.Module):
    """Predicts a token's MFCCs from its neighbours alone. With a wider view it could learn any alignment at all."""

    def __init__(self, num_symbols: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(num_symbols, _WIDTH)
        self.conv = TimeConv(_WIDTH, _WIDTH, 3)
        self.to_mfccs = zeroed(nn.Linear(_WIDTH, _NUM_MFCCS))

    def forward(self, tokens: Tensor, token_mask: Tensor, patches: Tensor, mask: Tensor) -> Tensor:
        """Return the mean squared distance of each patch from each token: [batch, patches, tokens]."""
        x = self.embedding(tokens)
        expected = self.to_mfccs(x + 0.5 * self.conv(x, token_mask).relu()).float()
        with full_precision(x.device):
            recorded = _normalised_mfccs(patches, mask)
            distances = recorded.square().sum(2)[:, :, None] - 2 * recorded @ expected.mT
            distances = distances + expected.square().sum(2)[:, None]
        return distances / _NUM_MFCCS


def _normalised_mfccs(patches: Tensor, mask: Tensor) -> Tensor:
    """Return MFCCs less the clip's mean and most of its variance (CMVN), which removes the speaker and the room."""
    mels = patches.unflatten(2, (PATCH_FRAMES, -1)).mean(dim=2)
    mfccs = mels @ constant(mels.device, torchaudio.functional.create_dct, _NUM_MFCCS, mels.shape[2], "ortho")
    mfccs = mfccs - masked_mean(mfccs, mask)[:, None]
    return mfccs / (masked_mean(mfccs.square(), mask)[:, None] + 1e-3) ** 0.3


def diagonal_prior(token_mask: Tensor, mask: Tensor) -> Tensor:
    """Return a cost for straying from an even pace, which starts the search off: [batch, patches, tokens]."""
    patches, tokens = ((real.cumsum(dim=1) - 0.5) / real.sum(dim=1, keepdim=True) for real in (mask, token_mask))
    return ((patches[:, :, None] - tokens[:, None]) / _DIAGONAL_STD).square() / _NUM_MFCCS


@torch.no_grad()
def monotonic_alignment_search(cost: Tensor, token_mask: Tensor, mask: Tensor) -> Tensor:
    """Return each patch's token on the cheapest path that gives every token a patch, in order: [batch, patches].

    The dynamic programme takes a token at a time, as a running minimum over where that token starts, and so stays on
    the device. A start is counted as its delay: how much later it is than if each earlier token had one patch.
    """
    batch_size, num_patches, num_tokens = cost.shape
    patches = torch.arange(num_patches, device=cost.device)
    tokens = torch.arange(num_tokens, device=cost.device)
    # What it costs to be in a token, and not the next, up to each delay: [tokens - 1, batch, delays]
    staying = -cost.permute(2, 0, 1).diff(dim=0).cumsum(dim=2)
    last_patches = (patches + tokens[:-1, None, None]).clamp(max=num_patches - 1)
    staying = staying.gather(2, last_patches.expand_as(staying))

    cheapest = cost.new_zeros(batch_size, num_patches)
    best_delays = [patches.expand(batch_size, -1)]
    for step_cost in staying:
        cheapest, delays = (cheapest + step_cost).cummin(dim=1)
        best_delays.append(delays)
    choices = torch.where(token_mask.T[..., None], torch.stack(best_delays), patches)  # Padding passes a delay on.

    lengths = token_mask.sum(dim=1, keepdim=True)
    backtracked = [mask.sum(dim=1, keepdim=True) - lengths]
    for choice in reversed(choices[1:].unbind()):
        backtracked.append(choice.gather(1, backtracked[-1]))
    next_starts = torch.cat(backtracked[::-1], dim=1) + tokens + 1
    return (patches[:, None] >= next_starts[:, None]).sum(dim=2).minimum(lengths - 1)
