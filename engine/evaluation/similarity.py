"""Speaker similarity by Resemblyzer, an optional extra."""

import functools
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.errors import SwaraError


@functools.cache
def _resemblyzer() -> tuple[Any, Any]:
    try:
        with warnings.catch_warnings(action="ignore"):  # It uses deprecated parts of setuptools and SciPy.
            import resemblyzer
    except ImportError as error:
        raise SwaraError(f"Resemblyzer cannot load ({error}). Install requirements-dev.txt.") from error
    return resemblyzer.VoiceEncoder("cpu", verbose=False), resemblyzer.preprocess_wav


def embed(samples: Samples) -> np.ndarray:
    """Return a unit vector, so that a dot product is the cosine."""
    encoder, preprocess = _resemblyzer()
    return encoder.embed_utterance(preprocess(resample(samples, SAMPLE_RATE, RECOGNITION_RATE)))


def embed_speaker(clips: Iterable[Samples]) -> np.ndarray:
    mean = np.mean([embed(clip) for clip in clips], axis=0)
    return mean / np.linalg.norm(mean)
