"""Kokoro behind the protocol that every speech model meets."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.hub import catalogue
from engine.models.controls import Controls
from engine.models.kokoro.acting import act
from engine.models.kokoro.cloning.enrolment import enrol
from engine.models.kokoro.network.adapter import adapt
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.record import KOKORO
from engine.models.kokoro.rendering import render
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import Utterance, to_utterances
from engine.models.kokoro.weights.loading import load_pretrained
from engine.models.protocol import Rendered, TimedWord
from engine.models.voice import BaseModel, Reference, Voice
from engine.runtime.device import choose_device
from engine.runtime.progress import Progress, ignore_progress
from engine.text.prepare import Chunk

_GPU_BATCH = 8


class KokoroModel:
    languages: tuple[str, ...] = KOKORO.languages
    max_chunk_chars = 250

    def __init__(self, progress: Progress = ignore_progress) -> None:
        device = choose_device()
        pretrained = load_pretrained(progress, str(device))
        self.network = pretrained.network
        self.batch_size = _GPU_BATCH if device.type == "cuda" else 1
        self.symbols = pretrained.symbols
        self.base = BaseModel(KOKORO.name, catalogue.KOKORO.repo, catalogue.KOKORO.revision, pretrained.weights_hash)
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
        return act(network, utterances, speaker, performance, controls)

    def _unpack_voice(self, voice: Voice) -> tuple[KokoroNetwork, Speaker]:
        """Return the network as this voice has changed it, and the voice's speaker."""
        if voice.base.weights_hash not in ("", self.base.weights_hash):
            raise SwaraError(
                f"The voice {voice.name!r} was fitted to other Kokoro weights ({voice.base.weights_hash[:12]}) than "
                f"these ({self.base.weights_hash[:12]}). Use those weights, or clone it again."
            )
        speaker = Speaker.from_voice(voice)
        return adapt(self.network, speaker.changes), speaker


def _joined(parts: Iterable[Rendered]) -> Rendered:
    """Lay the utterances of one chunk end to end."""
    samples = np.zeros(0, np.float32)
    words: list[TimedWord] = []
    for part in parts:
        offset_s = len(samples) / SAMPLE_RATE
        words += [dataclasses.replace(w, start_s=w.start_s + offset_s, end_s=w.end_s + offset_s) for w in part.words]
        samples = np.concatenate([samples, part.samples])
    return Rendered(samples, tuple(words))
