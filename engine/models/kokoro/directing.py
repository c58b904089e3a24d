"""Makes Kokoro follow the marks in a text, through the durations, pitch and energy that its decoder is given."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from engine.models.kokoro.network.network import Prosody
from engine.models.kokoro.utterances import Utterance
from engine.text.directing.direction import PLAIN

# What the usual emphasis does to a word.
_EMPHASIS_SLOWING = 0.28
_EMPHASIS_SEMITONES = 3.0
_EMPHASIS_ENERGY = 0.6
_GLIDE_FRAMES = 7  # Of the contours. A change of pitch takes this long, or it would be a break in the voice.


@dataclass(frozen=True, eq=False)
class TokenDirections:
    """What the marks ask of each token. Each is [tokens]."""

    speed: Tensor
    semitones: Tensor
    energy: Tensor

    @classmethod
    def of(cls, utterance: Utterance) -> "TokenDirections | None":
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
    stepped = values.to(prosody.durations.device).repeat_interleave(2 * prosody.durations)
    return functional.avg_pool1d(stepped[None], _GLIDE_FRAMES, 1, _GLIDE_FRAMES // 2, count_include_pad=False)[0]
