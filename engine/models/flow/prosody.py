"""The flow model's prosody: each token's expected duration, F0 and energy, and sampled variation round those."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.layers import ConvStack, constant, zeroed
from engine.models.flow.reference import EncodedReference
from engine.models.sampling import solve_ode

MIDDLE_HZ = 160.0
PITCH_UNIT = 0.3  # A unit of pitch is this many nats.
SEMITONE = math.log(2) / 12 / PITCH_UNIT
DECIBEL = math.log(10) / 20  # A unit of energy is one nat of magnitude.
_USUAL_PATCHES = 2.5  # Of a token.
_REFERENCE_STRIDE = 4  # Of the reference's steps, one in so many is attended to.
_RESIDUAL_STDS = (0.5, 0.4, 0.7)  # Roughly those of log duration, pitch and energy round their expected values.
_NUM_STEPS = 8
_VARIATION = (0.1, 0.5, 0.3)  # How much of a sample of each is used. Uneven timing costs the most words.


@dataclass(frozen=True, eq=False)
class Prosody:
    """Each token's duration, F0 and energy: [batch, tokens]."""

    durations: Tensor  # In patches.
    pitch: Tensor  # Log F0, as `normalised_pitch` gives it.
    energy: Tensor

    def stacked(self) -> Tensor:
        """Return log duration, pitch and energy: [batch, tokens, 3]."""
        return torch.stack([self.durations.clamp(min=0.5).log(), self.pitch, self.energy], dim=2)


def normalised_pitch(hz: Tensor) -> Tensor:
    """Return log F0 in the model's units. Unvoiced frames get 0."""
    return (torch.where(hz > 0, hz, MIDDLE_HZ) / MIDDLE_HZ).log() / PITCH_UNIT


def with_log_f0(pitch: Tensor) -> Tensor:
    """Put the F0 of a pitch track [frames, 2], which is Hz and then voicing, in the model's units."""
    return torch.stack([normalised_pitch(pitch[:, 0]), pitch[:, 1]], dim=1)


class SentenceContext(nn.Module):
    """Lets each token attend to its whole sentence, and to the reference."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scalars = nn.Linear(5, width)
        num_heads = math.gcd(width // 8 if width % 8 == 0 else 1, 4)
        self.layer = nn.TransformerDecoderLayer(width, num_heads, width, 0.0, "gelu", batch_first=True, norm_first=True)

    def forward(self, x: Tensor, mask: Tensor, reference: EncodedReference) -> Tensor:
        frames = reference.frames
        assert frames is not None
        before = mask.cumsum(dim=1).float()
        length = before[:, -1:]
        place = torch.stack([before / length, before.log() / 4, (length - before + 1).log() / 4], dim=2)
        x = x + self.scalars(torch.cat([place, frames.pitch[:, None].expand(-1, x.shape[1], -1)], dim=2))
        memory, memory_mask = frames.features[:, ::_REFERENCE_STRIDE], frames.mask[:, ::_REFERENCE_STRIDE]
        return self.layer(x, memory, tgt_key_padding_mask=~mask, memory_key_padding_mask=~memory_mask)


class ProsodyPredictor(nn.Module):
    """Predicts each token's expected duration, F0 and energy, like FastSpeech 2's variance adaptor."""

    def __init__(self, width: int, dropout: float, has_context: bool) -> None:
        super().__init__()
        self.speaker = nn.Linear(width, width)
        self.context = SentenceContext(width) if has_context else None
        self.body = ConvStack(width, depth=2, kernel_size=9, dropout=dropout)
        self.output = zeroed(nn.Linear(width, 3))
        self.offset = zeroed(nn.Linear(width, 3))

    def forward(self, text: Tensor, mask: Tensor, reference: EncodedReference) -> tuple[Prosody, Tensor]:
        """Return the prosody, and the features [batch, tokens, width] that it was read from."""
        x = text + self.speaker(reference.speaker)[:, None]
        features = self.body(self.context(x, mask, reference) if self.context else x, mask)
        values = self.output(features) + self.offset(reference.speaker)[:, None]
        log_durations, pitch, energy = values.float().unbind(dim=2)
        if reference.frames:
            pitch = pitch + reference.frames.pitch[:, :1]
        return Prosody(_USUAL_PATCHES * log_durations.clamp(-4, 4).exp(), pitch, energy), features


class ProsodySampler(nn.Module):
    """Samples how a reading departs from the expected prosody, by flow matching over the tokens."""

    def __init__(self, text_width: int) -> None:
        super().__init__()
        width = max(8, text_width // 2)
        self.input_proj = nn.Linear(text_width + 4, width)
        self.body = ConvStack(width, depth=2, kernel_size=15)
        self.output = zeroed(nn.Linear(width, 3))

    def forward(self, x: Tensor, time: Tensor, features: Tensor, mask: Tensor) -> Tensor:
        """Return the velocity at `x` [batch, tokens, 3]. The network learns what a unit Gaussian leaves over."""
        t = time[:, None, None]
        variance = t**2 + (1 - t) ** 2
        inputs = torch.cat([x * variance.rsqrt(), (4 * t - 2).expand(-1, x.shape[1], 1), features], dim=2)
        return (2 * t - 1) / variance * x + self.output(self.body(self.input_proj(inputs), mask)).float()

    def errors(
        self, expected: Prosody, real: Prosody, features: Tensor, mask: Tensor, noise: Tensor, time: Tensor
    ) -> Tensor:
        """Return each token's flow-matching loss [batch, tokens]. It moves nothing outside the sampler."""
        stds = constant(noise.device, torch.tensor, _RESIDUAL_STDS)
        residual = ((real.stacked() - expected.stacked()) / stds).detach()
        velocity = self(torch.lerp(noise, residual, time[:, None, None]), time, features.detach(), mask)
        return (velocity - (residual - noise)).square().mean(dim=2)

    def sample(self, expected: Prosody, features: Tensor, noise: Tensor) -> Prosody:
        """Return one sentence's prosody, which keeps the expected length and mean pitch."""
        mask = torch.ones_like(expected.pitch, dtype=torch.bool)
        residual = solve_ode(lambda x, time: self(x, time[None], features, mask), noise, _NUM_STEPS)
        residual = residual * residual.new_tensor(_RESIDUAL_STDS) * residual.new_tensor(_VARIATION)
        timing, pitch, energy = (residual - residual.mean(dim=1, keepdim=True)).unbind(dim=2)
        durations = expected.durations * timing.exp()
        durations = durations * expected.durations.sum() / durations.sum()
        return Prosody(durations, expected.pitch + pitch, expected.energy + energy)
