"""Recordings as what Kokoro would have to be given to say them: phonemes, with their real timing, pitch and energy."""

import contextlib
import dataclasses
import hashlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from engine.audio.analysis.measures import (
    bandwidth_hz,
)
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.models.kokoro.cloning.alignment import align, level_and_trim
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.network.decoder import TOKEN_HOP
from engine.models.kokoro.network.network import Prosody
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import tokens_of
from engine.storage.atomic import write_bytes

CACHE_FOLDER = "aligned-1"
_MAX_FRAMES = 6 * SAMPLE_RATE // TOKEN_HOP  # The trunk runs on all of an example, so a longer one slows the step.


@dataclass(frozen=True, eq=False)
class Example:
    """A few seconds of a recording, aligned with its phonemes."""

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
    """Align a recording with its text and cut it into examples. One that is too short for its words gives none.

    `cache` is a folder that keeps the alignments.
    """
    utterances = tokens_of(text, language, model.symbols, speaker.accent)
    samples = level_and_trim(samples)
    if cache is None:
        prosody = align(model.network, utterances, speaker, samples)
    else:
        prosody = _cached_alignment(model, utterances, speaker, samples, cache)
    if prosody is None:
        return []
    return list(_cut(utterances, prosody, samples))


def hold_out(examples: list[Example], duration_s: float) -> tuple[list[Example], Example]:
    """Split a few seconds of speech into training examples and one held-out example.

    Only a stretch can be spared: the one with the most speech in the longest example.
    """
    if not examples:
        raise SwaraError("The transcript has more words than the recording has room for. Correct it.")
    longest = max(examples, key=lambda example: example.duration_s)
    energy = longest.prosody.energy
    length = min(2 * round(duration_s * SAMPLE_RATE / TOKEN_HOP), len(energy) // 3)
    speech_by_start = energy.clamp(max=0).unfold(0, length, 1).sum(dim=1)
    start = int(speech_by_start.argmax())
    is_held_out = torch.zeros_like(longest.scored)
    is_held_out[start : start + length] = True
    train = [example for example in examples if example is not longest]
    train.append(dataclasses.replace(longest, scored=~is_held_out))
    return train, dataclasses.replace(longest, scored=is_held_out)


def _cached_alignment(
    model: KokoroModel, utterances: list[Tensor], speaker: Speaker, samples: Samples, cache: Path
) -> Prosody | None:
    key = hashlib.sha256(samples.tobytes() + torch.cat(utterances).numpy().tobytes()).hexdigest()[:32]
    path = cache / f"{key}.safetensors"
    with contextlib.suppress(OSError, SafetensorError):
        return Prosody(**safetensors.torch.load(path.read_bytes()))
    prosody = align(model.network, utterances, speaker, samples)
    if prosody is not None:
        write_bytes(path, safetensors.torch.save(vars(prosody)))
    return prosody


def _cut(utterances: list[Tensor], prosody: Prosody, samples: Samples) -> Iterator[Example]:
    """Yield each utterance of an aligned recording, in parts of about `_MAX_FRAMES` at most."""
    audio = torch.from_numpy(samples)
    top_hz = bandwidth_hz(samples)
    all_edges = [0, *prosody.durations.cumsum(0).tolist()]  # The frame at which each token starts, and the end.
    offset = 0
    for tokens in utterances:
        edges = all_edges[offset : offset + len(tokens) + 1]
        for first, last in itertools.pairwise(_cut_points(edges, prosody.energy)):
            start = edges[first]
            end = edges[last]
            yield Example(
                utterance=tokens,
                span=slice(first, last),
                prosody=Prosody(
                    durations=prosody.durations[offset + first : offset + last],
                    pitch_hz=prosody.pitch_hz[2 * start : 2 * end],
                    energy=prosody.energy[2 * start : 2 * end],
                ),
                samples=audio[start * TOKEN_HOP : end * TOKEN_HOP],
                scored=torch.ones(2 * (end - start), dtype=torch.bool),
                bandwidth_hz=top_hz,
            )
        offset += len(tokens)


def _cut_points(edges: list[int], energy: Tensor) -> list[int]:
    """Return the tokens that divide an utterance into nearly equal parts, each cut where it is quietest."""
    num_frames = edges[-1] - edges[0]
    num_parts = math.ceil(num_frames / _MAX_FRAMES)
    inner_edges = torch.tensor(edges[1:-1])
    cuts = {0, len(edges) - 1}
    for part in range(1, num_parts):
        distance = (inner_edges - edges[0] - part * num_frames / num_parts).abs() / _MAX_FRAMES
        cost = energy[2 * inner_edges] + 200 * distance**2
        cuts.add(1 + int(cost.argmin()))
    return sorted(cuts)
