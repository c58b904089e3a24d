"""Speaker similarity: by a speaker model from the Hub, or by Resemblyzer, an optional extra."""

import functools
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.errors import Cancelled, SwaraError
from engine.hub.catalogue import SPEAKER_JUDGE, speaker_model
from engine.runtime.progress import Progress, ignore_progress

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


def default_judge(progress: Progress = ignore_progress) -> SpeakerJudge:
    """Return `$SWARA_SPEAKER_JUDGE`, or else the first of the usual two that loads."""
    chosen = os.environ.get("SWARA_SPEAKER_JUDGE")
    causes = []
    for name in [chosen] if chosen else [SPEAKER_JUDGE.repo, RESEMBLYZER]:
        try:
            return load_judge(name, progress)
        except Cancelled:
            raise
        except SwaraError as error:
            causes.append(str(error).removesuffix(".") + ".")
    raise SwaraError(" ".join(causes))


def load_judge(name: str, progress: Progress = ignore_progress) -> SpeakerJudge:
    """Return Resemblyzer, or the speaker model in a folder or of a Hub name. Each is loaded once."""
    if name.lower() == RESEMBLYZER:
        return _resemblyzer()
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = speaker_model(name).fetch(progress)
    return _x_vector(name, folder)


@functools.cache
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


@functools.cache
def _x_vector(name: str, folder: Path) -> SpeakerJudge:
    from transformers import AutoFeatureExtractor, AutoModelForAudioXVector

    from engine.recognition.loading import load_frozen

    try:
        extractor = AutoFeatureExtractor.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise SwaraError(f"{folder} holds no speaker model: its preprocessor_config.json cannot be read.") from error
    model = load_frozen(AutoModelForAudioXVector, folder)

    @torch.no_grad()
    def hear(heard: Samples) -> np.ndarray:
        heard = np.pad(heard[:_MAX_HEARD], (0, max(0, RECOGNITION_RATE - len(heard))))
        values = extractor(heard, sampling_rate=RECOGNITION_RATE, return_tensors="pt").input_values
        return model(values.to(model.device)).embeddings[0].cpu().numpy()

    return SpeakerJudge(name, hear)
