"""Pairs each frame of the model's speech with the frames of a recording that make the same sound."""

import math

import numpy as np
import torch
from torch import Tensor

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.recognition.warping import cosine_similarities
from engine.recognition.wav2vec2 import FIRST_FRAME_S, FRAME_S, load_wav2vec2

_NUM_NEIGHBOURS = 3
_PIECE = 18 * SAMPLE_RATE  # Hearing more at once would set the peak of memory.


def sound_features(samples: Samples, span: tuple[int, int] | None = None) -> Tensor:
    """Return wav2vec2's features on the envelope's frames: [frames, 768].

    The frames cover `span`, in samples, or else the recording. Outside the recording, its nearest end is repeated.
    """
    start, end = span or (0, len(samples))
    times_s = []
    features = []
    offset = 0
    for piece in np.array_split(samples, math.ceil(len(samples) / _PIECE)):
        features.append(load_wav2vec2().features(piece))
        times_s.append(offset / SAMPLE_RATE + FIRST_FRAME_S + FRAME_S * np.arange(len(features[-1])))
        offset += len(piece)
    joined = torch.cat(features)
    wanted_s = np.arange(start, end + 1, CONTOUR_HOP) / SAMPLE_RATE
    position = torch.from_numpy(np.interp(wanted_s, np.concatenate(times_s), np.arange(len(joined)))).float()
    return torch.lerp(joined[position.long()], joined[position.ceil().long()], position.frac()[:, None])


def pair_by_sound(model: Tensor, real: Tensor) -> Tensor:
    """Pair each real frame with the few of the model's that are most like it: [model frames, real frames]."""
    similarities = cosine_similarities(model, real)
    return torch.zeros_like(similarities).scatter_(0, similarities.topk(_NUM_NEIGHBOURS, dim=0).indices, 1.0)
