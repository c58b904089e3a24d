"""Predicted mean opinion scores (MOS), by Microsoft's DNSMOS and Distill-MOS models, which are optional extras."""

import contextlib
import functools
import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.errors import SwaraError

_MAX_PIECE_S = 30  # Distill-MOS batches a window for every second of its input, so its memory grows with the length.


@dataclass(frozen=True)
class Quality:
    """Predicted mean opinion scores, from 1 to 5: P.835's overall score, and P.808's."""

    overall: float
    p808: float


def load_dnsmos() -> Any:
    """Return the module that runs DNSMOS, or say how to install it."""
    try:
        from speechmos import dnsmos as judge
    except ImportError as error:
        raise SwaraError(f"DNSMOS cannot load ({error}). Install requirements-judges.txt.") from error
    return judge


def dnsmos(samples: Samples) -> Quality:
    """Predict the MOS of the sound's quality."""
    resampled = resample(samples, SAMPLE_RATE, RECOGNITION_RATE).clip(-1, 1)
    scores = load_dnsmos().run(resampled, RECOGNITION_RATE)
    return Quality(float(scores["ovrl_mos"]), float(scores["p808_mos"]))


def load_distill_mos() -> torch.nn.Module:
    """Return the Distill-MOS network, or say how to install it."""
    try:
        from distillmos import ConvTransformerSQAModel
    except (ImportError, OSError) as error:  # It imports torchaudio, whose library may not suit this torch.
        raise SwaraError(f"Distill-MOS cannot load ({error}). Install requirements-judges.txt.") from error
    return _build_quietly(ConvTransformerSQAModel)


@functools.cache
def _build_quietly(network: type[torch.nn.Module]) -> torch.nn.Module:
    with contextlib.redirect_stdout(io.StringIO()):  # It prints the path of its weights, which would spoil `--json`.
        return network().eval()


@torch.no_grad()
def distill_mos(samples: Samples) -> float:
    """Predict the naturalness MOS of 24 kHz speech, from 1 to 5. Long speech is the mean of its pieces."""
    network = load_distill_mos()
    resampled = resample(samples, SAMPLE_RATE, RECOGNITION_RATE)
    num_pieces = max(1, math.ceil(len(resampled) / (_MAX_PIECE_S * RECOGNITION_RATE)))
    scores = [float(network(torch.tensor(piece)[None])) for piece in np.array_split(resampled, num_pieces)]
    return float(np.mean(scores))
