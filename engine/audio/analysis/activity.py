"""Voice activity detection (VAD) with Silero: where in a recording someone is speaking."""

import functools
import math
from typing import Any

import numpy as np
import torch

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample

Span = tuple[float, float]
"""Start and end in seconds."""

_FRAME_SAMPLES = 512
FRAME_S = _FRAME_SAMPLES / RECOGNITION_RATE
# Hysteresis: speech must reach the first probability somewhere, and lasts while it stays above the second.
_ONSET_PROBABILITY = 0.5
_OFFSET_PROBABILITY = 0.3
_MIN_SPEECH_S = 0.09
_MIN_PAUSE_S = 0.1


@functools.cache
def _vad() -> Any:
    num_threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(num_threads)  # Importing silero_vad limits the whole process to one thread.
    return silero_vad.load_silero_vad(sequence=True)


def _speech_probability(samples: Samples) -> Samples:
    """Return the probability of speech in each 32 ms frame, whatever the recording's level."""
    resampled = resample(samples, SAMPLE_RATE, RECOGNITION_RATE)
    if not resampled.any():
        return np.zeros(math.ceil(len(resampled) / _FRAME_SAMPLES), np.float32)
    stride = 1 + len(resampled) // 1_000_000
    peak = np.quantile(np.abs(resampled[::stride]), 0.999) or np.abs(resampled).max()
    return _vad().audio_forward(resampled * np.float32(0.4 / peak))


def find_speech(samples: Samples) -> list[Span]:
    """Return the stretches of speech, unpadded, that pauses of at least 0.1 s separate."""
    probability = _speech_probability(samples)
    edges = np.flatnonzero(np.diff(probability > _OFFSET_PROBABILITY, prepend=False, append=False))
    spans: list[Span] = []
    for first, last in edges.reshape(-1, 2).tolist():
        if probability[first:last].max() < _ONSET_PROBABILITY:
            continue
        start = first * FRAME_S
        end = min(last * FRAME_S, len(samples) / SAMPLE_RATE)
        if spans and start - spans[-1][1] < _MIN_PAUSE_S:
            start = spans.pop()[0]
        spans.append((start, end))
    return [(start, end) for start, end in spans if end - start >= _MIN_SPEECH_S]


def total_s(spans: list[Span]) -> float:
    """Return the length of all the spans together."""
    return sum(end - start for start, end in spans)
