"""Aligns a recording with its phonemes, to extract the durations, F0 and energy that would make Kokoro say it so.

Kokoro's decoder features and the recording's wav2vec2 features are projected into one space, and aligned by DTW.
Where the words are not known, frames are paired with their nearest neighbours in wav2vec2's features.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
import torchaudio
from torch import Tensor

from engine.audio.analysis.measures import LEVEL_FRAME, at_level, frame_levels_db, high_pass, speech_level_db
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.models.kokoro.network.decoder import CONTOUR_HOP, TOKEN_HOP, Prosody
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.rendering import SILENT_ENERGY, VOICED_HZ, decoder_features, predict_prosody
from engine.models.kokoro.speaker import Speaker
from engine.recognition.warping import cosine_similarities, warping_path
from engine.recognition.wav2vec2 import FIRST_FRAME_S, FRAME_S, load_wav2vec2
from engine.storage.workspace import shipped

_NUM_NEIGHBOURS = 3
_PIECE = 18 * SAMPLE_RATE  # Encoding more at once would set the peak of memory.
_LEVEL_DB = -19.0  # At this speech level, a recording's energy spans what the network predicts.
# About the silence that Kokoro puts round an utterance.
_LEAD_S = 0.3
_TAIL_S = 0.45
# How far under a vowel's energy a frame is wholly a pause, and wholly not one.
_SILENT_BELOW = 13.0
_SOUNDING_BELOW = 9.0


def sound_features(samples: Samples, span: tuple[int, int] | None = None) -> Tensor:
    """Return wav2vec2's features on the envelope's frames: [frames, 768].

    The frames cover `span`, in samples, or else the recording. Outside the recording, its nearest end is repeated.
    """
    start, end = span or (0, len(samples))
    times_s = []
    features = []
    offset = 0
    for piece in np.array_split(samples, math.ceil(len(samples) / _PIECE)):
        features.append(load_wav2vec2().features(piece))
        times_s.append(offset / SAMPLE_RATE + FIRST_FRAME_S + FRAME_S * np.arange(len(features[-1])))
        offset += len(piece)
    joined = torch.cat(features)
    wanted_s = np.arange(start, end + 1, CONTOUR_HOP) / SAMPLE_RATE
    position = torch.from_numpy(np.interp(wanted_s, np.concatenate(times_s), np.arange(len(joined)))).float()
    return torch.lerp(joined[position.long()], joined[position.ceil().long()], position.frac()[:, None])


def pair_by_sound(model: Tensor, real: Tensor) -> Tensor:
    """Pair each real frame with its nearest neighbours among the model's: [model frames, real frames]."""
    similarities = cosine_similarities(model, real)
    return torch.zeros_like(similarities).scatter_(0, similarities.topk(_NUM_NEIGHBOURS, dim=0).indices, 1.0)


@functools.cache
def _sound_map() -> dict[str, Tensor]:
    """Load the matrices that project decoder features [512] and wav2vec2 features [768] into one space."""
    stored = safetensors.torch.load_file(shipped("assets") / "sound_map.safetensors")
    return {name: matrix.float() for name, matrix in stored.items()}


def warp_to_recording(
    network: KokoroNetwork, utterances: Sequence[Tensor], speaker: Speaker, sounds: Tensor
) -> tuple[list[Prosody], np.ndarray, np.ndarray]:
    """Align Kokoro's reading of the utterances with a recording's `sound_features` by DTW. No waveform is made.

    Return the predicted prosodies, the path [steps, 2] of predicted and recorded frames, and the similarity along it.
    """
    prosodies = [predict_prosody(network, tokens, speaker) for tokens in utterances]
    parts = [decoder_features(network, *pair, speaker).cpu() for pair in zip(utterances, prosodies, strict=True)]
    predicted = torch.cat([part - part.mean(dim=0) for part in parts]) @ _sound_map()["from_trunk"]
    similarities = cosine_similarities(predicted, sounds @ _sound_map()["from_wav2vec2"]).numpy()
    path = warping_path(1 - similarities)
    return prosodies, path, similarities[*path.T]


def align(
    network: KokoroNetwork, utterances: list[Tensor], speaker: Speaker, samples: Samples, sounds: Tensor | None = None
) -> Prosody | None:
    """Return the prosody of the utterances end to end, or None if the recording is too short to hold them.

    `sounds` are the recording's `sound_features`, if the caller has them.
    """
    num_frames = len(samples) // TOKEN_HOP
    if sum(map(len, utterances)) > num_frames:
        return None
    recorded = (sound_features(samples) if sounds is None else sounds)[: 2 * num_frames]
    prosodies, path, _ = warp_to_recording(network, utterances, speaker, recorded)
    predicted_ends = 2 * torch.cat([prosody.durations for prosody in prosodies]).cumsum(0).numpy()
    durations = _at_least_one(path[path[:, 0].searchsorted(predicted_ends[:-1]), 1] / 2, num_frames)
    predicted_frames = path[path[:, 1].searchsorted(range(len(recorded))), 0]
    predicted_hz = torch.cat([prosody.pitch_hz for prosody in prosodies])[predicted_frames]
    pitch = track_pitch(samples, CONTOUR_HOP)
    # The network keeps its pitch up through most consonants, where a tracker finds none.
    voiced = torch.from_numpy(pitch.voiced[: len(recorded)]) | (predicted_hz > VOICED_HZ)
    energy = _energy(torch.from_numpy(samples))[: len(recorded)]
    return Prosody(durations, torch.from_numpy(pitch.hz[: len(recorded)]) * voiced, energy)


def level_and_trim(samples: Samples) -> Samples:
    """Level a recording, and leave about as much silence at its ends as Kokoro makes.

    Instance norm takes its statistics over time, so the share of silence matters.
    """
    samples = levelled(samples)
    return cut_padded(samples, *spoken_span(samples))


def levelled(samples: Samples) -> Samples:
    """Return a recording without its rumble, at the level that the network expects."""
    return at_level(high_pass(samples), _LEVEL_DB)


def spoken_span(samples: Samples) -> tuple[int, int]:
    """Return the start and end of a recording's speech with Kokoro's silence round it. They may lie outside it."""
    loud_starts = np.flatnonzero(frame_levels_db(samples) >= speech_level_db(samples) - 30) * LEVEL_FRAME
    return loud_starts[0] - to_samples(_LEAD_S), loud_starts[-1] + LEVEL_FRAME + to_samples(_TAIL_S)


def cut_padded(samples: Samples, start: int, end: int) -> Samples:
    """Return the samples from `start` to `end`, with silence for what lies outside them."""
    return np.pad(samples, (max(0, -start), max(0, end - len(samples))))[max(0, start) :][: end - start]


def split_prosody(prosody: Prosody, utterances: Sequence[Tensor]) -> list[Prosody]:
    """Divide what `align` returned among its utterances."""
    durations = prosody.durations.split([len(tokens) for tokens in utterances])
    lengths = [2 * int(part.sum()) for part in durations]
    return list(map(Prosody, durations, prosody.pitch_hz.split(lengths), prosody.energy.split(lengths)))


def _at_least_one(inner_ends: np.ndarray, num_frames: int) -> Tensor:
    """Return whole durations that end near `inner_ends`."""
    spare = num_frames - len(inner_ends) - 1
    ahead = np.arange(1, len(inner_ends) + 1)
    slack = inner_ends - ahead  # It must never fall. Where it does, the squeeze is shared between both sides.
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return torch.from_numpy(np.diff(slack.round().clip(0, spare) + ahead, prepend=0, append=num_frames)).long()


def _energy(samples: Tensor) -> Tensor:
    """Return each frame's energy, with pauses made silent.

    Kokoro was trained with torchaudio's default filters, which are those for 16 kHz, so they are used here too.
    """
    mel = torchaudio.transforms.MelSpectrogram(n_mels=80, n_fft=2048, win_length=1200, hop_length=CONTOUR_HOP)
    energy = (mel(samples) + 1e-5).norm(dim=0).log()
    vowel_energy = energy.quantile(0.95)
    silent = vowel_energy - _SILENT_BELOW
    sounding = vowel_energy - _SOUNDING_BELOW
    return torch.lerp(torch.tensor(SILENT_ENERGY), energy, ((energy - silent) / (sounding - silent)).clamp(0, 1))
