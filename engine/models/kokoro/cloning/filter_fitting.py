"""Fits a speaker's timbre filter: the model speaks, and is compared with the reference sound by sound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.measures import bandwidth_hz
from engine.audio.analysis.pitch import Pitch
from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.models.kokoro.cloning import envelope
from engine.models.kokoro.cloning.alignment import align, cut_padded, levelled, split_prosody, spoken_span
from engine.models.kokoro.cloning.analysis import Analysis
from engine.models.kokoro.cloning.pairing import pair_by_sound, sound_features
from engine.models.kokoro.cloning.timbre import TimbreFilter, fit_timbre
from engine.models.kokoro.network.network import KokoroNetwork, Prosody
from engine.models.kokoro.rendering import plan_prosody, say
from engine.models.kokoro.speaker import Speaker
from engine.models.voice import Reference
from engine.runtime.device import return_freed_memory
from engine.runtime.progress import Progress, progress_span

_MIN_PAIRED_FRAMES = 20


@dataclass(frozen=True, eq=False)
class _Reading:
    """The model's speech, with all its utterances end to end."""

    samples: Samples
    analysis: Analysis
    plan: Tensor


def fit_filter(
    network: KokoroNetwork,
    utterances: Sequence[Tensor],
    speaker: Speaker,
    reference: Reference,
    pitch: Pitch,
    progress: Progress,
    same_words: bool,
) -> TimbreFilter:
    """Fit the filter that makes `speaker` sound like the reference, whose pitch is `pitch`.

    `network` has the speaker's changes. If the `utterances` are the `same_words` as the reference's, the model
    says them with its timing and pitch. Otherwise each real frame is paired with the model's that are most like it.
    """
    progress(0.0, "Lining the words up with the clip")
    recorded = levelled(reference.samples)
    span = spoken_span(recorded)
    recorded = cut_padded(recorded, *span)
    prosody = None
    if same_words:
        sounds = sound_features(reference.samples, span)  # wav2vec2 still has these, from checking the transcript.
        prosody = align(network, list(utterances), speaker, recorded, sounds)
    reading_progress = progress_span(progress, 0.2, 0.8)
    if prosody:
        reading = _read(network, utterances, split_prosody(prosody, utterances), speaker, reading_progress)
        real = Analysis.of(recorded[: len(reading.samples)], reading.analysis.pitch_hz).envelopes
        pairs = torch.eye(len(real))
    else:
        prosodies = [plan_prosody(network, tokens, speaker) for tokens in utterances]
        reading = _read(network, utterances, prosodies, speaker, reading_progress)
        real = Analysis.of(reference.samples, torch.from_numpy(pitch.hz)).envelopes
        pairs = pair_by_sound(sound_features(reading.samples), sound_features(reference.samples))

    progress(0.9, "Fitting the timbre")
    return_freed_memory()
    pairs *= (envelope.speech_share(reading.analysis.envelopes) == 1)[:, None] & (envelope.speech_share(real) == 1)
    usable = pairs.any(dim=1)
    if usable.sum() < _MIN_PAIRED_FRAMES:
        raise SwaraError("The clip has too little clear speech to learn a voice from. Use a longer or cleaner one.")
    wanted = pairs @ real / pairs.sum(dim=1, keepdim=True).clamp(min=1)
    return fit_timbre(reading.analysis, reading.plan, wanted, usable, bandwidth_hz(reference.samples))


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
        spoken.append(say(network, tokens, prosody.to(network.device), speaker))
    samples = np.concatenate([part.samples for part in spoken])
    analysis = Analysis.of(samples, torch.cat([part.pitch_hz for part in spoken]))
    return _Reading(samples, analysis, torch.cat([part.plan for part in spoken]))
