"""Chooses the accent that a clone speaks English with. No model of speakers or accents takes part.

The clip is aligned by DTW with Kokoro's reading of the same words in each accent, and the similarities are compared.
Its third formant (F3), found by linear prediction (LPC), falls by about a third in an American r. A wrong guess is
worse than none, so the accent is American unless the evidence is clear.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.audio.spec import SAMPLE_RATE, Samples, resample
from engine.models.kokoro.cloning.alignment import sound_features, warp_to_recording
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import tokens_of
from engine.models.voice import Reference
from engine.recognition.matching import transcribe_letters
from engine.text.languages.registry import get_language
from engine.text.phonemes.notation import STRESS_MARKS, VOWELS

# Of the LPC analysis.
_RATE = 10_000
_WINDOW = 300
_ORDER = 11
_PRE_EMPHASIS = 0.97
_MIN_RADIUS = 0.82  # A pole nearer the centre is too broad to be a formant.
_MIN_FORMANT_HZ = 200.0
_VOWEL_RANGE_DB = 25.0
_MIN_CORRELATION = 0.5  # Between neighbouring samples. A fricative has less.

_READING_VOICE = "american-female"
_MIN_WORDS = 10
# An r with no vowel after it, which American English says and British English drops.
_CLOSING_R = re.compile(f"ɹ(?![ {STRESS_MARKS}]*[{''.join(sorted(VOWELS))}])")
_MIN_CLOSING_RS = 3
# The third formant at such an r, over its median.
_AMERICAN_R = 0.8
_NO_R = 0.87
# By how much an accent's similarity must pass the American one's.
_INDIAN_MARGIN = 0.005  # Over the whole clip.
_BRITISH_MARGIN = -0.03  # At those r's. A British speaker scores about 0 there, and an American about -0.1.


@dataclass(frozen=True, eq=False)
class _Reading:
    """The clip, aligned with its words in one accent."""

    phonemes: str  # One symbol for each token.
    starts: np.ndarray  # [tokens], the frame of the clip at which each begins
    similarities: np.ndarray  # [frames of the clip], between what was said and what was predicted


def choose_accent(network: KokoroNetwork, symbols: Mapping[str, int], reference: Reference) -> str:
    """Return the accent that the user chose for a reference, or else the one that its speaker seems to have."""
    return known_accent(reference) or _guess_accent(network, symbols, reference)


def known_accent(reference: Reference) -> str | None:
    """Return the accent that the user chose, or else that of the speakers of the reference's language, if any."""
    return reference.accent or get_language(reference.language).english_accent


def _guess_accent(network: KokoroNetwork, symbols: Mapping[str, int], reference: Reference) -> str:
    if reference.language != "en":
        return "american"
    text = reference.transcript or transcribe_letters(reference.samples).letters
    if len(text.split()) < _MIN_WORDS:
        return "american"
    sounds = sound_features(reference.samples)

    def read_as(accent: str) -> _Reading:
        return _read(network, symbols, tokens_of(text, "en", symbols, accent), sounds)

    american = read_as("american")
    closing_rs = _closing_rs(american)
    dips = _third_formant_dips(third_formant_hz(reference.samples), closing_rs)
    if len(dips) >= 2 and np.median(dips) < _AMERICAN_R:
        return "american"  # Most clips end here, at a third of the cost.
    if np.mean(read_as("indian").similarities - american.similarities) > _INDIAN_MARGIN:
        return "indian"
    if len(dips) < _MIN_CLOSING_RS or np.median(dips) < _NO_R:
        return "american"
    gains = read_as("british").similarities - american.similarities
    return "british" if np.mean([gains[frames].mean() for frames in closing_rs]) > _BRITISH_MARGIN else "american"


def _read(network: KokoroNetwork, symbols: Mapping[str, int], utterances: list[Tensor], sounds: Tensor) -> _Reading:
    """Align the utterances with a clip's `sound_features`."""
    speaker = Speaker.from_voice(starting_voice(_READING_VOICE))
    prosodies, path, similarities = warp_to_recording(network, utterances, speaker, sounds)
    durations = torch.cat([prosody.durations for prosody in prosodies]).tolist()
    predicted_frames, frames = path.T
    symbol_of = {token: symbol for symbol, token in symbols.items()}
    return _Reading(
        phonemes="".join(symbol_of.get(token, " ") for token in torch.cat(utterances).tolist()),
        starts=frames[predicted_frames.searchsorted(2 * np.cumsum([0, *durations[:-1]]))],
        similarities=np.bincount(frames, similarities) / np.bincount(frames),
    )


def _closing_rs(reading: _Reading) -> list[slice]:
    """Return the frames of each closing r with its vowel. Kokoro says a sound one token early."""
    places = (match.start() for match in _CLOSING_R.finditer(reading.phonemes))
    return [slice(reading.starts[max(0, place - 2)], reading.starts[place] + 2) for place in places]


def _third_formant_dips(third_hz: np.ndarray, stretches: list[slice]) -> list[float]:
    """Return how low the third formant goes in each stretch that has one, as a share of its median."""
    dips = []
    for stretch in stretches:
        if np.isfinite(third_hz[stretch]).sum() > 2:
            dips.append(float(np.nanquantile(third_hz[stretch], 0.25) / np.nanmedian(third_hz)))
    return dips


def third_formant_hz(samples: Samples) -> np.ndarray:
    """Return the third formant on the frames of the pitch contour, and NaN where there is no vowel: [frames]."""
    padded = np.pad(resample(samples, SAMPLE_RATE, _RATE).astype(np.float64), _WINDOW // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW + 1)[:: CONTOUR_HOP * _RATE // SAMPLE_RATE]
    power = np.square(frames).sum(axis=1)
    is_vowel = power > np.quantile(power, 0.95) * 10 ** (-_VOWEL_RANGE_DB / 10)
    is_vowel &= (frames[:, 1:] * frames[:, :-1]).sum(axis=1) > _MIN_CORRELATION * power

    poles = _poles((frames[is_vowel, 1:] - _PRE_EMPHASIS * frames[is_vowel, :-1]) * np.hamming(_WINDOW))
    frequencies_hz = np.angle(poles) * _RATE / (2 * np.pi)
    is_formant = (poles.imag > 0) & (np.abs(poles) > _MIN_RADIUS) & (frequencies_hz > _MIN_FORMANT_HZ)
    third_hz = np.full(len(frames), np.nan)
    third_hz[is_vowel] = np.sort(np.where(is_formant, frequencies_hz, np.nan), axis=1)[:, 2]
    return third_hz


def _poles(frames: np.ndarray) -> np.ndarray:
    """Return the poles of each frame's all-pole model: [frames, samples] -> complex [frames, order]."""
    correlations = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * _WINDOW)) ** 2)[:, : _ORDER + 1]
    correlations[:, 0] *= 1.0001  # Keeps the equations solvable for a pure tone.
    lags = np.abs(np.subtract.outer(np.arange(_ORDER), np.arange(_ORDER)))
    companions = np.tile(np.eye(_ORDER, k=-1), (len(frames), 1, 1))
    companions[:, 0] = np.linalg.solve(correlations[:, lags], correlations[:, 1:, None])[..., 0]
    return np.linalg.eigvals(companions)
