"""Recordings as what Kokoro would have to be given to say them: phonemes, with their real timing, pitch and energy."""

import dataclasses
import hashlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from engine.audio.analysis.measures import (
    LEVEL_FRAME,
    at_level,
    bandwidth_hz,
    frame_levels_db,
    high_pass,
    speech_level_db,
)
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import SwaraError
from engine.models.kokoro.cloning.alignment import LEVEL_DB, align
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.network.decoder import TOKEN_HOP
from engine.models.kokoro.network.network import Prosody
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import tokens_of
from engine.storage.atomic import write_bytes

CACHE_FOLDER = "aligned-1"
_LEAD_S, _TAIL_S = 0.3, 0.45  # About the silence that Kokoro puts round an utterance.
_MAX_FRAMES = 6 * SAMPLE_RATE // TOKEN_HOP  # The trunk runs on all of an example, so a longer one slows the step.


@dataclass(frozen=True, eq=False)
class Example:
    utterance: Tensor  # All its tokens, which the encoders read.
    span: slice  # The tokens that this example says.
    prosody: Prosody
    samples: Tensor  # [600 * frames]
    scored: Tensor  # [2 * frames], true where the losses are taken
    bandwidth_hz: float

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def make_examples(
    model: KokoroModel, speaker: Speaker, samples: Samples, text: str, language: str, cache: Path | None = None
) -> list[Example]:
    """Return nothing for a recording that is too short for its words."""
    utterances, samples = tokens_of(text, language, model.symbols), _tidied(samples)
    if cache is None:
        prosody = align(model.network, utterances, speaker, samples)
    else:
        key = hashlib.sha256(samples.tobytes() + torch.cat(utterances).numpy().tobytes()).hexdigest()[:32]
        path = cache / f"{key}.safetensors"
        try:
            prosody = Prosody(**safetensors.torch.load(path.read_bytes()))
        except (OSError, SafetensorError):
            if prosody := align(model.network, utterances, speaker, samples):
                write_bytes(path, safetensors.torch.save(vars(prosody)))
    return list(_cut(utterances, prosody, samples)) if prosody else []


def hold_out(examples: list[Example], duration_s: float) -> tuple[list[Example], Example]:
    """From a few seconds of speech, spare only a stretch: the one with the most speech in the longest example."""
    if not examples:
        raise SwaraError("The transcript has more words than the recording has room for. Correct it.")
    longest = max(examples, key=lambda example: example.duration_s)
    energy = longest.prosody.energy
    length = min(2 * round(duration_s * SAMPLE_RATE / TOKEN_HOP), len(energy) // 3)
    start = int(energy.clamp(max=0).unfold(0, length, 1).sum(dim=1).argmax())
    spared = torch.zeros_like(longest.scored)
    spared[start : start + length] = True
    others = [example for example in examples if example is not longest]
    return [*others, dataclasses.replace(longest, scored=~spared)], dataclasses.replace(longest, scored=spared)


def _tidied(samples: Samples) -> Samples:
    """Instance norm takes its statistics over time, so there must be about as much silence as Kokoro makes."""
    samples = at_level(high_pass(samples), LEVEL_DB)
    loud = np.flatnonzero(frame_levels_db(samples) >= speech_level_db(samples) - 30) * LEVEL_FRAME
    lead, tail = to_samples(_LEAD_S), to_samples(_TAIL_S)
    return np.pad(samples, (lead, tail + LEVEL_FRAME))[loud[0] : loud[-1] + LEVEL_FRAME + lead + tail]


def _cut(utterances: list[Tensor], prosody: Prosody, samples: Samples) -> Iterator[Example]:
    audio, top_hz = torch.from_numpy(samples), bandwidth_hz(samples)
    edges = [0, *prosody.durations.cumsum(0).tolist()]
    offset = 0
    for tokens in utterances:
        own = edges[offset : offset + len(tokens) + 1]
        for first, last in itertools.pairwise(_cuts(own, prosody.energy)):
            start, end = own[first], own[last]
            durations = prosody.durations[offset + first : offset + last]
            part = Prosody(durations, prosody.pitch_hz[2 * start : 2 * end], prosody.energy[2 * start : 2 * end])
            scored = torch.ones(2 * (end - start), dtype=torch.bool)
            yield Example(tokens, slice(first, last), part, audio[start * TOKEN_HOP : end * TOKEN_HOP], scored, top_hz)
        offset += len(tokens)


def _cuts(edges: list[int], energy: Tensor) -> list[int]:
    """Return tokens that share an utterance into nearly equal parts, each cut where it is quietest."""
    length = edges[-1] - edges[0]
    num_parts, inner = math.ceil(length / _MAX_FRAMES), torch.tensor(edges[1:-1])
    cuts = {0, len(edges) - 1}
    for part in range(1, num_parts):
        distance = (inner - edges[0] - part * length / num_parts).abs() / _MAX_FRAMES
        cuts.add(1 + int((energy[2 * inner] + 200 * distance**2).argmin()))
    return sorted(cuts)
