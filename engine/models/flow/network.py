"""The flow model's parts joined into one module."""

import dataclasses
import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
import torch
import torchaudio
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from engine.audio.analysis.mel import OWN_BANDS, SETTINGS, MelBands
from engine.audio.spec import SAMPLE_RATE
from engine.layers import ConvStack, TimeConv, zeroed
from engine.models.flow.sizes import FlowSizes

# MERGED patches: The model works on patches of two mel frames, 47 a second.
PATCH_FRAMES = 2
PATCH_S = PATCH_FRAMES * SETTINGS.hop / SAMPLE_RATE


def to_patches(mels: Tensor, mask: Tensor, num_frames: int = PATCH_FRAMES) -> tuple[Tensor, Tensor]:
    """Stack frames: [batch, frames, mels] -> [batch, patches, num_frames * mels].

    Also return the patches' mask. A patch is real if its first frame is.
    """
    padded = functional.pad(mels * mask[..., None], (0, 0, 0, -mels.shape[1] % num_frames))
    return padded.unflatten(1, (-1, num_frames)).flatten(2), mask[:, ::num_frames]


def to_frames(patches: Tensor) -> Tensor:
    return patches.unflatten(-1, (PATCH_FRAMES, -1)).flatten(-3, -2)


def masked_mean(x: Tensor, weights: Tensor) -> Tensor:
    """Average over time with weights: [batch, time, channels] -> [batch, channels]."""
    return (x * weights[..., None]).sum(dim=1) / weights.sum(dim=1, keepdim=True).clamp(min=1e-6)


# MERGED aligner: Learns which patches say which token, by monotonic alignment search against a mean sound for each
# token.
_NUM_CEPSTRA = 14  # Too few to show the pitch.
_WIDTH = 96
_DIAGONAL_SPREAD = 0.08  # Of a clip's length.


class Aligner(nn.Module):
    """Predicts a token's sound from its neighbours alone. With a wider view it could learn any alignment at all."""

    def __init__(self, num_symbols: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(num_symbols, _WIDTH)
        self.neighbours = TimeConv(_WIDTH, _WIDTH, 3)
        self.sound = zeroed(nn.Linear(_WIDTH, _NUM_CEPSTRA))

    def forward(self, tokens: Tensor, token_mask: Tensor, patches: Tensor, mask: Tensor) -> Tensor:
        """Return how unlike each patch is to each token: [batch, patches, tokens]."""
        x = self.embedding(tokens)
        expected = self.sound(x + 0.5 * self.neighbours(x, token_mask).relu()).float()
        with torch.autocast(patches.device.type, enabled=False):
            recorded = _cepstra(patches, mask)
            distances = recorded.square().sum(2)[:, :, None] - 2 * recorded @ expected.mT
            distances = distances + expected.square().sum(2)[:, None]
        return distances / _NUM_CEPSTRA


def _cepstra(patches: Tensor, mask: Tensor) -> Tensor:
    """Return cepstra less the clip's mean and most of its spread, which removes the speaker and the room."""
    mels = patches.unflatten(2, (PATCH_FRAMES, -1)).mean(dim=2)
    cepstra = mels @ torchaudio.functional.create_dct(_NUM_CEPSTRA, mels.shape[2], "ortho").to(patches.device)
    cepstra = cepstra - masked_mean(cepstra, mask)[:, None]
    return cepstra / (masked_mean(cepstra.square(), mask)[:, None] + 1e-3) ** 0.3


def diagonal_cost(token_mask: Tensor, mask: Tensor) -> Tensor:
    """Return a cost for straying from an even pace, which starts the search off: [batch, patches, tokens]."""
    patches, tokens = ((real.cumsum(dim=1) - 0.5) / real.sum(dim=1, keepdim=True) for real in (mask, token_mask))
    return ((patches[:, :, None] - tokens[:, None]) / _DIAGONAL_SPREAD).square() / _NUM_CEPSTRA


def search_alignment(cost: Tensor, token_mask: Tensor, mask: Tensor) -> Tensor:
    """Return each patch's token on the cheapest path that gives every token a patch, in order: [batch, patches]."""
    costs = cost.detach().transpose(0, 1).cpu().numpy()
    num_patches, batch_size, num_tokens = costs.shape
    total = np.full((batch_size, 1 + num_tokens), np.inf, np.float32)
    total[:, 1] = costs[0, :, 0]
    advanced = np.zeros(costs.shape, bool)
    for patch in range(1, num_patches):
        np.less(total[:, :-1], total[:, 1:], out=advanced[patch])
        total[:, 1:] = np.minimum(total[:, :-1], total[:, 1:]) + costs[patch]
    advanced &= mask.T.cpu().numpy()[:, :, None]
    rows = np.arange(batch_size)
    token = token_mask.sum(dim=1).cpu().numpy() - 1
    path = np.empty((batch_size, num_patches), np.int64)
    for patch in reversed(range(num_patches)):
        path[:, patch] = token
        token = token - advanced[patch, rows, token]
    return torch.from_numpy(path).to(cost.device)


def token_sums(values: Tensor, path: Tensor, mask: Tensor, num_tokens: int) -> Tensor:
    """Add up [batch, patches] over each token's patches: [batch, tokens]."""
    return values.new_zeros(len(path), num_tokens).scatter_add(1, path, values * mask)


# MERGED prosody: Each token's duration, pitch and energy.
_MIDDLE_HZ = 160.0
_PITCH_UNIT = 0.3  # A unit of pitch is this many nats.
SEMITONE = math.log(2) / 12 / _PITCH_UNIT
DECIBEL = math.log(10) / 20  # A unit of energy is one nat of magnitude.
_USUAL_PATCHES = 2.5


@dataclass(frozen=True, eq=False)
class Prosody:
    """Each is [batch, tokens]."""

    durations: Tensor  # In patches.
    pitch: Tensor
    energy: Tensor


def pitch_of(hz: Tensor) -> Tensor:
    return (torch.where(hz > 0, hz, _MIDDLE_HZ) / _MIDDLE_HZ).log() / _PITCH_UNIT


def hz_of(pitch: Tensor) -> Tensor:
    return _MIDDLE_HZ * (pitch * _PITCH_UNIT).exp()


class ProsodyPredictor(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.speaker = nn.Linear(width, width)
        self.body = ConvStack(width, depth=2, kernel_size=9, dropout=dropout)
        self.output = zeroed(nn.Linear(width, 3))
        self.offset = zeroed(nn.Linear(width, 3))

    def forward(self, text: Tensor, mask: Tensor, speaker: Tensor) -> Prosody:
        x = self.output(self.body(text + self.speaker(speaker)[:, None], mask)) + self.offset(speaker)[:, None]
        log_durations, pitch, energy = x.float().unbind(dim=2)
        return Prosody(_USUAL_PATCHES * log_durations.clamp(-4, 4).exp(), pitch, energy)


# MERGED sketch: The sketch: a rough mel, regressed from tokens that are laid out in time. The transformer finishes it.
_LOWEST_HZ = 50.0
_HIGHEST_HZ = 700.0
_NUM_PITCHES = 768


@functools.cache
def _combs(bands: MelBands) -> Tensor:
    """Return the ripple that each pitch's harmonics leave in a log-mel: [pitches, mels]."""
    bin_hz = SAMPLE_RATE / SETTINGS.fft_size
    pitches = torch.logspace(math.log10(_LOWEST_HZ), math.log10(_HIGHEST_HZ), _NUM_PITCHES)[:, None]
    frequencies = torch.arange(SETTINGS.fft_size // 2 + 1) * bin_hz
    nearest = (frequencies / pitches).round().clamp(min=1) * pitches
    peaks = torch.exp(-0.5 * ((frequencies - nearest) / (0.85 * bin_hz + 0.01 * frequencies)).square()) + 0.08
    filters = bands.filters()
    ripple = (peaks @ filters / filters.sum(dim=0)).log()
    return ripple - functional.avg_pool1d(ripple, 11, 1, 5, count_include_pad=False)


def comb(pitch: Tensor, bands: MelBands) -> Tensor:
    """Return each pitch's ripple [..., mels]. A small model would spend most of its training on drawing these."""
    index = (hz_of(pitch) / _LOWEST_HZ).log() / math.log(_HIGHEST_HZ / _LOWEST_HZ) * (_NUM_PITCHES - 1)
    return _combs(bands).to(pitch.device)[index.nan_to_num().round().clamp(0, _NUM_PITCHES - 1).long()]


class Sketcher(nn.Module):
    def __init__(self, width: int, depth: int, bands: MelBands) -> None:
        super().__init__()
        self.bands = bands
        self.prosody = nn.Linear(5, width)
        self.speaker = nn.Linear(width, width)
        self.body = ConvStack(width, depth, kernel_size=7)
        self.mel = zeroed(nn.Linear(width, PATCH_FRAMES * bands.num_mels))
        self.voicing = zeroed(nn.Linear(width, PATCH_FRAMES * bands.num_mels))

    def forward(
        self, text: Tensor, prosody: Prosody, path: Tensor, mask: Tensor, speaker: Tensor, colour: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return features and the sketch. `path` is each patch's token, and `colour` the reference's mean mel."""
        durations = prosody.durations.gather(1, path)
        pitch = prosody.pitch.gather(1, path)
        energy = prosody.energy.gather(1, path)
        ends = prosody.durations.cumsum(dim=1).gather(1, path)
        through = 1 - 2 * (ends - torch.arange(path.shape[1], device=path.device) - 0.5) / durations.clamp(min=1)
        pitch = _smoothed(pitch, mask)
        about = torch.stack(
            [durations.clamp(min=1).log(), through * mask, through.square() * mask, pitch, energy], dim=2
        )
        x = text.gather(1, path[..., None].expand(-1, -1, text.shape[2]))
        x = self.body(x + self.prosody(about) + self.speaker(speaker)[:, None], mask)
        ripple = self.voicing(x) * comb(pitch, self.bands).repeat(1, 1, PATCH_FRAMES)
        return x, (self.mel(x) + ripple).float() + 0.5 * colour.repeat(1, PATCH_FRAMES)[:, None]


def _smoothed(values: Tensor, mask: Tensor) -> Tensor:
    total, count = (functional.avg_pool1d(x, 3, 1, 1) for x in (values * mask, mask.float()))
    return total / count.clamp(min=1e-3)


# MERGED transformer: The diffusion transformer. It reads the reference's tokens and the noisy patches as one sequence.
_TIME_FEATURES = 64


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Apply rotary positions to half of each head. The other half matches by content, wherever a token lies."""
    first, second, rest = x.split([cos.shape[-1], cos.shape[-1], 2 * cos.shape[-1]], dim=-1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos, rest], dim=-1)


class Block(nn.Module):
    def __init__(self, sizes: FlowSizes) -> None:
        super().__init__()
        width = sizes.width
        self.num_heads = sizes.num_heads
        self.modulation = nn.Parameter(torch.zeros(4, 1, width))  # Added to one that all blocks share.
        self.attend = nn.Linear(width, 3 * width)
        self.attended = zeroed(nn.Linear(width, width))
        self.widen = nn.Linear(width, sizes.expansion * width)
        self.narrow = zeroed(nn.Linear(sizes.expansion * width, width))

    def forward(self, x: Tensor, modulation: Tensor, mask: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        shift1, scale1, shift2, scale2 = (modulation + self.modulation).unbind(dim=1)
        y = torch.addcmul(shift1, functional.layer_norm(x, x.shape[-1:]), 1 + scale1)
        query, key, value = self.attend(y).unflatten(2, (3, self.num_heads, -1)).permute(2, 0, 3, 1, 4)
        query, key = (_rotate(part, cos.to(value.dtype), sin.to(value.dtype)) for part in (query, key))
        y = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        x = x + self.attended(y.transpose(1, 2).flatten(2))
        y = torch.addcmul(shift2, functional.layer_norm(x, x.shape[-1:]), 1 + scale2)
        return x + self.narrow(functional.gelu(self.widen(y)))


class Transformer(nn.Module):
    def __init__(self, sizes: FlowSizes, num_mels: int) -> None:
        super().__init__()
        patch_size = PATCH_FRAMES * num_mels
        width = sizes.width
        self.num_angles = sizes.width // sizes.num_heads // 4
        self.recomputes = False  # Gradient checkpointing.
        self.read = nn.Linear(2 * patch_size + sizes.text_width, width)
        self.nearby = TimeConv(width, width, 5, groups=width)
        self.read_reference = nn.Linear(sizes.reference_frames * num_mels, width)
        self.read_time = nn.Linear(_TIME_FEATURES + sizes.text_width, width)
        self.modulate = zeroed(nn.Linear(width, 4 * width + patch_size))
        self.blocks = nn.ModuleList(Block(sizes) for _ in range(sizes.depth))
        self.norm = nn.LayerNorm(width)
        self.write = zeroed(nn.Linear(width, patch_size))

    def forward(
        self, noisy: Tensor, plan: Tensor, mask: Tensor, time: Tensor, speaker: Tensor, reference: tuple[Tensor, Tensor]
    ) -> Tensor:
        """Predict the rest of the velocity at `noisy` [batch, patches, size]. `plan` is the sketch and its features."""
        tokens, reference_mask = reference
        angles = time[:, None] * _frequencies(2, _TIME_FEATURES // 2, time.device)
        about = self.modulate(functional.silu(self.read_time(torch.cat([angles.sin(), angles.cos(), speaker], dim=1))))
        patch_size = noisy.shape[2]
        modulation = about[:, :-patch_size].unflatten(1, (4, 1, -1))
        direct = about[:, None, -patch_size:]

        x = self.read(torch.cat([noisy, plan], dim=2))
        x = torch.cat([self.read_reference(tokens), x + self.nearby(x, mask)], dim=1).float()
        # The reference's tokens have no order, so its length and its padding move nothing.
        positions = (torch.arange(x.shape[1], device=x.device) - tokens.shape[1]).clamp(min=-1)
        angles = positions[:, None] * _frequencies(-3, self.num_angles, x.device)
        shared = modulation, torch.cat([reference_mask, mask], dim=1), angles.cos(), angles.sin()
        for block in self.blocks:
            if self.recomputes and self.training:
                x = checkpoint(block, x, *shared, use_reentrant=False)
            else:
                x = block(x, *shared)
        return (self.write(self.norm(x[:, tokens.shape[1] :])) + direct * noisy).float()


@functools.cache
def _frequencies(last_exponent: int, count: int, device: torch.device) -> Tensor:
    """Return powers of ten from 1 to 10 ** `last_exponent`. An Apple GPU has no `logspace`, so the CPU makes them."""
    return torch.logspace(0, last_exponent, count).to(device)


# How far real mels lie from a sketch, and from nothing.
_SKETCHED_SPREAD = 0.3
_FREE_SPREAD = 0.8
_LISTENER_FRAMES = 4


@dataclass(frozen=True, eq=False)
class EncodedReference:
    """What the model takes from a reference. It has no transcript, and there are no speaker ids."""

    speaker: Tensor  # [batch, text width]
    colour: Tensor  # [batch, mels], the mean mel of its speech
    tokens: Tensor  # [batch, tokens, reference_frames * mels], which the transformer attends to
    mask: Tensor  # [batch, tokens]


@dataclass(frozen=True, eq=False)
class Condition:
    features: Tensor  # [batch, patches, text width]
    sketch: Tensor  # [batch, patches, size]
    mask: Tensor  # [batch, patches]
    reference: EncodedReference

    def twice(self) -> "Condition":
        """Return the batch of one, followed by itself."""
        reference = EncodedReference(*(torch.cat([x, x]) for x in vars(self.reference).values()))
        features, sketch, mask = (torch.cat([x, x]) for x in (self.features, self.sketch, self.mask))
        return Condition(features, sketch, mask, reference)


class FlowNetwork(nn.Module):
    def __init__(self, sizes: FlowSizes, num_symbols: int, bands: MelBands = OWN_BANDS) -> None:
        super().__init__()
        self.sizes = sizes
        width = sizes.text_width
        self.embedding = nn.Embedding(num_symbols, width)
        self.encoder = ConvStack(width, sizes.text_depth, dropout=sizes.dropout)
        self.aligner = Aligner(num_symbols)
        self.listener = nn.Sequential(
            nn.Linear(_LISTENER_FRAMES * bands.num_mels, width), nn.GELU(), nn.Linear(width, width), nn.GELU()
        )
        self.summarise = nn.Sequential(nn.Linear(width + bands.num_mels, width), nn.LayerNorm(width))
        self.prosody = ProsodyPredictor(width, sizes.dropout)
        self.sketcher = Sketcher(width, sizes.sketch_depth, bands)
        self.transformer = Transformer(sizes, bands.num_mels)

    def read(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.encoder(self.embedding(tokens), mask)

    def listen(self, reference: Tensor, mask: Tensor) -> EncodedReference:
        """Encode a reference's levelled mels [batch, frames, mels]. Pauses count for little."""
        speech = (4 * reference.amax(dim=2) - 3).sigmoid() * mask
        colour = masked_mean(reference, speech)
        sounds = self.listener(to_patches(reference, mask, _LISTENER_FRAMES)[0])
        speaker = self.summarise(torch.cat([masked_mean(sounds, speech[:, ::_LISTENER_FRAMES]), colour], dim=1))
        return EncodedReference(speaker.float(), colour, *to_patches(reference, mask, self.sizes.reference_frames))

    def plan(
        self, text: Tensor, prosody: Prosody, path: Tensor, mask: Tensor, reference: EncodedReference
    ) -> Condition:
        """Sketch the mels for a text that `path` lays out in time."""
        features, sketch = self.sketcher(text, prosody, path, mask, reference.speaker, reference.colour)
        return Condition(features, sketch, mask, reference)

    def velocity(self, x: Tensor, time: Tensor, condition: Condition, kept: Tensor) -> Tensor:
        """Return the velocity at `x` [batch, patches, size]. Items that are not `kept` get no text and no reference.

        If mels were Gaussian round the sketch, the velocity would be known exactly. The transformer learns the rest,
        from an input and towards a target that both have unit spread at every time.
        """
        keep = kept[:, None, None]
        t = time[:, None, None]
        reference = dataclasses.replace(condition.reference, mask=condition.reference.mask & kept[:, None])
        mean = condition.sketch.detach() * keep
        spread = torch.where(keep, _SKETCHED_SPREAD, _FREE_SPREAD)
        variance = (t * spread) ** 2 + (1 - t) ** 2
        offset = x - t * mean
        plan = torch.cat([mean, condition.features * keep], dim=2)
        speaker = reference.speaker * kept[:, None]
        context = (reference.tokens, reference.mask)
        rest = self.transformer(offset * variance.rsqrt(), plan, condition.mask, time, speaker, context)
        return mean + (t * spread**2 - (1 - t)) / variance * offset + spread * variance.rsqrt() * rest


# MERGED matching: Conditional flow matching: straight paths from noise at time 0 to mels at time 1.
DROP_CHANCE = 0.15
_TEMPERATURE = 0.7  # Starting from quieter noise trades a little variety for clearer speech.


def flow_errors(
    network: FlowNetwork, mels: Tensor, condition: Condition, noise: Tensor, time: Tensor, kept: Tensor
) -> Tensor:
    """Return the squared error of the velocity in each patch: [batch, patches]."""
    x = torch.lerp(noise, mels, time[:, None, None])
    return (network.velocity(x, time, condition, kept) - (mels - noise)).square().mean(dim=2)


def sample(network: FlowNetwork, condition: Condition, noise: Tensor, num_steps: int, cfg_scale: float) -> Tensor:
    """Take Euler steps for one utterance, with both branches of classifier-free guidance in one batch."""
    is_guided = cfg_scale != 1
    kept = torch.tensor([True, False] if is_guided else [True], device=noise.device)
    if is_guided:
        condition = condition.twice()
    x = _TEMPERATURE * noise
    for now, later in itertools.pairwise(torch.linspace(0, 1, num_steps + 1, device=noise.device)):
        velocities = network.velocity(x.expand(len(kept), -1, -1), now.expand(len(kept)), condition, kept)
        x = x + (later - now) * torch.lerp(velocities[-1], velocities[0], cfg_scale)
    return x
