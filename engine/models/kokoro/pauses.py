"""Makes Kokoro pause at punctuation, and fall silent when its words end.

Kokoro says each sound about one token early. The token of a phrase's last phoneme therefore holds only the release of
that sound, and then the silence after it. Where the energy stays high in that token, the decoder invents a sound to
fill it, most often an "s". A blend of styles predicts such an energy, so here it is brought down.
"""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor

from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.network.decoder import TOKEN_HOP
from engine.models.kokoro.network.network import Prosody

FRAMES_PER_S = SAMPLE_RATE / TOKEN_HOP
COMMA_S = 0.24  # For a voice that has no pause length of its own.
# The marks that are pauses, by their tokens in Kokoro's vocabulary, each with its length in commas.
MARK_TOKENS = {";": 1, ":": 2, ",": 3, "!": 5, "?": 6, "—": 9, "…": 10}
_COMMAS = {";": 1.3, ":": 1.3, ",": 1.0, "!": 1.0, "?": 1.0, "—": 1.25, "…": 1.7}
_COMMAS_BY_TOKEN = {MARK_TOKENS[mark]: length for mark, length in _COMMAS.items()}
SPACE_TOKEN = 16  # The tokens after it are phonemes.
ASPIRATION_TOKEN = 162  # ʰ, which takes no time of its own: the token before it holds a silence.

_SILENT_ENERGY = -9.5
_LOUD_ENERGY = 9.0
# In frames of a duration: how long the last sound may go on, and then how long it takes to fade.
_RELEASE_FRAMES = 1.5
_FADE_FRAMES = 3.0
_SOUNDING_FRAMES = 3  # Of a phrase's last token, with that release and fade.
_RISE_FRAMES = 1.5
_MIN_GAP_FRAMES = 2  # For the token before a phrase, which holds its first sound.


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
    for last, following in itertools.pairwise(_phonemes(tokens)):
        marks = [place for place in range(last + 1, following) if ids[place] in _COMMAS_BY_TOKEN]
        if marks:
            pauses.append(Pause(last, marks[0], following, max(_COMMAS_BY_TOKEN[ids[place]] for place in marks)))
    return pauses


def with_pauses(tokens: Tensor, durations: Tensor, comma_s: float) -> Tensor:
    """Lengthen the durations [tokens] so that each pause has room for its silence."""
    durations = durations.clone()
    for pause in find_pauses(tokens):
        num_frames = _SOUNDING_FRAMES + round(pause.commas * comma_s * FRAMES_PER_S)
        if durations[pause.last] < _SOUNDING_FRAMES + 1:  # The model ran on, so it did not slow down either.
            durations[max(1, pause.last - 2) : pause.last] += 1
        durations[pause.last].clamp_(min=num_frames)
        durations[pause.following - 1].clamp_(min=_MIN_GAP_FRAMES)
    return durations


def silenced(tokens: Tensor, prosody: Prosody) -> Prosody:
    """Bring the energy down to silence in each pause and after the last word, and take the pitch out there."""
    phonemes = _phonemes(tokens)
    if not phonemes:
        return prosody
    starts = [0, *prosody.durations.cumsum(0).tolist()]
    frames = torch.arange(len(prosody.energy), device=prosody.energy.device) / 2

    def fading_after(token: int) -> Tensor:
        return 1 - (frames - starts[token] - _RELEASE_FRAMES) / _FADE_FRAMES

    allowed = fading_after(phonemes[-1])  # 1 or more in speech, and 0 or less in silence.
    for pause in find_pauses(tokens):
        rising = (frames - starts[pause.mark]) / _RISE_FRAMES
        allowed = allowed.minimum(fading_after(pause.last).maximum(rising))
    ceiling = _SILENT_ENERGY + (_LOUD_ENERGY - _SILENT_ENERGY) * allowed.clamp(min=0)
    return Prosody(prosody.durations, prosody.pitch_hz * (allowed > -0.5), prosody.energy.minimum(ceiling))


def sounding_frames(tokens: Tensor, durations: Tensor) -> Tensor:
    """Return how many frames hold speech, without the pauses and the silent ends: [..., tokens] -> [...]."""
    phonemes = _phonemes(tokens)
    last = phonemes[-1] if phonemes else 0
    counted = durations[..., : last + 1].clone()
    for token in (0, last, *(pause.last for pause in find_pauses(tokens))):
        counted[..., token].clamp_(max=_SOUNDING_FRAMES)
    return counted.sum(dim=-1)


def _phonemes(tokens: Tensor) -> list[int]:
    """Return the places of the tokens that are phonemes."""
    return ((tokens > SPACE_TOKEN) & (tokens != ASPIRATION_TOKEN)).nonzero()[:, 0].tolist()
