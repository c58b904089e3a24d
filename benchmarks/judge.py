"""The benchmarks always judge likeness with Resemblyzer, so that their figures can be compared."""

from collections.abc import Iterable

import numpy as np

from engine.audio.spec import Samples
from engine.evaluation.judges.similarity import RESEMBLYZER, load_judge


def embed(samples: Samples) -> np.ndarray:
    return load_judge(RESEMBLYZER).embed(samples)


def embed_speaker(clips: Iterable[Samples]) -> np.ndarray:
    return load_judge(RESEMBLYZER).embed_speaker(clips)
