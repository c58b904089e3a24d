"""Moves an F0 contour [frames], in Hz, to a speaker's median and range."""

import math

import torch
from torch import Tensor

VOICED_HZ = 45.0  # The model's contour falls through the values below this on its way to unvoiced.
_USUAL_HZ = 150.0


def pitch_spread(voiced_hz: Tensor) -> float:
    """Return the distance from the 15th to the 85th percentile of log F0."""
    low, high = voiced_hz.log().quantile(torch.tensor([0.15, 0.85]))
    return float(high - low)


def move_pitch(pitch_hz: Tensor, median_hz: float, range_scale: float) -> Tensor:
    """Move a contour to a new median, and scale its rises and falls. Unvoiced frames stay as they are."""
    voiced = pitch_hz > VOICED_HZ
    if not voiced.any():
        return pitch_hz
    log_pitch = pitch_hz.clamp(min=VOICED_HZ).log()
    moved = math.log(median_hz) + range_scale * (log_pitch - log_pitch[voiced].median())
    return torch.where(voiced, moved.exp().clamp(min=VOICED_HZ + 1), pitch_hz)


def filled_pitch(pitch_hz: Tensor) -> Tensor:
    """Give unvoiced frames the median F0."""
    voiced = pitch_hz > VOICED_HZ
    return torch.where(voiced, pitch_hz, pitch_hz[voiced].median() if voiced.any() else _USUAL_HZ)
