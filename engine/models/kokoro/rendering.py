"""Speaks utterances with Kokoro: predicts their prosody, edits it, decodes it and applies the timbre filter.

The edits are to durations [tokens], and to F0 and energy [2 * frames]. They give the speaker's pace and pitch, follow
the marks in the text, and make the pauses.

Kokoro says each sound about one token early. The token of a phrase's last phoneme therefore holds only the release of
that sound, and then the silence after it. Where the energy stays high in that token, the decoder invents a sound to
fill it, most often an "s". A blend of styles predicts such an energy, so it is brought down.
"""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db, speech_level_db
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.models.controls import Controls
from engine.models.kokoro.filters.envelope import Analysis
from engine.models.kokoro.network.decoder import CONTOUR_HOP, TOKEN_HOP, Prosody
from engine.models.kokoro.network.layers import STYLE_SIZE
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.utterances import Utterance
from engine.models.protocol import Rendered, TimedWord
from engine.text.direction import PLAIN

VOICED_HZ = 45.0  # The model's contour falls through the values below this on its way to unvoiced.
_USUAL_HZ = 150.0

FRAMES_PER_S = SAMPLE_RATE / TOKEN_HOP
COMMA_S = 0.24  # For a voice that has no pause length of its own.
# The marks that are pauses, by their tokens in Kokoro's vocabulary, each with its length in commas.
MARK_TOKENS = {";": 1, ":": 2, ",": 3, "!": 5, "?": 6, "—": 9, "…": 10}
_COMMAS = {";": 1.3, ":": 1.3, ",": 1.0, "!": 1.0, "?": 1.0, "—": 1.25, "…": 1.7}
_COMMAS_BY_TOKEN = {MARK_TOKENS[mark]: length for mark, length in _COMMAS.items()}
SPACE_TOKEN = 16  # The tokens after it are phonemes.
ASPIRATION_TOKEN = 162  # ʰ, which takes no time of its own: the token before it holds a silence.

SILENT_ENERGY = -9.5
_LOUD_ENERGY = 9.0
# In frames of a duration: how long the last sound may go on, and then how long it takes to fade.
_RELEASE_FRAMES = 1.5
_FADE_FRAMES = 3.0
_SOUNDING_FRAMES = 3  # Of a phrase's last token, with that release and fade.
_RISE_FRAMES = 1.5
_MIN_GAP_FRAMES = 2  # For the token before a phrase, which holds its first sound.

_SILENCE_DB = 45.0  # Below the speech level.
_LEAD_S = 0.1
_TAIL_S = 0.1
_SETTLING_FRAMES = 10  # Of the contours. From the end of a fade to that of the tail, at the most.
_PARAGRAPH_S = 0.35  # How much longer the pause after a paragraph is than that after a sentence.

# What the usual emphasis does to a word.
_EMPHASIS_SLOWING = 0.28
_EMPHASIS_SEMITONES = 3.0
_EMPHASIS_ENERGY = 0.6
_GLIDE_FRAMES = 7  # Of the contours. A change of pitch takes this long, or it would be a break in the voice.


@dataclass(frozen=True, eq=False)
class _TokenDirections:
    """What the marks ask of each token. Each is [tokens]."""

    speed: Tensor
    semitones: Tensor
    energy: Tensor

    @classmethod
    def of(cls, utterance: Utterance) -> "_TokenDirections | None":
        """Spread each word's direction over its tokens. Return None if no word has one."""
        if all(direction == PLAIN for direction in utterance.directions):
            return None
        speed = torch.ones(len(utterance.tokens))
        semitones = torch.zeros_like(speed)
        energy = torch.zeros_like(speed)
        for (_, first, stop), direction in zip(utterance.words, utterance.directions, strict=True):
            # Kokoro says each sound about one token early, so a word starts in the space before it.
            semitones[first - 1 : stop] = direction.pitch + _EMPHASIS_SEMITONES * direction.emphasis
            energy[first - 1 : stop] = _EMPHASIS_ENERGY * direction.emphasis
            speed[max(1, first - 1) : stop] = direction.speed / (1 + _EMPHASIS_SLOWING * direction.emphasis)
        return cls(speed, semitones, energy)

    def shifted(self, prosody: Prosody) -> Prosody:
        """Return the prosody with its pitch and energy moved. Its durations are kept."""
        semitones = _along_contour(self.semitones, prosody)
        energy = _along_contour(self.energy, prosody) * (prosody.energy > 0)  # A pause stays silent.
        return Prosody(prosody.durations, prosody.pitch_hz * 2 ** (semitones / 12), prosody.energy + energy)


def paced(durations: Tensor, speed: Tensor | float) -> Tensor:
    """Return whole durations at a speed, or at one for each token.

    What rounding takes from one token is carried on to the next. Most last two or three frames, so rounding each alone
    would make the pace jump.
    """
    wanted_ends = (durations / speed).cumsum(dim=0).round()
    return wanted_ends.diff(prepend=wanted_ends.new_zeros(1)).clamp(min=1).long()


def _along_contour(values: Tensor, prosody: Prosody) -> Tensor:
    """Lay a value for each token out in time, and smooth it: [tokens] -> [2 * frames]."""
    stepped = values.repeat_interleave(2 * prosody.durations)
    return functional.avg_pool1d(stepped[None], _GLIDE_FRAMES, 1, _GLIDE_FRAMES // 2, count_include_pad=False)[0]


@dataclass(frozen=True)
class Pause:
    """A pause inside an utterance."""

    last: int  # The token of the last phoneme before it.
    mark: int  # The token of its first mark.
    following: int  # The token of the first phoneme after it.
    commas: float  # Its length, in commas.


def find_pauses(tokens: Tensor) -> list[Pause]:
    """Return the pauses that an utterance's marks ask for. Marks that stand together make one pause."""
    ids = tokens.tolist()
    pauses = []
    for last, following in itertools.pairwise(_phoneme_places(tokens)):
        marks = [place for place in range(last + 1, following) if ids[place] in _COMMAS_BY_TOKEN]
        if marks:
            pauses.append(Pause(last, marks[0], following, max(_COMMAS_BY_TOKEN[ids[place]] for place in marks)))
    return pauses


def _with_pauses(tokens: Tensor, durations: Tensor, comma_s: float) -> Tensor:
    """Lengthen the durations [tokens] so that each pause has room for its silence."""
    durations = durations.clone()
    for pause in find_pauses(tokens):
        num_frames = _SOUNDING_FRAMES + round(pause.commas * comma_s * FRAMES_PER_S)
        if durations[pause.last] < _SOUNDING_FRAMES + 1:  # The model ran on, so it did not slow down either.
            durations[max(1, pause.last - 2) : pause.last] += 1
        durations[pause.last].clamp_(min=num_frames)
        durations[pause.following - 1].clamp_(min=_MIN_GAP_FRAMES)
    return durations


def _silenced(tokens: Tensor, prosody: Prosody) -> Prosody:
    """Bring the energy down to silence in each pause and after the last word, and take the pitch out there."""
    phonemes = _phoneme_places(tokens)
    if not phonemes:
        return prosody
    starts = [0, *prosody.durations.cumsum(0).tolist()]
    frames = torch.arange(len(prosody.energy)) / 2

    def fading_after(token: int) -> Tensor:
        return 1 - (frames - starts[token] - _RELEASE_FRAMES) / _FADE_FRAMES

    allowed = fading_after(phonemes[-1])  # 1 or more in speech, and 0 or less in silence.
    for pause in find_pauses(tokens):
        rising = (frames - starts[pause.mark]) / _RISE_FRAMES
        allowed = allowed.minimum(fading_after(pause.last).maximum(rising))
    ceiling = SILENT_ENERGY + (_LOUD_ENERGY - SILENT_ENERGY) * allowed.clamp(min=0)
    return Prosody(prosody.durations, prosody.pitch_hz * (allowed > -0.5), prosody.energy.minimum(ceiling))


def sounding_frames(tokens: Tensor, durations: Tensor) -> Tensor:
    """Return how many frames hold speech, without the pauses and the silent ends: [..., tokens] -> [...]."""
    phonemes = _phoneme_places(tokens)
    last = phonemes[-1] if phonemes else 0
    counted = durations[..., : last + 1].clone()
    for token in (0, last, *(pause.last for pause in find_pauses(tokens))):
        counted[..., token].clamp_(max=_SOUNDING_FRAMES)
    return counted.sum(dim=-1)


def _phoneme_places(tokens: Tensor) -> list[int]:
    """Return the places of the tokens that are phonemes."""
    return ((tokens > SPACE_TOKEN) & (tokens != ASPIRATION_TOKEN)).nonzero()[:, 0].tolist()


@dataclass(frozen=True, eq=False)
class Spoken:
    """The network's own output, before the timbre filter."""

    samples: Samples
    prosody: Prosody
    features: Tensor  # The decoder features, on the network's device: [2 * frames, 512]

    @property
    def pitch_hz(self) -> Tensor:
        """F0, with its median in the unvoiced frames."""
        pitch_hz = self.prosody.pitch_hz
        voiced = pitch_hz > VOICED_HZ
        return torch.where(voiced, pitch_hz, pitch_hz[voiced].median() if voiced.any() else _USUAL_HZ)


@torch.no_grad()
def predict_prosodies(
    network: KokoroNetwork,
    utterances: Sequence[Tensor],
    speaker: Speaker,
    speed: float = 1.0,
    directions: Sequence[_TokenDirections | None] = (),
) -> list[Prosody]:
    """Predict durations, F0 and energy in one batch, at the speaker's pace and pitch, and with their pauses."""
    directions = directions or [None] * len(utterances)
    styles = speaker.styles_for(utterances, network.device)
    context, predicted = network.predict_durations(utterances, styles)
    durations = []
    for tokens, row, directed in zip(utterances, predicted, directions, strict=True):
        row = paced(whole_frames(row, speaker.pace), speed * directed.speed if directed else speed)
        durations.append(_with_pauses(tokens, row, (speaker.pause_s or COMMA_S) / speed))
    prosodies = map(_silenced, utterances, network.predict_contours(context, durations, styles))
    edited = []
    for prosody, directed in zip(prosodies, directions, strict=True):
        if speaker.pitch_hz is not None:
            moved_hz = _move_pitch(prosody.pitch_hz, speaker.pitch_hz, speaker.pitch_range)
            prosody = dataclasses.replace(prosody, pitch_hz=moved_hz)
        edited.append(directed.shifted(prosody) if directed else prosody)
    return edited


def predict_prosody(network: KokoroNetwork, tokens: Tensor, speaker: Speaker) -> Prosody:
    """Predict the prosody of one utterance."""
    return predict_prosodies(network, [tokens], speaker)[0]


@torch.no_grad()
def decoder_features(network: KokoroNetwork, tokens: Tensor, prosody: Prosody, speaker: Speaker) -> Tensor:
    """Return one utterance's decoder features, without making its waveform: [2 * frames, 512]."""
    return network.decoder_features([tokens], [prosody], speaker.styles_for([tokens], network.device))[0]


def _move_pitch(pitch_hz: Tensor, median_hz: float, range_scale: float) -> Tensor:
    """Move an F0 contour to a new median, and scale its rises and falls. Unvoiced frames stay as they are."""
    voiced = pitch_hz > VOICED_HZ
    if not voiced.any():
        return pitch_hz
    log_pitch = pitch_hz.clamp(min=VOICED_HZ).log()
    moved = math.log(median_hz) + range_scale * (log_pitch - log_pitch[voiced].median())
    return torch.where(voiced, moved.exp().clamp(min=VOICED_HZ + 1), pitch_hz)


def whole_frames(durations: Tensor, speed: float | Tensor) -> Tensor:
    """Round predicted durations, at a speed, to the whole frames that the decoder takes."""
    return (durations / speed).round().clamp(min=1).long()


def say(network: KokoroNetwork, tokens: Tensor, prosody: Prosody, speaker: Speaker, seed: int = 0) -> Spoken:
    """Decode one utterance with the given prosody."""
    return say_together(network, [tokens], [prosody], speaker, seed)[0]


@torch.no_grad()
def say_together(
    network: KokoroNetwork,
    utterances: Sequence[Tensor],
    prosodies: Sequence[Prosody],
    speaker: Speaker,
    seed: int,
    precision: torch.dtype = torch.float32,
    num_silent: int = 0,
) -> list[Spoken]:
    """Decode utterances in one batch. `precision` is that of the generator's products, nine tenths of the work.

    `num_silent` is as for the generator.
    """
    styles = speaker.styles_for(utterances, network.device)
    features = network.decoder_features(utterances, prosodies, styles)
    generators = [torch.Generator().manual_seed(seed) for _ in utterances]
    pitches_hz = [prosody.pitch_hz for prosody in prosodies]
    with contextlib.nullcontext() if precision == torch.float32 else torch.autocast(network.device.type, precision):
        made = network.generator(features, pitches_hz, styles[:, :STYLE_SIZE], generators, num_silent=num_silent)
    samples = made.cpu().numpy()
    return [
        Spoken(samples[row, : CONTOUR_HOP * len(prosody.pitch_hz)], prosody, features[row, : len(prosody.pitch_hz)])
        for row, prosody in enumerate(prosodies)
    ]


def render(
    network: KokoroNetwork, utterances: Sequence[Utterance], speaker: Speaker, controls: Controls
) -> list[Rendered]:
    """Speak utterances: in one batch and in half precision with CUDA, and one at a time elsewhere."""

    def speak(batch: Sequence[Utterance], precision: torch.dtype) -> list[Spoken]:
        tokens = [utterance.tokens for utterance in batch]
        prosodies = predict_prosodies(network, tokens, speaker, controls.speed, list(map(_TokenDirections.of, batch)))
        return say_together(network, tokens, prosodies, speaker, controls.seed, precision, _silent_end(prosodies[0]))

    spoken: list[Spoken] = []
    if utterances and network.device.type == "cuda":
        with contextlib.suppress(torch.OutOfMemoryError):
            spoken = speak(utterances, torch.float16)
    # One at a time and in full precision takes less memory, and cannot overflow.
    if not spoken or not all(np.isfinite(part.samples).all() for part in spoken):
        spoken = [speak([utterance], torch.float32)[0] for utterance in utterances]
    return [_filtered(part, utterance, speaker, controls) for part, utterance in zip(spoken, utterances, strict=True)]


def _silent_end(prosody: Prosody) -> int:
    """Return how many frames of the contours at the end are silent, and are past the tail that is kept."""
    sounding = (prosody.energy > SILENT_ENERGY).nonzero()
    end = int(sounding[-1]) + 1 if len(sounding) else len(prosody.energy)
    return max(0, len(prosody.energy) - end - _SETTLING_FRAMES)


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
    if speaker.filter_strength is not None:
        strength *= speaker.filter_strength
    device = speaker.timbre.scale.device
    analysis = Analysis.of(spoken.samples, spoken.pitch_hz, device)
    return speaker.timbre.apply(analysis, spoken.features.to(device), strength).cpu().numpy()


def timed_words(utterance: Utterance, prosody: Prosody, start: int, end: int) -> tuple[TimedWord, ...]:
    """Return the times of an utterance's words within the samples from `start` to `end`."""
    edges = np.concatenate([[0], prosody.durations.cumsum(0).numpy()]) * TOKEN_HOP
    times_s = ((edges.clip(start, end) - start) / SAMPLE_RATE).tolist()
    return tuple(TimedWord(text, times_s[first], times_s[last]) for text, first, last in utterance.words)


def _sounding_part(samples: Samples) -> tuple[int, int]:
    """Return the first and last sample to keep."""
    loud = np.flatnonzero(frame_levels_db(samples) >= speech_level_db(samples) - _SILENCE_DB) * LEVEL_FRAME
    return max(0, loud[0] - to_samples(_LEAD_S)), min(len(samples), loud[-1] + LEVEL_FRAME + to_samples(_TAIL_S))
