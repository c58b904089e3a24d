"""Instant cloning: a starting style, the speaker's accent and delivery, and a timbre filter. No gradient is taken.

To fit the filter, Kokoro speaks, and its spectral envelopes are paired with the reference's, frame by frame.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.measures import bandwidth_hz
from engine.audio.analysis.pitch import Pitch, track_pitch
from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.models.kokoro import ACCENTS, STARTING_ACCENTS
from engine.models.kokoro.cloning import alignment
from engine.models.kokoro.cloning.accent import choose_accent, known_accent
from engine.models.kokoro.cloning.delivery import fit_delivery
from engine.models.kokoro.filters import envelope
from engine.models.kokoro.filters.envelope import Analysis
from engine.models.kokoro.filters.timbre import TimbreFilter, fit_timbre
from engine.models.kokoro.network.adapter import adapt
from engine.models.kokoro.network.decoder import CONTOUR_HOP, Prosody
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.rendering import predict_prosody, say
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_styles
from engine.models.kokoro.utterances import tokens_of
from engine.models.voice import Reference
from engine.recognition.matching import transcribe_letters
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.runtime.device import dsp_device, return_freed_memory
from engine.runtime.progress import Progress, progress_span
from engine.text.languages.registry import get_language

_MIN_PAIRED_FRAMES = 20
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
    """Fit a speaker to a reference. The styles and adapter of `trained` take the place of the starting blend."""
    reference = as_readable(reference)
    network = network.with_cached_encoders()
    load_wav2vec2(progress)
    progress(0.0, "Measuring the voice")
    pitch = track_pitch(reference.samples, CONTOUR_HOP)
    speaker = starting_speaker(reference, choose_accent(network, symbols, reference), pitch)
    if trained:
        speaker = dataclasses.replace(speaker, styles=trained.styles, adapter=trained.adapter)
        network = adapt(network, trained.adapter)
    words = words_of(reference)
    text, language = words or (get_language(reference.language).sentences.every_sound, reference.language)
    utterances = tokens_of(text, language, symbols, speaker.accent)
    speaker = fit_delivery(network, utterances, speaker, reference, pitch)
    fitting = progress_span(progress, 0.1, 1.0)
    timbre = _fit_filter(network, utterances, speaker, reference, pitch, fitting, same_words=words is not None)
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
    median_hz = (pitch or track_pitch(reference.samples, CONTOUR_HOP)).median_hz
    if median_hz is None:
        raise SwaraError("No pitch was found in the clip. It may be whispered: record it in a normal speaking voice.")
    accent = accent or known_accent(reference) or ACCENTS[0]
    return Speaker(starting_table(median_hz, starting_language(reference.language, accent)), accent, pitch_hz=median_hz)


def starting_language(language: str, accent: str) -> str:
    """Return the language whose starting styles suit a speaker.

    An accent of English that belongs to another language has that language's sounds, which its styles say best.
    """
    if language != "en":
        return language
    return next((code for code in STARTING_ACCENTS if get_language(code).english_accent == accent), language)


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


@dataclass(frozen=True, eq=False)
class _Reading:
    """The model's speech, with all its utterances end to end."""

    samples: Samples
    analysis: Analysis
    features: Tensor  # The decoder's: [frames, 512]


def _fit_filter(
    network: KokoroNetwork,
    utterances: Sequence[Tensor],
    speaker: Speaker,
    reference: Reference,
    pitch: Pitch,
    progress: Progress,
    same_words: bool,
) -> TimbreFilter:
    """Fit the filter that makes `speaker` sound like the reference, whose pitch is `pitch`.

    `network` has the speaker's adapter. If the `utterances` are the `same_words` as the reference's, the model
    says them with its timing and pitch. Otherwise each real frame is paired with the model's that are most like it.
    """
    progress(0.0, "Lining the words up with the clip")
    device = dsp_device(network.device)
    recorded = alignment.levelled(reference.samples)
    span = alignment.spoken_span(recorded)
    recorded = alignment.cut_padded(recorded, *span)
    prosody = None
    if same_words:
        # wav2vec2 still has these, from checking the transcript.
        sounds = alignment.sound_features(reference.samples, span)
        prosody = alignment.align(network, list(utterances), speaker, recorded, sounds)
    reading_progress = progress_span(progress, 0.2, 0.8)
    if prosody:
        reading = _read(network, utterances, alignment.split_prosody(prosody, utterances), speaker, reading_progress)
        real = Analysis.of(recorded[: len(reading.samples)], reading.analysis.pitch_hz, device).envelopes
        pairs = torch.eye(len(real), device=device)
    else:
        prosodies = [predict_prosody(network, tokens, speaker) for tokens in utterances]
        reading = _read(network, utterances, prosodies, speaker, reading_progress)
        real = Analysis.of(reference.samples, torch.from_numpy(pitch.hz), device).envelopes
        model_sounds = alignment.sound_features(reading.samples)
        pairs = alignment.pair_by_sound(model_sounds, alignment.sound_features(reference.samples)).to(device)

    progress(0.9, "Fitting the timbre")
    return_freed_memory()
    pairs *= (envelope.speech_share(reading.analysis.envelopes) == 1)[:, None] & (envelope.speech_share(real) == 1)
    usable = pairs.any(dim=1)
    if usable.sum() < _MIN_PAIRED_FRAMES:
        raise SwaraError("The clip has too little clear speech to learn a voice from. Use a longer or cleaner one.")
    wanted = pairs @ real / pairs.sum(dim=1, keepdim=True).clamp(min=1)
    timbre = fit_timbre(reading.analysis, reading.features, wanted, usable, bandwidth_hz(reference.samples))
    return timbre.to(torch.device("cpu"))


def _read(
    network: KokoroNetwork,
    utterances: Sequence[Tensor],
    prosodies: Sequence[Prosody],
    speaker: Speaker,
    progress: Progress,
) -> _Reading:
    """Say each utterance with its prosody."""
    spoken = []
    for index, (tokens, prosody) in enumerate(zip(utterances, prosodies, strict=True)):
        progress(index / len(utterances), "Saying the same words")
        spoken.append(say(network, tokens, prosody, speaker))
    samples = np.concatenate([part.samples for part in spoken])
    analysis = Analysis.of(samples, torch.cat([part.pitch_hz for part in spoken]), dsp_device(network.device))
    return _Reading(samples, analysis, torch.cat([part.features for part in spoken]).to(analysis.frames.device))
