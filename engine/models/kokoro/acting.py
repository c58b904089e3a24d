"""Makes Kokoro follow a performance: its decoder is given the recording's durations, pitch and energy."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.measures import at_level, speech_level_db
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.kokoro.cloning.alignment import align, cut_padded, levelled, split_prosody, spoken_span
from engine.models.kokoro.cloning.intonation import VOICED_HZ
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.rendering import plan_prosody, say, timed_words, with_timbre
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import Utterance
from engine.models.protocol import Rendered, TimedWord


def act(
    network: KokoroNetwork, utterances: Sequence[Utterance], speaker: Speaker, performance: Samples, controls: Controls
) -> Rendered:
    """Say the utterances as a recording does, at the speaker's own height of pitch and in the recording's time."""
    whole = levelled(performance)
    start, end = spoken_span(whole)
    recording = cut_padded(whole, start, end)
    actor_hz = track_pitch(recording, CONTOUR_HOP).median_hz
    if actor_hz is None:
        raise SwaraError("No pitch was found in the line. It may be whispered: act it in a speaking voice.")
    all_tokens = [utterance.tokens for utterance in utterances]
    prosody = align(network, all_tokens, speaker, recording)
    if prosody is None:
        raise SwaraError("The transcript has more words than the recording has room for. Correct it.")
    moved_hz = prosody.pitch_hz * (_own_pitch_hz(network, all_tokens[0], speaker) / actor_hz)
    prosody = dataclasses.replace(prosody, pitch_hz=torch.where(moved_hz > 0, moved_hz.clamp(min=VOICED_HZ + 1), 0))

    pieces: list[Samples] = []
    words: list[TimedWord] = []
    position = start  # In the performance.
    for utterance, part in zip(utterances, split_prosody(prosody, all_tokens), strict=True):
        spoken = say(network, utterance.tokens, part.to(network.device), speaker, controls.seed)
        samples = with_timbre(spoken, speaker, controls.strength)
        acted = cut_padded(whole, position, position + len(samples))
        pieces.append(at_level(samples, speech_level_db(acted)))  # The network levels each utterance by itself.
        words += timed_words(utterance, part, -position, len(performance) - position)
        position += len(samples)
    return Rendered(cut_padded(np.concatenate(pieces), -start, len(performance) - start), tuple(words))


def _own_pitch_hz(network: KokoroNetwork, tokens: Tensor, speaker: Speaker) -> float:
    """Return a speaker's median pitch. A built-in voice has none stored, so it is that of its own reading."""
    if speaker.pitch_hz is not None:
        return speaker.pitch_hz
    planned_hz = plan_prosody(network, tokens, speaker).pitch_hz
    return float(planned_hz[planned_hz > VOICED_HZ].median())
