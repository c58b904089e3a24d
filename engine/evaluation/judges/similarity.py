"""Speaker similarity: the cosine of speaker embeddings, by CAM++, an x-vector model or Resemblyzer."""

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
from engine.evaluation.judges.campplus import CamPlusPlus, find_weights
from engine.hub.catalogue import SPEAKER_JUDGE, speaker_model
from engine.runtime.progress import Progress, ignore_progress

RESEMBLYZER = "resemblyzer"
_MIN_SAMPLES = RECOGNITION_RATE
_MAX_SAMPLES = 20 * RECOGNITION_RATE


@dataclass(frozen=True)
class SpeakerJudge:
    """A speaker encoder, with the name that its scores are shown under."""

    name: str
    encode: Callable[[Samples], np.ndarray]  # From samples at 16 kHz to an embedding.

    def embed(self, samples: Samples) -> np.ndarray:
        """Return the speaker embedding as a unit vector, so that a dot product is the cosine similarity."""
        vector = self.encode(resample(samples, SAMPLE_RATE, RECOGNITION_RATE))
        return vector / np.linalg.norm(vector)

    def embed_speaker(self, clips: Iterable[Samples]) -> np.ndarray:
        """Return the mean direction of the clips' embeddings, as a unit vector."""
        mean = np.mean([self.embed(clip) for clip in clips], axis=0)
        return mean / np.linalg.norm(mean)


def default_judge(progress: Progress = ignore_progress) -> SpeakerJudge:
    """Return `$SWARA_SPEAKER_JUDGE`, or else WavLM, or Resemblyzer, an optional extra, if that cannot load."""
    chosen = os.environ.get("SWARA_SPEAKER_JUDGE")
    names = [chosen] if chosen else [SPEAKER_JUDGE.repo, RESEMBLYZER]
    causes = []
    for name in names:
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
        return _load_resemblyzer()
    folder = Path(name).expanduser()
    if not folder.is_dir():
        model = speaker_model(name)
        folder = model.own_folder if find_weights(model.own_folder) else model.fetch(progress)
    weights = find_weights(folder)
    return _load_campplus(weights) if weights else _load_x_vector(name, folder)


@functools.cache
def _load_campplus(weights: Path) -> SpeakerJudge:
    network = CamPlusPlus(weights)
    return SpeakerJudge(f"CAM++ ({weights.stem})", lambda samples: network.encode(_of_usable_length(samples)))


@functools.cache
def _load_resemblyzer() -> SpeakerJudge:
    try:
        with warnings.catch_warnings(action="ignore"):  # It uses deprecated parts of setuptools and SciPy.
            import resemblyzer
        encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)
    except Exception as error:  # Besides a missing package, a newer torch refuses its weights.
        raise SwaraError(
            f"Resemblyzer cannot load ({type(error).__name__}). Install requirements-judges.txt."
        ) from error
    return SpeakerJudge("Resemblyzer", lambda samples: encoder.embed_utterance(resemblyzer.preprocess_wav(samples)))


@functools.cache
def _load_x_vector(name: str, folder: Path) -> SpeakerJudge:
    from engine.recognition.loading import load_frozen, quieten_transformers

    quieten_transformers()
    from transformers import AutoFeatureExtractor, AutoModelForAudioXVector

    try:
        extractor = AutoFeatureExtractor.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise SwaraError(f"{folder} holds no speaker model: its preprocessor_config.json cannot be read.") from error
    model = load_frozen(AutoModelForAudioXVector, folder)

    @torch.no_grad()
    def encode(samples: Samples) -> np.ndarray:
        values = extractor(_of_usable_length(samples), sampling_rate=RECOGNITION_RATE, return_tensors="pt").input_values
        return model(values.to(model.device)).embeddings[0].cpu().numpy()

    return SpeakerJudge(name, encode)


def _of_usable_length(samples: Samples) -> Samples:
    return np.pad(samples[:_MAX_SAMPLES], (0, max(0, _MIN_SAMPLES - len(samples))))
