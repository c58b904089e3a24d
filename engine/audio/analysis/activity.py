"""Where in a recording someone is speaking (Silero VAD)."""

import functools
from typing import Any

import numpy as np
import torch

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample

Span = tuple[float, float]
"""Start and end in seconds."""

FRAME_S = 512 / RECOGNITION_RATE


@functools.cache
def _detector() -> Any:
    num_threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(num_threads)  # Importing silero_vad limits the whole process to one thread.
    return silero_vad.load_silero_vad(sequence=True)


def speech_probability(samples: Samples, sample_rate: int = SAMPLE_RATE) -> Samples:
    """Return the probability of speech in each 32 ms frame, whatever the recording's level."""
    heard = resample(samples, sample_rate, RECOGNITION_RATE)
    if not heard.any():
        return np.zeros(-(-len(heard) // 512), np.float32)
    loud = np.quantile(np.abs(heard[:: 1 + len(heard) // 1_000_000]), 0.999) or np.abs(heard).max()
    return _detector().audio_forward(heard * np.float32(0.4 / loud))


def find_speech(samples: Samples, sample_rate: int = SAMPLE_RATE, min_pause_s: float = 0.1) -> list[Span]:
    """Return the stretches of speech, unpadded, that pauses of at least `min_pause_s` separate."""
    probability = speech_probability(samples, sample_rate)
    # Speech must reach 0.5 somewhere, and lasts while it stays above 0.3.
    edges = np.flatnonzero(np.diff(probability > 0.3, prepend=False, append=False)).reshape(-1, 2)
    spans: list[Span] = []
    for first, last in edges.tolist():
        if probability[first:last].max() < 0.5:
            continue
        start, end = first * FRAME_S, min(last * FRAME_S, len(samples) / sample_rate)
        if spans and start - spans[-1][1] < min_pause_s:
            start = spans.pop()[0]
        spans.append((start, end))
    return [(start, end) for start, end in spans if end - start >= 0.09]


def total_s(spans: list[Span]) -> float:
    return sum(end - start for start, end in spans)
