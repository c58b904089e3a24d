"""Instant cloning: a starting style, the speaker's accent and delivery, and a timbre filter. No gradient is taken."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.pitch import Pitch, track_pitch
from engine.errors import SwaraError
from engine.models.kokoro.cloning.accent import choose_accent, known_accent
from engine.models.kokoro.cloning.delivery import fit_delivery
from engine.models.kokoro.cloning.filter_fitting import fit_filter
from engine.models.kokoro.network.adapter import adapt
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.record import ACCENTS, STARTING_ACCENTS
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_styles
from engine.models.kokoro.utterances import tokens_of
from engine.models.voice import Reference
from engine.recognition.matching import transcribe_letters
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.runtime.progress import Progress, progress_span
from engine.text.languages.registry import get_language

_MIN_LETTERS = 20
_MALE_HZ = 120.0
_FEMALE_HZ = 200.0


def enrol(
    network: KokoroNetwork,
    symbols: Mapping[str, int],
    reference: Reference,
    progress: Progress,
    trained: Speaker | None = None,
) -> Speaker:
    """Fit a speaker to a reference. The styles and changes of `trained` take the place of the starting blend."""
    reference = as_readable(reference)
    network = network.remembering()
    load_wav2vec2(progress)
    progress(0.0, "Measuring the voice")
    pitch = track_pitch(reference.samples, CONTOUR_HOP)
    speaker = starting_speaker(reference, choose_accent(network, symbols, reference), pitch)
    if trained:
        speaker = dataclasses.replace(speaker, styles=trained.styles, changes=trained.changes)
        network = adapt(network, trained.changes)
    words = words_of(reference)
    text, language = words or (get_language(reference.language).sentences.every_sound, reference.language)
    utterances = tokens_of(text, language, symbols, speaker.accent)
    speaker = fit_delivery(network, utterances, speaker, reference, pitch)
    fitting = progress_span(progress, 0.1, 1.0)
    timbre = fit_filter(network, utterances, speaker, reference, pitch, fitting, same_words=words is not None)
    return dataclasses.replace(speaker, timbre=timbre)


def as_readable(reference: Reference) -> Reference:
    """Return a reference that Kokoro can use. One in a language that it cannot read is taken as if untranscribed."""
    if get_language(reference.language).has_rules:
        return reference
    return dataclasses.replace(reference, transcript=None, language="en")


def words_of(reference: Reference) -> tuple[str, str] | None:
    """Return what a reference says and the language to read that in, or None if too little can be made out.

    With no transcript, the English letters that wav2vec2 hears stand in. Only their sounds matter, not their sense.
    """
    if reference.transcript:
        return reference.transcript, reference.language
    letters = transcribe_letters(reference.samples).letters.strip()
    if len(letters) < _MIN_LETTERS:
        return None
    return f"{letters}.", "en"


def starting_speaker(reference: Reference, accent: str | None = None, pitch: Pitch | None = None) -> Speaker:
    """Return the starting blend for a reference, at its median pitch. No accent is guessed: `choose_accent` does."""
    median_hz = _median_hz(pitch or track_pitch(reference.samples, CONTOUR_HOP))
    accent = accent or known_accent(reference) or ACCENTS[0]
    return Speaker(starting_table(median_hz, starting_language(reference.language, accent)), accent, pitch_hz=median_hz)


def starting_language(language: str, accent: str) -> str:
    """Return the language whose starting styles suit a speaker.

    An accent of English that belongs to another language has that language's sounds, which its styles say best.
    """
    if language != "en":
        return language
    return next((code for code in STARTING_ACCENTS if get_language(code).english_accent == accent), language)


def _median_hz(pitch: Pitch) -> float:
    if pitch.median_hz is None:
        raise SwaraError("No pitch was found in the clip. It may be whispered: record it in a normal speaking voice.")
    return pitch.median_hz


def starting_table(median_hz: float, language: str) -> Tensor:
    """Blend the language's female and male starting styles by pitch."""
    accents = STARTING_ACCENTS.get(language, STARTING_ACCENTS["en"])
    male = _mean_style(accents, "male")
    female = _mean_style(accents, "female")
    share = math.log(median_hz / _MALE_HZ) / math.log(_FEMALE_HZ / _MALE_HZ)
    return torch.lerp(male, female, min(max(share, 0.0), 1.0)).half().float()


def _mean_style(accents: Sequence[str], gender: str) -> Tensor:
    tables = [starting_styles()[f"{accent}-{gender}"] for accent in accents]
    return torch.from_numpy(np.mean(tables, 0, np.float32))
