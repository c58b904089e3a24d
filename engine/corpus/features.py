"""The acoustic features that a model can ask for: log-mel, F0, energy and the waveform."""

import functools
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import torch

from engine.audio.analysis.mel import SETTINGS, VOCOS_BANDS, mel_of_magnitudes, spectrum
from engine.audio.analysis.pitch import MAX_HZ, MIN_HZ, track_pitch
from engine.audio.finishing import to_pcm16
from engine.audio.spec import SAMPLE_RATE, Samples

Frames = dict[str, np.ndarray]
"""A clip's [frames, width] at 16 bits, by the key of each feature."""


@dataclass(frozen=True)
class Feature:
    """Something to compute from a clip, frame by frame."""

    name: str
    settings: str  # All that the values depend on besides the audio. A change here starts a new cache.
    width: int
    compute: Callable[[Samples], np.ndarray] = field(repr=False)  # -> [frames, width]; it must pickle
    dtype: str = "float16"  # Or int16, which is read back from -1 to 1.
    is_light: bool = False  # `compute` needs no GPU and no large model, so a process on each core may run it.

    @functools.cached_property
    def key(self) -> str:
        """The name of its file in the cache."""
        digest = hashlib.sha256(repr((SAMPLE_RATE, self.settings, self.width, self.dtype)).encode()).hexdigest()
        return f"{self.name}-{digest[:10]}"

    def of(self, samples: Samples) -> np.ndarray:
        """Return what the cache would, but for its rounding."""
        return self.to_float(self.compute(samples).reshape(-1, self.width))

    def to_float(self, stored: np.ndarray) -> np.ndarray:
        """Return stored values as float32."""
        values = stored.astype(np.float32)
        return values / 32767 if self.dtype == "int16" else values


def num_frames(num_samples: int) -> int:
    """Return how many frames the features of so many samples have."""
    return num_samples // SETTINGS.hop + 1


def compute_features(samples: Samples, features: Iterable[Feature]) -> Frames:
    """Return a clip's features as they are stored."""
    return {
        feature.key: feature.compute(samples).astype(feature.dtype).reshape(-1, feature.width) for feature in features
    }


@functools.lru_cache(maxsize=1)  # The mel and the energy of a clip share one STFT.
def _magnitudes(sample_bytes: bytes) -> torch.Tensor:
    samples = torch.from_numpy(np.frombuffer(sample_bytes, np.float32).copy())
    spectra = spectrum(samples, SETTINGS.fft_size, SETTINGS.hop).numpy()
    return torch.from_numpy(np.abs(spectra))  # torch's takes ten times as long.


def _mel(samples: Samples) -> np.ndarray:
    return mel_of_magnitudes(_magnitudes(samples.tobytes()), SETTINGS).numpy()


def _vocos_mel(samples: Samples) -> np.ndarray:
    return VOCOS_BANDS.log_mel(torch.from_numpy(samples)).numpy()


def _pitch(samples: Samples) -> np.ndarray:
    pitch = track_pitch(samples, SETTINGS.hop)
    return np.stack([pitch.hz, pitch.voiced], axis=1)


def _energy(samples: Samples) -> np.ndarray:
    return _magnitudes(samples.tobytes()).norm(dim=1, keepdim=True).clamp(min=SETTINGS.floor).log().numpy()


def _waveform(samples: Samples) -> np.ndarray:
    padded = np.pad(samples, (0, num_frames(len(samples)) * SETTINGS.hop - len(samples)))
    return to_pcm16(padded).reshape(-1, SETTINGS.hop)


# These share their frames. VOCOS_MEL takes the place of MEL.
MEL = Feature("mel", repr(SETTINGS), SETTINGS.num_mels, _mel, is_light=True)
VOCOS_MEL = Feature("mel", f"Vocos {SETTINGS!r}", VOCOS_BANDS.num_mels, _vocos_mel, is_light=True)
# F0 in Hz, then 1 where voiced.
PITCH = Feature("pitch", f"SwiftF0 {MIN_HZ} {MAX_HZ} {SETTINGS.hop}", 2, _pitch, is_light=True)
ENERGY = Feature("energy", repr(SETTINGS), 1, _energy, is_light=True)  # The log of a spectrum's L2 norm
WAVEFORM = Feature("waveform", str(SETTINGS.hop), SETTINGS.hop, _waveform, "int16", is_light=True)
ACOUSTIC = (MEL, PITCH, ENERGY)
