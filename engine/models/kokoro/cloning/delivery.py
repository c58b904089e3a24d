"""Fits a speaker's delivery: the range of their pitch, their pace and their pauses."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.pitch import Pitch
from engine.models.kokoro.cloning.intonation import VOICED_HZ, pitch_spread
from engine.models.kokoro.network.network import KokoroNetwork, Prosody
from engine.models.kokoro.rendering import plan_prosody
from engine.models.kokoro.speaker import Speaker
from engine.models.voice import Reference

_PITCH_RANGES = (0.5, 1.4)
_PACES = (0.8, 1.2)


def fit_delivery(
    network: KokoroNetwork, utterances: Sequence[Tensor], speaker: Speaker, reference: Reference, pitch: Pitch
) -> Speaker:
    """Give `speaker` the delivery of the reference, whose pitch is `pitch`."""
    plans = [plan_prosody(network, tokens, speaker) for tokens in utterances]
    pitch_range = _range_scale(torch.from_numpy(pitch.hz[pitch.voiced]), plans)
    pace = 1.0
    if reference.transcript:
        planned_frames = sum(2 * int(plan.durations[1:-1].sum()) for plan in plans)
        pace = float(np.clip(planned_frames / len(pitch.hz), *_PACES))
    return dataclasses.replace(speaker, pitch_range=pitch_range, pace=pace)


def _range_scale(real_hz: Tensor, plans: list[Prosody]) -> float:
    """Return the factor that gives the model's rises and falls the speaker's spread."""
    model_hz = torch.cat([plan.pitch_hz.cpu() for plan in plans])
    model_hz = model_hz[model_hz > VOICED_HZ]
    if not len(model_hz):
        return 1.0
    return float(np.clip(pitch_spread(real_hz) / max(pitch_spread(model_hz), 0.01), *_PITCH_RANGES))
