"""Speaker similarity: by a speaker model from the Hub, or by Resemblyzer, an optional extra."""

import functools
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.errors import SwaraError

DEFAULT_JUDGE = "microsoft/wavlm-base-plus-sv"
RESEMBLYZER = "resemblyzer"
_MAX_HEARD = 20 * RECOGNITION_RATE


@dataclass(frozen=True)
class SpeakerJudge:
    name: str
    hear: Callable[[Samples], np.ndarray]  # At 16 kHz.

    def embed(self, samples: Samples) -> np.ndarray:
        """Return a unit vector, so that a dot product is the cosine."""
        vector = self.hear(resample(samples, SAMPLE_RATE, RECOGNITION_RATE))
        return vector / np.linalg.norm(vector)

    def embed_speaker(self, clips: Iterable[Samples]) -> np.ndarray:
        mean = np.mean([self.embed(clip) for clip in clips], axis=0)
        return mean / np.linalg.norm(mean)


def default_judge() -> SpeakerJudge:
    """Return `$SWARA_SPEAKER_JUDGE`, or else the first of the usual two that loads."""
    chosen, causes = os.environ.get("SWARA_SPEAKER_JUDGE"), []
    for name in [chosen] if chosen else [DEFAULT_JUDGE, RESEMBLYZER]:
        try:
            return load_judge(name)
        except SwaraError as error:
            causes.append(str(error))
    raise SwaraError(" ".join(causes))


@functools.cache
def load_judge(name: str) -> SpeakerJudge:
    return _resemblyzer() if name.lower() == RESEMBLYZER else _x_vector(name)


def _resemblyzer() -> SpeakerJudge:
    try:
        with warnings.catch_warnings(action="ignore"):  # It uses deprecated parts of setuptools and SciPy.
            import resemblyzer
        encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)
    except Exception as error:  # Besides a missing package, a newer torch refuses its weights.
        raise SwaraError(
            f"Resemblyzer cannot load ({type(error).__name__}). Install requirements-judges.txt."
        ) from error
    return SpeakerJudge("Resemblyzer", lambda heard: encoder.embed_utterance(resemblyzer.preprocess_wav(heard)))


def _x_vector(name: str) -> SpeakerJudge:
    from transformers import AutoFeatureExtractor, AutoModelForAudioXVector

    from engine.recognition.loading import load_frozen

    try:
        extractor, model = AutoFeatureExtractor.from_pretrained(name), load_frozen(AutoModelForAudioXVector, name)
    except Exception as error:  # The client raises its own, its transport's and the file system's errors.
        raise SwaraError(f"The speaker model {name} is not on this computer, and could not be downloaded.") from error

    @torch.no_grad()
    def hear(heard: Samples) -> np.ndarray:
        heard = np.pad(heard[:_MAX_HEARD], (0, max(0, RECOGNITION_RATE - len(heard))))
        values = extractor(heard, sampling_rate=RECOGNITION_RATE, return_tensors="pt").input_values
        return model(values.to(model.device)).embeddings[0].cpu().numpy()

    return SpeakerJudge(name, hear)
