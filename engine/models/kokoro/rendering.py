"""Utterances through the network, in a speaker's style, pitch and pace."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db, speech_level_db
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.models.controls import Controls
from engine.models.kokoro.cloning.analysis import Analysis
from engine.models.kokoro.cloning.intonation import filled_pitch, move_pitch
from engine.models.kokoro.directing import TokenDirections, paced
from engine.models.kokoro.network.batching import generate_together
from engine.models.kokoro.network.decoder import TOKEN_HOP
from engine.models.kokoro.network.layers import STYLE_SIZE
from engine.models.kokoro.network.network import KokoroNetwork, Prosody
from engine.models.kokoro.pauses import COMMA_S, silenced, with_pauses
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import Utterance
from engine.models.protocol import Rendered, TimedWord

_SILENCE_DB = 45.0  # Below the speech level.
_LEAD_S = 0.1
_TAIL_S = 0.1
_PARAGRAPH_S = 0.35  # How much longer the pause after a paragraph is than that after a sentence.


@dataclass(frozen=True, eq=False)
class Spoken:
    """The network's own output, before the timbre filter."""

    samples: Samples
    prosody: Prosody
    plan: Tensor  # The output of the trunk, on the CPU: [2 * frames, 512]

    @property
    def pitch_hz(self) -> Tensor:
        return filled_pitch(self.prosody.pitch_hz.cpu())


@torch.no_grad()
def plan_prosody(
    network: KokoroNetwork,
    tokens: Tensor,
    speaker: Speaker,
    speed: float = 1.0,
    directions: TokenDirections | None = None,
) -> Prosody:
    """Predict durations, pitch and energy, at the speaker's pace and pitch, and with their pauses."""
    tokens = tokens.to(network.device)
    style = speaker.style_for(tokens)[STYLE_SIZE:]
    context = network.prosody.context(network.albert(tokens), style)
    durations = whole_frames(network.prosody.durations(context), speaker.pace)
    durations = paced(durations, speed * directions.speed.to(network.device) if directions else speed)
    durations = with_pauses(tokens, durations, (speaker.pause_s or COMMA_S) / speed)
    prosody = silenced(tokens, Prosody(durations, *network.prosody.contours(context, durations, style)))
    if speaker.pitch_hz is not None:
        moved_hz = move_pitch(prosody.pitch_hz, speaker.pitch_hz, speaker.pitch_range)
        prosody = dataclasses.replace(prosody, pitch_hz=moved_hz)
    return directions.shifted(prosody) if directions else prosody


def whole_frames(durations: Tensor, speed: float | Tensor) -> Tensor:
    """Round predicted durations, at a speed, to the whole frames that the decoder takes."""
    return (durations / speed).round().clamp(min=1).long()


@torch.no_grad()
def say(network: KokoroNetwork, tokens: Tensor, prosody: Prosody, speaker: Speaker, seed: int = 0) -> Spoken:
    """Decode one utterance with the given prosody."""
    tokens = tokens.to(network.device)
    style = speaker.style_for(tokens)
    plan = network.features(tokens, prosody, style)
    samples = network.generator(plan, prosody.pitch_hz, style[:STYLE_SIZE], torch.Generator().manual_seed(seed))
    return Spoken(samples.numpy(), prosody, plan.cpu())


@torch.no_grad()
def say_together(
    network: KokoroNetwork,
    utterances: Sequence[Tensor],
    plans: Sequence[Prosody],
    speaker: Speaker,
    seed: int,
    precision: torch.dtype,
) -> list[Spoken]:
    """Decode several utterances in one batch."""
    utterances = [tokens.to(network.device) for tokens in utterances]
    styles = torch.stack([speaker.style_for(tokens) for tokens in utterances])
    features = list(map(network.features, utterances, plans, styles))
    pitches_hz = [plan.pitch_hz for plan in plans]
    made = generate_together(network.generator, features, pitches_hz, styles[:, :STYLE_SIZE], seed, precision)
    parts = zip(made, plans, features, strict=True)
    return [Spoken(samples.numpy(), prosody, plan.cpu()) for samples, prosody, plan in parts]


def render(
    network: KokoroNetwork, utterances: Sequence[Utterance], speaker: Speaker, controls: Controls
) -> list[Rendered]:
    """Speak utterances: in one batch on a GPU, and one at a time elsewhere."""
    tokens = [utterance.tokens for utterance in utterances]
    plans = [
        plan_prosody(network, utterance.tokens, speaker, controls.speed, TokenDirections.of(utterance))
        for utterance in utterances
    ]
    spoken: list[Spoken] = []
    if tokens and network.device.type == "cuda":
        with contextlib.suppress(torch.OutOfMemoryError):
            spoken = say_together(network, tokens, plans, speaker, controls.seed, torch.float16)
    # One at a time and in full precision takes less memory, and cannot overflow.
    if not spoken or not all(np.isfinite(part.samples).all() for part in spoken):
        spoken = [say(network, part, plan, speaker, controls.seed) for part, plan in zip(tokens, plans, strict=True)]
    return [_filtered(part, utterance, speaker, controls) for part, utterance in zip(spoken, utterances, strict=True)]


def pauses_between_chunks_s(speaker: Speaker) -> dict[str, float]:
    """Return the silence to add after a chunk, by its ending, for the pauses that a speaker has of their own."""
    pauses_s = {}
    if speaker.pause_s:
        pauses_s["clause"] = speaker.pause_s
    if speaker.sentence_pause_s:
        pauses_s["sentence"] = speaker.sentence_pause_s
        pauses_s["paragraph"] = speaker.sentence_pause_s + _PARAGRAPH_S
    return {ending: max(0.0, pause_s - _LEAD_S - _TAIL_S) for ending, pause_s in pauses_s.items()}


def _filtered(spoken: Spoken, utterance: Utterance, speaker: Speaker, controls: Controls) -> Rendered:
    """Apply the timbre filter, trim the silence at the ends, and time the words."""
    if not np.isfinite(spoken.samples).all():
        return Rendered(spoken.samples, ())
    start, end = _sounding_part(spoken.samples)
    samples = with_timbre(spoken, speaker, controls.strength)
    return Rendered(samples[start:end], timed_words(utterance, spoken.prosody, start, end))


def with_timbre(spoken: Spoken, speaker: Speaker, strength: float) -> Samples:
    """Return the network's output through the speaker's timbre filter, if they have one."""
    if not speaker.timbre or not strength:
        return spoken.samples
    return speaker.timbre.apply(Analysis.of(spoken.samples, spoken.pitch_hz), spoken.plan, strength).numpy()


def timed_words(utterance: Utterance, prosody: Prosody, start: int, end: int) -> tuple[TimedWord, ...]:
    """Return the times of an utterance's words within the samples from `start` to `end`."""
    edges = np.concatenate([[0], prosody.durations.cpu().cumsum(0).numpy()]) * TOKEN_HOP
    times_s = ((edges.clip(start, end) - start) / SAMPLE_RATE).tolist()
    return tuple(TimedWord(text, times_s[first], times_s[last]) for text, first, last in utterance.words)


def _sounding_part(samples: Samples) -> tuple[int, int]:
    """Return the first and last sample to keep."""
    loud = np.flatnonzero(frame_levels_db(samples) >= speech_level_db(samples) - _SILENCE_DB) * LEVEL_FRAME
    return max(0, loud[0] - to_samples(_LEAD_S)), min(len(samples), loud[-1] + LEVEL_FRAME + to_samples(_TAIL_S))
