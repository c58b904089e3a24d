"""Kokoro as a `SpeechModel`: cloning, speaking, and acting.

Acting is prosody transfer: the decoder is given the durations, F0 and energy of a recorded performance.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.measures import at_level, speech_level_db
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.hub import catalogue
from engine.models.controls import Controls
from engine.models.kokoro import NAME, STARTING_ACCENTS
from engine.models.kokoro.cloning.alignment import align, cut_padded, levelled, split_prosody, spoken_span
from engine.models.kokoro.cloning.enrolment import enrol
from engine.models.kokoro.filters.timbre import TimbreFilter
from engine.models.kokoro.network.adapter import adapt
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.rendering import VOICED_HZ, predict_prosody, render, say, timed_words, with_timbre
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import Utterance, to_utterances
from engine.models.kokoro.weights.loading import load_pretrained
from engine.models.protocol import Rendered, TimedWord
from engine.models.voice import BaseModel, Reference, Voice
from engine.runtime.device import choose_device, dsp_device
from engine.runtime.progress import Progress, ignore_progress
from engine.text.prepare import Chunk

_GPU_BATCH = 8


class KokoroModel:
    languages: tuple[str, ...] = tuple(STARTING_ACCENTS)
    max_chunk_chars = 250

    def __init__(self, progress: Progress = ignore_progress) -> None:
        device = choose_device()
        pretrained = load_pretrained(progress, str(device))
        self.network = pretrained.network
        self.batch_size = _GPU_BATCH if device.type == "cuda" else 1
        self.symbols = pretrained.symbols
        self.base = BaseModel(NAME, catalogue.KOKORO.repo, catalogue.KOKORO.revision, pretrained.weights_hash)
        self._unpack = functools.lru_cache(maxsize=4)(self._unpack_voice)

    def enrol(self, reference: Reference, progress: Progress, start: Voice | None = None) -> Mapping[str, np.ndarray]:
        trained = self._unpack(start)[1] if start else None
        return enrol(self.network, self.symbols, reference, progress, trained).to_fitted()

    def render(self, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> list[Rendered]:
        network, speaker = self._unpack(voice)
        breathes = speaker.pause_s is not None
        groups = [
            list(to_utterances(chunk.spoken, self.symbols, speaker.accent, chunk.language, breathes, chunk.directions))
            for chunk in chunks
        ]
        parts = iter(render(network, list(itertools.chain(*groups)), speaker, controls))
        return [_joined(itertools.islice(parts, len(group))) for group in groups]

    def act(self, performance: Samples, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> Rendered:
        network, speaker = self._unpack(voice)
        utterances: list[Utterance] = []
        for chunk in chunks:
            utterances += to_utterances(
                chunk.spoken, self.symbols, speaker.accent, chunk.language, directions=chunk.directions
            )
        return _act(network, utterances, speaker, performance, controls)

    def _unpack_voice(self, voice: Voice) -> tuple[KokoroNetwork, Speaker]:
        """Return the network with this voice's adapter, and the voice's speaker."""
        if voice.base.weights_hash not in ("", self.base.weights_hash):
            raise SwaraError(
                f"The voice {voice.name!r} was fitted to other Kokoro weights ({voice.base.weights_hash[:12]}) than "
                f"these ({self.base.weights_hash[:12]}). Use those weights, or clone it again."
            )
        speaker = Speaker.from_voice(voice)
        if isinstance(speaker.timbre, TimbreFilter):
            speaker = dataclasses.replace(speaker, timbre=speaker.timbre.to(dsp_device(self.network.device)))
        return adapt(self.network, speaker.adapter), speaker


def _joined(parts: Iterable[Rendered]) -> Rendered:
    """Lay the utterances of one chunk end to end."""
    samples = np.zeros(0, np.float32)
    words: list[TimedWord] = []
    for part in parts:
        offset_s = len(samples) / SAMPLE_RATE
        words += [dataclasses.replace(w, start_s=w.start_s + offset_s, end_s=w.end_s + offset_s) for w in part.words]
        samples = np.concatenate([samples, part.samples])
    return Rendered(samples, tuple(words))


def _act(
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
        spoken = say(network, utterance.tokens, part, speaker, controls.seed)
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
    predicted_hz = predict_prosody(network, tokens, speaker).pitch_hz
    return float(predicted_hz[predicted_hz > VOICED_HZ].median())
