"""Fits a speaker's delivery: their F0 range, speaking rate (pace) and pauses.

A short clip is a small sample of how someone speaks, so each measure is shrunk towards the usual value.
"""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.activity import find_speech, total_s
from engine.audio.analysis.pitch import Pitch
from engine.models.kokoro import LETTERS_PER_S
from engine.models.kokoro.network.decoder import Prosody
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.rendering import FRAMES_PER_S, VOICED_HZ, predict_prosody, sounding_frames, whole_frames
from engine.models.kokoro.speaker import Speaker
from engine.models.voice import Reference
from engine.recognition.matching import transcribe_letters
from engine.text.prepare import prepare_text

_PITCH_RANGES = (0.5, 1.4)
_PACES = (0.7, 1.35)
_HALF_TRUSTED_S = 5.0  # With this much speech, a clone goes half of the way to the clip's pace.
_TRUST_IN_LETTERS = 0.75  # Against a transcript.
_MIN_LETTERS = 20
_HESITATION = 1.03  # People also pause where no mark or conjunction shows it. A clone spends that time on its words.

_MIN_PAUSE_S = 0.15  # A shorter gap may be the closure of a consonant.
# A reference's longer pauses have been closed up to about 0.44 s, so all that is known of one is that it was long.
_CLOSED_UP_S = 0.4


@dataclasses.dataclass(frozen=True)
class _PauseKind:
    usual_s: float
    long_s: float  # What a pause that was closed up is taken to have lasted.
    limits_s: tuple[float, float]


_INSIDE_SENTENCE = _PauseKind(usual_s=0.28, long_s=0.48, limits_s=(0.2, 0.45))
_BETWEEN_SENTENCES = _PauseKind(usual_s=0.45, long_s=0.7, limits_s=(0.25, 0.7))
_SENTENCE_TO_COMMA = 1.4  # For a clip that shows no end of a sentence.


def fit_delivery(
    network: KokoroNetwork, utterances: Sequence[Tensor], speaker: Speaker, reference: Reference, pitch: Pitch
) -> Speaker:
    """Give `speaker` the delivery of the reference, whose pitch is `pitch`.

    `network` has the speaker's adapter. `utterances` are the transcript's, or any words if there is no transcript.
    """
    prosodies = [predict_prosody(network, tokens, speaker) for tokens in utterances]
    pitch_range = _range_scale(torch.from_numpy(pitch.hz[pitch.voiced]), prosodies)
    speech = find_speech(reference.samples)
    pace = _fit_pace(network, utterances, speaker, reference, total_s(speech)) if speech else 1.0
    gaps_s = [start - end for (_, end), (start, _) in itertools.pairwise(speech)]
    pause_s, sentence_pause_s = fit_pauses_s(gaps_s, _num_sentences(reference))
    return dataclasses.replace(
        speaker, pitch_range=pitch_range, pace=pace, pause_s=pause_s, sentence_pause_s=sentence_pause_s
    )


def fit_pauses_s(gaps_s: Sequence[float], num_sentences: int) -> tuple[float, float]:
    """Return a speaker's pause inside a sentence and between two. The longest gaps are taken to part the sentences."""
    longest_first = sorted((gap_s for gap_s in gaps_s if gap_s >= _MIN_PAUSE_S), reverse=True)
    between = longest_first[: num_sentences - 1]
    pause_s = _typical_s(longest_first[len(between) :], _INSIDE_SENTENCE)
    if not between:
        return pause_s, _SENTENCE_TO_COMMA * pause_s
    sentence_pause_s = _typical_s(between, _BETWEEN_SENTENCES)
    return min(pause_s, sentence_pause_s), sentence_pause_s


def _typical_s(gaps_s: Sequence[float], kind: _PauseKind) -> float:
    """Return the geometric mean of the gaps, with the usual pause counted as one more."""
    lengths_s = [kind.usual_s, *(kind.long_s if gap_s >= _CLOSED_UP_S else gap_s for gap_s in gaps_s)]
    return float(np.clip(np.exp(np.log(lengths_s).mean()), *kind.limits_s))


def _num_sentences(reference: Reference) -> int:
    if not reference.transcript:
        return 1
    chunks = prepare_text(reference.transcript, reference.language).chunks
    return max(1, sum(chunk.ending in ("sentence", "paragraph") for chunk in chunks))


@torch.no_grad()
def _fit_pace(
    network: KokoroNetwork, utterances: Sequence[Tensor], speaker: Speaker, reference: Reference, speech_s: float
) -> float:
    """Return the pace at which the model takes the speaker's time over their words, which is `speech_s`.

    Most durations are two frames and are rounded, so length is not in proportion to pace. Each pace is tried.
    """
    paces = torch.arange(*_PACES, 0.005)
    lengths_s = torch.zeros(len(paces))
    for tokens in utterances:
        _, (predicted,) = network.predict_durations([tokens], speaker.styles_for([tokens], network.device))
        durations = whole_frames(predicted, paces[:, None])
        lengths_s += sounding_frames(tokens, durations) / FRAMES_PER_S
    usual_s = float(lengths_s[(paces - 1).abs().argmin()])
    trust = speech_s / (speech_s + _HALF_TRUSTED_S)
    if reference.transcript:
        stretch = (speech_s / usual_s) ** trust
    else:
        stretch = _stretch_by_letters(reference, speech_s) ** (trust * _TRUST_IN_LETTERS)
    return float(paces[(lengths_s - _HESITATION * stretch * usual_s).abs().argmin()])


def _stretch_by_letters(reference: Reference, speech_s: float) -> float:
    """Estimate the speaker's time over the model's, for words that are not known, from the letters that are heard."""
    if reference.language not in LETTERS_PER_S:
        return 1.0
    num_letters = len(transcribe_letters(reference.samples).letters.replace(" ", ""))
    if num_letters < _MIN_LETTERS:
        return 1.0
    return speech_s * LETTERS_PER_S[reference.language] / num_letters


def _range_scale(real_hz: Tensor, prosodies: list[Prosody]) -> float:
    """Return the factor that gives the model's rises and falls the speaker's spread."""
    model_hz = torch.cat([prosody.pitch_hz for prosody in prosodies])
    model_hz = model_hz[model_hz > VOICED_HZ]
    if not len(model_hz):
        return 1.0
    return float(np.clip(_pitch_spread(real_hz) / max(_pitch_spread(model_hz), 0.01), *_PITCH_RANGES))


def _pitch_spread(voiced_hz: Tensor) -> float:
    """Return the distance from the 15th to the 85th percentile of log F0."""
    low, high = voiced_hz.log().quantile(torch.tensor([0.15, 0.85]))
    return float(high - low)
