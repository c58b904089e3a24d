"""Turns a recording and its words into what the network would have to be given to say them the same way."""

import functools
from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch
import torchaudio
from torch import Tensor

from engine.audio.pitch import track_pitch
from engine.audio.spec import Samples
from engine.models.kokoro.decoder import CONTOUR_HOP, TOKEN_HOP
from engine.models.kokoro.intonation import VOICED_HZ
from engine.models.kokoro.network import KokoroNetwork, Prosody
from engine.models.kokoro.pairing import sound_features
from engine.models.kokoro.rendering import plan_prosody
from engine.models.kokoro.speaker import Speaker
from engine.recognition.warping import cosine_similarities, warping_path
from engine.storage.assets import shipped


@dataclass(frozen=True, eq=False)
class Example:
    tokens: Tensor
    prosody: Prosody
    samples: Tensor  # [600 * frames]


@functools.cache
def _sound_map() -> dict[str, Tensor]:
    """Two linear maps into one space, so that the trunk's plan can be compared with a recording without speaking it."""
    return {
        name: x.float() for name, x in safetensors.torch.load_file(shipped("assets") / "sound_map.safetensors").items()
    }


@torch.no_grad()
def align(
    network: KokoroNetwork, utterances: list[Tensor], speaker: Speaker, samples: Samples, sounds: Tensor | None = None
) -> list[Example]:
    """Share out a recording among the utterances that it says. `sounds` are its `sound_features`, if already made."""
    plans = [plan_prosody(network, tokens, speaker) for tokens in utterances]
    on_device = (tokens.to(network.device) for tokens in utterances)
    planned = [network.features(t, plan, speaker.style_for(t)).cpu() for t, plan in zip(on_device, plans, strict=True)]
    num_frames = len(samples) // TOKEN_HOP
    heard = (sound_features(samples) if sounds is None else sounds)[: 2 * num_frames] @ _sound_map()["from_wav2vec2"]
    expected = torch.cat([part - part.mean(dim=0) for part in planned]) @ _sound_map()["from_trunk"]
    path = warping_path((1 - cosine_similarities(expected, heard)).numpy())

    planned_ends = 2 * torch.cat([plan.durations.cpu() for plan in plans]).cumsum(0).numpy()
    durations = _at_least_one(path[path[:, 0].searchsorted(planned_ends[:-1]), 1] / 2, num_frames)
    if durations is None:
        return []
    planned_voiced = torch.cat([plan.pitch_hz.cpu() for plan in plans])[
        path[path[:, 1].searchsorted(range(len(heard))), 0]
    ]
    pitch = track_pitch(samples, CONTOUR_HOP)
    # The network keeps its pitch up through most consonants, where a tracker finds none.
    voiced = torch.from_numpy(pitch.voiced[: len(heard)]) | (planned_voiced > VOICED_HZ)
    pitch_hz, audio = torch.from_numpy(pitch.hz[: len(heard)]) * voiced, torch.from_numpy(samples)
    energy = _energy(audio)

    examples, start = [], 0
    for tokens, own in zip(utterances, durations.split([len(tokens) for tokens in utterances]), strict=True):
        end = start + int(own.sum())
        prosody = Prosody(own, pitch_hz[2 * start : 2 * end], energy[2 * start : 2 * end])
        examples.append(Example(tokens, prosody, audio[start * TOKEN_HOP : end * TOKEN_HOP]))
        start = end
    return examples


def _at_least_one(inner_ends: np.ndarray, num_frames: int) -> Tensor | None:
    """Return whole durations that end near `inner_ends`, or None if there are more tokens than frames."""
    spare = num_frames - len(inner_ends) - 1
    if spare < 0:
        return None
    ahead = np.arange(1, len(inner_ends) + 1)
    slack = inner_ends - ahead  # It must never fall. Where it does, the squeeze is shared between both sides.
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return torch.from_numpy(np.diff(slack.round().clip(0, spare) + ahead, prepend=0, append=num_frames)).long()


def _energy(samples: Tensor) -> Tensor:
    """As Kokoro was trained: with the filters that torchaudio makes by default, which are those for 16 kHz."""
    mel = torchaudio.transforms.MelSpectrogram(n_mels=80, n_fft=2048, win_length=1200, hop_length=CONTOUR_HOP)
    return (mel(samples) + 1e-5).norm(dim=0).log()
