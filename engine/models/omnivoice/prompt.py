"""An OmniVoice voice: the codes of a few seconds of the reference, and the words that those seconds say."""

from dataclasses import dataclass

import numpy as np

from engine.audio.spec import Samples, to_samples
from engine.errors import SwaraError
from engine.models.voice import Reference, Voice
from engine.recognition.alignment import align_words
from engine.runtime.progress import Progress
from engine.text.plain import spoken_form

MAX_PROMPT_S = 10.0  # Its maker advises 3 to 10 s.
_MIN_CUT_S = 6.0


@dataclass(frozen=True, eq=False)
class Prompt:
    codes: np.ndarray  # [codebooks, frames]
    text: str
    rms: float

    def to_fitted(self) -> dict[str, np.ndarray]:
        return {
            "codes": self.codes.astype(np.int64),
            "text": np.frombuffer(self.text.encode(), np.uint8),
            "rms": np.array(self.rms, np.float64),
        }

    @classmethod
    def from_voice(cls, voice: Voice) -> "Prompt":
        """Return the prompt that a voice holds, or refuse a voice that is damaged."""
        damaged = SwaraError(f"The voice {voice.name!r} is damaged (it holds no OmniVoice prompt). Clone it again.")
        try:
            codes = voice.fitted["codes"]
            text = voice.fitted["text"].tobytes().decode()
            rms = voice.fitted["rms"].item()
        except (KeyError, ValueError) as error:
            raise damaged from error
        if codes.dtype != np.int64 or codes.ndim != 2 or not codes.size or codes.min() < 0 or not text:
            raise damaged
        return cls(codes, text, rms)


def excerpt_of(reference: Reference, progress: Progress) -> tuple[Samples, str]:
    """Return the start of a reference, up to its longest pause in the last seconds allowed, and what it says.

    The model takes its pace from the two lengths, so the words must be just those of the audio, with figures spelt out.
    """
    if not reference.transcript:
        raise SwaraError("OmniVoice needs to know what the clip says: clone it with its transcript typed.")
    text = spoken_form(reference.transcript, reference.language)
    if reference.duration_s <= MAX_PROMPT_S:
        return reference.samples, text

    words = text.split()
    spans = align_words(reference.samples, words, reference.language, progress)
    pauses_s = {}  # By the number of words before them.
    cuts_s = {}
    for num_words in range(1, len(words)):
        end_s = spans[num_words - 1][1]
        next_start_s = spans[num_words][0]
        cuts_s[num_words] = (end_s + next_start_s) / 2
        if _MIN_CUT_S <= cuts_s[num_words] <= MAX_PROMPT_S:
            pauses_s[num_words] = next_start_s - end_s
    if not pauses_s:
        return reference.samples, text
    num_words = max(pauses_s, key=pauses_s.__getitem__)
    return reference.samples[: to_samples(cuts_s[num_words])], " ".join(words[:num_words])
