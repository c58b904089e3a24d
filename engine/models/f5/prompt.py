"""An F5-TTS voice: the mels of a few seconds of the reference, their words, and the speaker's pace."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.mel import SETTINGS, vocos_log_mel
from engine.audio.finishing import trim_silence
from engine.audio.spec import SAMPLE_RATE, to_samples
from engine.errors import SwaraError
from engine.models.excerpt import excerpt_of
from engine.models.f5.sizes import NUM_MELS
from engine.models.voice import Reference, Voice
from engine.runtime.progress import Progress
from engine.text.g2p import phonemize
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters

LEVEL_RMS = 0.1  # A quieter clip is raised to this.
_MAX_S = 12.0
_GAP_S = 0.3  # Of silence after the reference, so that what follows starts a sentence of its own.
_STOPS = ".?!।…"
_UNSAID = " ˈˌʰ\u0303"  # Stress, aspiration and nasality take no time of their own. Length does.
_PAUSE_SOUNDS = 3  # A mark inside a text is a pause about as long as so many sounds.
_PACE_S = (0.045, 0.13)  # A sound takes this long, in the fastest and the slowest speech that is worth copying.
_EDGES_S = 0.25  # A take needs this much besides its sounds, which matters in a short one.


@dataclass(frozen=True, eq=False)
class Prompt:
    mels: np.ndarray  # [frames, mels]
    text: str  # It ends in a stop.
    s_per_sound: float

    @classmethod
    def of(cls, reference: Reference, progress: Progress) -> "Prompt":
        """Cut a reference at a pause, so that its text has just the words of its audio."""
        samples, text = excerpt_of(reference, _MAX_S, "F5-TTS", progress)
        samples = trim_silence(samples)
        pace_s = len(samples) / SAMPLE_RATE / count_sounds(text, reference.language)
        samples = samples * max(1.0, LEVEL_RMS / max(float(np.sqrt(np.mean(samples**2))), 1e-6))
        mels = f5_mel(torch.from_numpy(np.pad(samples, (0, to_samples(_GAP_S)))))
        return cls(mels.numpy(), with_stop(text), float(np.clip(pace_s, *_PACE_S)))

    def to_fitted(self) -> dict[str, np.ndarray]:
        return {
            "mels": self.mels,
            "text": np.frombuffer(self.text.encode(), np.uint8),
            "s_per_sound": np.array(self.s_per_sound, np.float64),
        }

    @classmethod
    def from_voice(cls, voice: Voice) -> "Prompt":
        """Return the prompt that a voice holds, or refuse a voice that has none or is damaged."""
        if not voice.fitted:
            raise SwaraError(
                f"{voice.base.repo} clones from a recording. Give it a reference clip, or a voice that has one."
            )
        damaged = SwaraError(f"The voice {voice.name!r} is damaged (it holds no F5-TTS prompt). Clone it again.")
        try:
            mels = voice.fitted["mels"].astype(np.float32)
            prompt = cls(mels, voice.fitted["text"].tobytes().decode(), voice.fitted["s_per_sound"].item())
        except (KeyError, ValueError) as error:
            raise damaged from error
        is_sound = mels.shape[1:] == (NUM_MELS,) and len(mels) and _PACE_S[0] <= prompt.s_per_sound <= _PACE_S[1]
        if not is_sound or not prompt.text:
            raise damaged
        return prompt

    def length_s(self, spoken: str, language: str) -> float:
        """Return how long this speaker takes to say a text."""
        return _EDGES_S + self.s_per_sound * count_sounds(spoken, language)


def f5_mel(samples: Tensor) -> Tensor:
    """Return F5-TTS's mels, which are Vocos's with a higher floor: [samples] -> [frames, mels]."""
    return vocos_log_mel(samples).clamp(min=np.log(SETTINGS.floor))


def with_stop(text: str) -> str:
    """Return a text that ends a sentence."""
    text = text.rstrip(" ,;:—–-")
    return text if text.rstrip("\"'”’)").endswith(tuple(_STOPS)) else f"{text}."


def count_sounds(spoken: str, language: str) -> int:
    """Count a text's phonemes, or its letters in a language that has none, with its inner pauses."""
    num_pauses = sum(word.rstrip("\"'”’)").endswith(tuple(",;:—" + _STOPS)) for word in spoken.split()[:-1])
    if get_language(language).has_phonemes:
        said = "".join(word.phonemes for word in phonemize(spoken, language=language))
        num_sounds = sum(symbol.isalpha() and symbol not in _UNSAID for symbol in said)
    else:
        num_sounds = len(bare_letters(spoken).replace(" ", ""))
    return max(1, num_sounds + _PAUSE_SOUNDS * num_pauses)
