"""Fits a speaker's timbre filter: the model says the reference's words, and the two are compared sound by sound."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.measures import bandwidth_hz
from engine.audio.analysis.pitch import Pitch
from engine.errors import SwaraError
from engine.models.kokoro.cloning import envelope
from engine.models.kokoro.cloning.pairing import pair_by_sound, pair_in_order, sound_features
from engine.models.kokoro.cloning.timbre import Analysis, TimbreFilter, fit_timbre
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.rendering import plan_prosody, say
from engine.models.kokoro.speaker import Speaker
from engine.models.voice import Reference
from engine.runtime.progress import Progress

_MIN_PAIRED_FRAMES = 20


def fit_filter(
    network: KokoroNetwork,
    utterances: Sequence[Tensor],
    speaker: Speaker,
    reference: Reference,
    pitch: Pitch,
    progress: Progress,
) -> TimbreFilter:
    """Fit the filter that makes `speaker` sound like the reference, whose pitch is `pitch`.

    `network` has the speaker's changes. `utterances` are the transcript's, or any words if there is no transcript.
    """
    real_features = sound_features(reference.samples)
    spoken = []
    for index, tokens in enumerate(utterances):
        progress(0.7 * index / len(utterances), "Saying the same words")
        spoken.append(say(network, tokens, plan_prosody(network, tokens, speaker), speaker))
    samples = np.concatenate([part.samples for part in spoken])

    progress(0.7, "Comparing them with the clip")
    model = Analysis.of(samples, torch.cat([part.pitch_hz for part in spoken]))
    real = Analysis.of(reference.samples, torch.from_numpy(pitch.hz))
    pair = pair_in_order if reference.transcript else pair_by_sound
    pairs = pair(sound_features(samples), real_features)
    pairs *= (envelope.speech_share(model.envelopes) == 1)[:, None] & (envelope.speech_share(real.envelopes) == 1)
    usable = pairs.any(dim=1)
    if usable.sum() < _MIN_PAIRED_FRAMES:
        raise SwaraError("The clip has too little clear speech to learn a voice from. Use a longer or cleaner one.")

    progress(0.9, "Fitting the timbre")
    wanted = pairs @ real.envelopes / pairs.sum(dim=1, keepdim=True).clamp(min=1)
    return fit_timbre(model, wanted, usable, bandwidth_hz(reference.samples))
