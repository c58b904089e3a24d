"""Instant cloning: a starting style, the speaker's pitch and pace, and a timbre filter. No gradient is taken."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.measures import bandwidth_hz
from engine.audio.analysis.pitch import Pitch, track_pitch
from engine.errors import SwaraError
from engine.models.kokoro.cloning import envelope
from engine.models.kokoro.cloning.intonation import VOICED_HZ, move_pitch, pitch_spread
from engine.models.kokoro.cloning.pairing import pair_by_sound, pair_in_order, sound_features
from engine.models.kokoro.cloning.timbre import Analysis, fit_timbre
from engine.models.kokoro.network.adapter import adapt
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.network import KokoroNetwork, Prosody
from engine.models.kokoro.record import STARTING_ACCENTS
from engine.models.kokoro.rendering import plan_prosody, say
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_styles
from engine.models.kokoro.utterances import tokens_of
from engine.models.voice import Reference
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.runtime.progress import Progress
from engine.text.languages.registry import get_language

_MALE_HZ = 120.0
_FEMALE_HZ = 200.0
_PITCH_RANGES = (0.5, 1.4)
_PACES = (0.8, 1.2)
_MIN_PAIRED_FRAMES = 20


def enrol(
    network: KokoroNetwork,
    symbols: Mapping[str, int],
    reference: Reference,
    progress: Progress,
    trained: Speaker | None = None,
) -> Speaker:
    """Fit a speaker to a reference. The styles and changes of `trained` take the place of the starting blend."""
    load_wav2vec2(progress)
    progress(0.0, "Measuring the voice")
    pitch = track_pitch(reference.samples, CONTOUR_HOP)
    median_hz = _median_hz(pitch)
    speaker = Speaker(starting_table(median_hz, reference.language), pitch_hz=median_hz)
    if trained:
        speaker = dataclasses.replace(speaker, styles=trained.styles, changes=trained.changes)
        network = adapt(network, trained.changes)
    text = reference.transcript or get_language(reference.language).sentences.every_sound
    tokens = tokens_of(text, reference.language, symbols)
    plans = [plan_prosody(network, part, speaker) for part in tokens]
    pitch_range = _range_scale(torch.from_numpy(pitch.hz[pitch.voiced]), plans)

    spoken = []
    for index, (part, plan) in enumerate(zip(tokens, plans, strict=True)):
        progress(0.1 + 0.6 * index / len(tokens), "Saying the same words")
        moved = dataclasses.replace(plan, pitch_hz=move_pitch(plan.pitch_hz, median_hz, pitch_range))
        spoken.append(say(network, part, moved, speaker))
    samples = np.concatenate([part.samples for part in spoken])

    progress(0.7, "Comparing them with the clip")
    model = Analysis.of(samples, torch.cat([part.pitch_hz for part in spoken]))
    real = Analysis.of(reference.samples, torch.from_numpy(pitch.hz))
    real_features = sound_features(reference.samples)
    pair = pair_in_order if reference.transcript else pair_by_sound
    pairs = pair(sound_features(samples), real_features)
    pairs *= (envelope.speech_share(model.envelopes) == 1)[:, None] & (envelope.speech_share(real.envelopes) == 1)
    usable = pairs.any(dim=1)
    if usable.sum() < _MIN_PAIRED_FRAMES:
        raise SwaraError("The clip has too little clear speech to learn a voice from. Use a longer or cleaner one.")

    progress(0.9, "Fitting the timbre")
    wanted = pairs @ real.envelopes / pairs.sum(dim=1, keepdim=True).clamp(min=1)
    timbre = fit_timbre(model, wanted, usable, bandwidth_hz(reference.samples))
    pace = 1.0
    if reference.transcript:
        length_ratio = float(usable.sum() / pairs.any(dim=0).sum())
        pace = float(np.clip(length_ratio, *_PACES))
    return dataclasses.replace(speaker, pitch_range=pitch_range, pace=pace, timbre=timbre)


def starting_speaker(reference: Reference) -> Speaker:
    """Return the starting blend for a reference, at its median pitch."""
    median_hz = _median_hz(track_pitch(reference.samples, CONTOUR_HOP))
    return Speaker(starting_table(median_hz, reference.language), pitch_hz=median_hz)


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


def _range_scale(real_hz: Tensor, plans: list[Prosody]) -> float:
    """Return the factor that gives the model's rises and falls the speaker's spread."""
    model_hz = torch.cat([plan.pitch_hz.cpu() for plan in plans])
    model_hz = model_hz[model_hz > VOICED_HZ]
    if not len(model_hz):
        return 1.0
    return float(np.clip(pitch_spread(real_hz) / max(pitch_spread(model_hz), 0.01), *_PITCH_RANGES))
