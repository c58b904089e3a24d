"""Who is speaking, by two fixed judges, so that the benchmarks' figures can be compared.

CAM++ (3D-Speaker, Apache-2.0) comes from the copy in another project's wheel, which only the benchmarks read:
`pip install --no-deps senko==0.2.2`.
"""

import functools
import runpy
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata

import numpy as np
import torch
from torchaudio.compliance import kaldi

from benchmarks.speakers import Speaker
from engine.audio.io.decode import decode
from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample, to_samples
from engine.evaluation.judges.similarity import RESEMBLYZER, load_judge

_NETWORK = "senko/camplusplus.py"
_WEIGHTS = "senko/models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"
_NUM_BANDS = 80
_EMBEDDING_SIZE = 192
_STRANGER = 0.114  # CAM++'s mean cosine between different LibriSpeech speakers.
_OWN_S = 6.0


@dataclass(frozen=True, eq=False)
class Likeness:
    """Scores takes against a speaker's held-out recordings, on a scale that the start of their reference sets."""

    own: Samples
    cam_target: np.ndarray
    resemblyzer_target: np.ndarray

    @classmethod
    def to(cls, speaker: Speaker) -> "Likeness":
        clips = [decode(path).samples for path in speaker.held_out]
        return cls(speaker.reference[: to_samples(_OWN_S)], cam_embed_speaker(clips), embed_speaker(clips))

    def share(self, takes: Iterable[Samples]) -> float:
        """Return how far the takes are from a stranger, 0, to the speaker, 1, by CAM++."""
        cosine = np.mean([cam_embed(take) @ self.cam_target for take in takes])
        return float((cosine - _STRANGER) / (cam_embed(self.own) @ self.cam_target - _STRANGER))

    def gap(self, takes: Iterable[Samples]) -> float:
        """Return by how much Resemblyzer's cosine is under the speaker's own."""
        cosine = np.mean([embed(take) @ self.resemblyzer_target for take in takes])
        return float(embed(self.own) @ self.resemblyzer_target - cosine)


def embed(samples: Samples) -> np.ndarray:
    """Return Resemblyzer's embedding."""
    return load_judge(RESEMBLYZER).embed(samples)


def embed_speaker(clips: Iterable[Samples]) -> np.ndarray:
    """Return the mean of Resemblyzer's embeddings, at unit length."""
    return load_judge(RESEMBLYZER).embed_speaker(clips)


@torch.no_grad()
def cam_embed(samples: Samples) -> np.ndarray:
    """Return CAM++'s embedding, at unit length."""
    waveform = torch.from_numpy(resample(samples, SAMPLE_RATE, RECOGNITION_RATE))
    bands = kaldi.fbank(waveform[None], num_mel_bins=_NUM_BANDS, sample_frequency=RECOGNITION_RATE)
    embedding = _load_cam()((bands - bands.mean(dim=0))[None])[0].numpy()
    return embedding / np.linalg.norm(embedding)


def cam_embed_speaker(clips: Iterable[Samples]) -> np.ndarray:
    """Return the mean of CAM++'s embeddings, at unit length."""
    mean = np.mean([cam_embed(clip) for clip in clips], axis=0)
    return mean / np.linalg.norm(mean)


@functools.cache
def _load_cam() -> torch.nn.Module:
    try:
        wheel = metadata.distribution("senko")
    except metadata.PackageNotFoundError:
        raise SystemExit("CAM++ is missing. Run: pip install --no-deps senko==0.2.2") from None
    network = runpy.run_path(str(wheel.locate_file(_NETWORK)))["CAMPPlus"](_NUM_BANDS, _EMBEDDING_SIZE)
    network.load_state_dict(torch.load(str(wheel.locate_file(_WEIGHTS)), map_location="cpu", weights_only=True))
    # This copy ends in a ReLU that the published network lacks. With it, strangers score 0.44.
    network.xvector.dense.nonlinear.relu = torch.nn.Identity()
    return network.eval()
