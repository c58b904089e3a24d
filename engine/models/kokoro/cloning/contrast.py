"""The contrast of spectral envelopes, which a regression lowers by pulling each sound towards the average.

Contrast is the spread of each cepstrum over time, in the bands that the recording holds.
"""

import torch
import torchaudio
from torch import Tensor

from engine.models.kokoro.cloning.analysis import smoothed

_RATIOS = (0.7, 1.8)
_SLOW_SMOOTHINGS = 8


def fit_stretches(predicted: Tensor, real: Tensor) -> Tensor:
    """Return the share of itself to add to each predicted cepstrum's slow and quick changes: [2, bands]."""
    ratios = _slow_and_quick(real).std(dim=1) / _slow_and_quick(predicted).std(dim=1).clamp(min=1e-3)
    ratios[:, 0] = 1  # Loudness is left alone.
    return ratios.clamp(*_RATIOS) - 1


def stretching_gain(deviations: Tensor, stretches: Tensor) -> Tensor:
    """Return the gain that stretches envelopes, which are given as deviations from their mean: [frames, bands]."""
    return (_slow_and_quick(deviations) * stretches[:, None]).sum(dim=0) @ _basis(deviations).T


def _slow_and_quick(envelopes: Tensor) -> Tensor:
    cepstra = envelopes @ _basis(envelopes)
    slow = smoothed(cepstra, _SLOW_SMOOTHINGS)
    return torch.stack([slow, cepstra - slow])


def _basis(envelopes: Tensor) -> Tensor:
    return torchaudio.functional.create_dct(envelopes.shape[1], envelopes.shape[1], "ortho")
