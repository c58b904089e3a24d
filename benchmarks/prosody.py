"""How well a voice's melody and rhythm follow its speaker's own reading of held-out sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from benchmarks.speakers import Clip
from engine.audio.io.decode import decode
from engine.models.kokoro.cloning.alignment import align, level_and_trim
from engine.models.kokoro.cloning.enrolment import starting_speaker
from engine.models.kokoro.network.adapter import adapt
from engine.models.kokoro.network.decoder import Prosody
from engine.models.kokoro.rendering import VOICED_HZ, predict_prosody
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import tokens_of
from engine.models.voice import Voice
from engine.runtime.progress import ignore_progress
from engine.training.tasks.finetune.examples import load_kokoro

_NUM_SENTENCES = 8
_WORDS = range(6, 26)
_INNER = slice(1, -3)  # The tokens at the ends hold the editor's silence.


@dataclass(frozen=True)
class Readings:
    """Sentences as tokens, each with the speaker's own prosody."""

    sentences: list[tuple[Tensor, Prosody]]

    @classmethod
    def of(cls, clips: Sequence[Clip], voice: Voice) -> "Readings":
        """Align some clips. The blend that a voice starts from does that, so every voice has the same readings."""
        assert voice.reference
        kokoro = load_kokoro(ignore_progress)
        start = starting_speaker(voice.reference, Speaker.from_voice(voice).accent)
        sentences = []
        for clip in [clip for clip in clips if len(clip.text.split()) in _WORDS][:_NUM_SENTENCES]:
            utterances = tokens_of(clip.text, clip.language, kokoro.symbols, start.accent)
            samples = level_and_trim(decode(clip.path).samples)
            if len(utterances) == 1 and (real := align(kokoro.network, utterances, start, samples)):
                sentences.append((utterances[0], real))
        return cls(sentences)

    def correlations(self, voice: Voice) -> tuple[float, float]:
        """Return the mean over sentences of Pearson's r, for the phonemes' log F0 and for their log durations."""
        speaker = Speaker.from_voice(voice)
        network = adapt(load_kokoro(ignore_progress).network, speaker.adapter)
        rows = []
        for tokens, real in self.sentences:
            both = [predict_prosody(network, tokens, speaker), real]
            pitch = torch.stack([_pitch_by_token(prosody) for prosody in both])[:, _INNER]
            durations = torch.stack([prosody.durations.log() for prosody in both])[:, _INNER]
            rows.append([pitch[:, pitch.isfinite().all(dim=0)].corrcoef()[0, 1], durations.corrcoef()[0, 1]])
        pitch_r, duration_r = np.nanmean(rows, axis=0) if rows else (np.nan, np.nan)
        return float(pitch_r), float(duration_r)


def _pitch_by_token(prosody: Prosody) -> Tensor:
    """Return each token's mean log F0, or NaN where it is unvoiced."""
    log_hz = prosody.pitch_hz.where(prosody.pitch_hz > VOICED_HZ, torch.nan).log()
    return torch.stack([part.nanmean() for part in log_hz.split((2 * prosody.durations).tolist())])
