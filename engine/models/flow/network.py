"""The flow model: a zero-shot, non-autoregressive text-to-mel network, trained by conditional flow matching (CFM).

    tokens [batch, tokens]           -> text encoder       -> [batch, tokens, text width]
    reference [batch, frames, mels]  -> speaker encoder    -> [batch, text width]
    both                             -> prosody predictor  -> duration, F0 and energy, each [batch, tokens]
    all that, laid out in time       -> coarse decoder     -> a rough mel [batch, patches, 2 * mels]
    the rough mel and the reference  -> DiT                -> the velocity that takes noise to the finished mel

Paths are straight, from noise at time 0 to mels at time 1. Sampling takes Euler steps with classifier-free guidance.
"""

import itertools
import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis.mel import OWN_BANDS, SETTINGS, MelBands
from engine.audio.spec import SAMPLE_RATE
from engine.layers import ConvStack, constant, zeroed
from engine.models.flow.aligner import Aligner
from engine.models.flow.dit import DiT, Packing
from engine.models.flow.patches import PATCH_FRAMES, masked_mean, to_patches
from engine.models.flow.sizes import FlowSizes
from engine.runtime.device import full_precision

_MIDDLE_HZ = 160.0
_PITCH_UNIT = 0.3  # A unit of pitch is this many nats.
SEMITONE = math.log(2) / 12 / _PITCH_UNIT
DECIBEL = math.log(10) / 20  # A unit of energy is one nat of magnitude.
_USUAL_PATCHES = 2.5  # Of a token.

_LOWEST_HZ = 50.0
_HIGHEST_HZ = 700.0
_NUM_PITCHES = 768

# Standard deviations of the conditional prior, round the coarse mel, and of the unconditional one, round zero.
_CONDITIONAL_STD = 0.3
_UNCONDITIONAL_STD = 0.8
_SPEAKER_FRAMES = 4  # Mel frames in each input of the speaker encoder.
_TEMPERATURE = 0.7  # Starting from quieter noise trades a little variety for clearer speech.


@dataclass(frozen=True, eq=False)
class Prosody:
    """Each token's duration, F0 and energy: [batch, tokens]."""

    durations: Tensor  # In patches.
    pitch: Tensor  # Log F0, as `normalised_pitch` gives it.
    energy: Tensor


@dataclass(frozen=True, eq=False)
class EncodedReference:
    """What the model takes from a reference. It has no transcript, and there are no speaker ids."""

    speaker: Tensor  # [batch, text width], the speaker embedding
    mean_mel: Tensor  # [batch, mels], of its speech
    tokens: Tensor  # [batch, tokens, reference_frames * mels], which the DiT attends to
    mask: Tensor  # [batch, tokens]


@dataclass(frozen=True, eq=False)
class Condition:
    """All that the velocity is conditioned on."""

    features: Tensor  # [batch, patches, text width]
    coarse_mel: Tensor  # [batch, patches, 2 * mels]
    mask: Tensor  # [batch, patches]
    reference: EncodedReference

    def twice(self) -> "Condition":
        """Return the batch of one, followed by itself."""
        reference = EncodedReference(*(torch.cat([x, x]) for x in vars(self.reference).values()))
        features, coarse_mel, mask = (torch.cat([x, x]) for x in (self.features, self.coarse_mel, self.mask))
        return Condition(features, coarse_mel, mask, reference)


def normalised_pitch(hz: Tensor) -> Tensor:
    """Return log F0 in the model's units. Unvoiced frames get 0."""
    return (torch.where(hz > 0, hz, _MIDDLE_HZ) / _MIDDLE_HZ).log() / _PITCH_UNIT


class ProsodyPredictor(nn.Module):
    """Predicts each token's duration, F0 and energy, like FastSpeech 2's variance adaptor."""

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


class CoarseDecoder(nn.Module):
    """Repeats each token for its duration (length regulation), and regresses a rough mel from that."""

    def __init__(self, width: int, depth: int, bands: MelBands) -> None:
        super().__init__()
        self.bands = bands
        self.prosody = nn.Linear(5, width)
        self.speaker = nn.Linear(width, width)
        self.body = ConvStack(width, depth, kernel_size=7)
        self.mel = zeroed(nn.Linear(width, PATCH_FRAMES * bands.num_mels))
        self.voicing = zeroed(nn.Linear(width, PATCH_FRAMES * bands.num_mels))

    def forward(
        self, text: Tensor, prosody: Prosody, path: Tensor, mask: Tensor, reference: EncodedReference
    ) -> Condition:
        """Decode text [batch, tokens, width]. `path` [batch, patches] is each patch's token."""
        durations = prosody.durations.gather(1, path).clamp(min=1)
        pitch = _smoothed(prosody.pitch.gather(1, path), mask)
        energy = prosody.energy.gather(1, path)
        ends = prosody.durations.cumsum(dim=1).gather(1, path)
        within_token = 1 - 2 * (ends - torch.arange(path.shape[1], device=path.device) - 0.5) / durations  # -1 to 1
        scalars = torch.stack([durations.log(), within_token * mask, within_token.square() * mask, pitch, energy], 2)
        x = text.gather(1, path[..., None].expand(-1, -1, text.shape[2]))
        x = self.body(x + self.prosody(scalars) + self.speaker(reference.speaker)[:, None], mask)
        harmonics = self.voicing(x) * _harmonic_template(pitch, self.bands).repeat(1, 1, PATCH_FRAMES)
        coarse_mel = (self.mel(x) + harmonics).float() + 0.5 * reference.mean_mel.repeat(1, PATCH_FRAMES)[:, None]
        return Condition(x, coarse_mel, mask, reference)


def _smoothed(values: Tensor, mask: Tensor) -> Tensor:
    total, count = (functional.avg_pool1d(x, 3, 1, 1) for x in (values * mask, mask.float()))
    return total / count.clamp(min=1e-3)


def _harmonic_template(pitch: Tensor, bands: MelBands) -> Tensor:
    """Look up each pitch's harmonics [..., mels]. A small model would spend most of its training on drawing these."""
    hz = _MIDDLE_HZ * (pitch * _PITCH_UNIT).exp()
    index = (hz / _LOWEST_HZ).log() / math.log(_HIGHEST_HZ / _LOWEST_HZ) * (_NUM_PITCHES - 1)
    return constant(pitch.device, _harmonic_table, bands)[index.nan_to_num().round().clamp(0, _NUM_PITCHES - 1).long()]


def _harmonic_table(bands: MelBands) -> Tensor:
    """Return the ripple that each F0's harmonics leave in a log-mel: [pitches, mels]."""
    bin_hz = SAMPLE_RATE / SETTINGS.fft_size
    pitches = torch.logspace(math.log10(_LOWEST_HZ), math.log10(_HIGHEST_HZ), _NUM_PITCHES)[:, None]
    frequencies = torch.arange(SETTINGS.fft_size // 2 + 1) * bin_hz
    nearest = (frequencies / pitches).round().clamp(min=1) * pitches
    peaks = torch.exp(-0.5 * ((frequencies - nearest) / (0.85 * bin_hz + 0.01 * frequencies)).square()) + 0.08
    filters = bands.filters()
    with full_precision(peaks.device):  # It is kept, whatever the precision of the first to ask.
        ripple = (peaks @ filters / filters.sum(dim=0)).log()
    return ripple - functional.avg_pool1d(ripple, 11, 1, 5, count_include_pad=False)


class FlowNetwork(nn.Module):
    """The whole model. The aligner is used only in training."""

    def __init__(self, sizes: FlowSizes, num_symbols: int, bands: MelBands = OWN_BANDS) -> None:
        super().__init__()
        self.sizes = sizes
        width = sizes.text_width
        self.embedding = nn.Embedding(num_symbols, width)
        self.encoder = ConvStack(width, sizes.text_depth, dropout=sizes.dropout)
        self.aligner = Aligner(num_symbols)
        self.speaker_encoder = nn.Sequential(
            nn.Linear(_SPEAKER_FRAMES * bands.num_mels, width), nn.GELU(), nn.Linear(width, width), nn.GELU()
        )
        self.speaker_proj = nn.Sequential(nn.Linear(width + bands.num_mels, width), nn.LayerNorm(width))
        self.prosody = ProsodyPredictor(width, sizes.dropout)
        self.coarse_decoder = CoarseDecoder(width, sizes.sketch_depth, bands)
        self.dit = DiT(sizes, bands.num_mels)

    def encode_text(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Encode tokens: [batch, tokens] -> [batch, tokens, text width]."""
        return self.encoder(self.embedding(tokens), mask)

    def encode_reference(self, mels: Tensor, mask: Tensor) -> EncodedReference:
        """Encode a reference's levelled mels [batch, frames, mels]. Pauses count for little."""
        speech = (4 * mels.amax(dim=2) - 3).sigmoid() * mask
        mean_mel = masked_mean(mels, speech)
        frames = self.speaker_encoder(to_patches(mels, mask, _SPEAKER_FRAMES)[0])
        speaker = self.speaker_proj(torch.cat([masked_mean(frames, speech[:, ::_SPEAKER_FRAMES]), mean_mel], dim=1))
        return EncodedReference(speaker.float(), mean_mel, *to_patches(mels, mask, self.sizes.reference_frames))

    def velocity(
        self, x: Tensor, time: Tensor, condition: Condition, is_conditioned: Tensor, packing: Packing | None = None
    ) -> Tensor:
        """Return the velocity at `x` [batch, patches, size]. Items that are not conditioned get no text or reference.

        If mels were Gaussian round the coarse mel, the velocity would be known exactly. The DiT learns the rest, from
        an input and towards a target that both have unit variance at every time (preconditioning, as in EDM).
        """
        keep = is_conditioned[:, None, None]
        t = time[:, None, None]
        mean = condition.coarse_mel.detach() * keep
        std = torch.where(keep, _CONDITIONAL_STD, _UNCONDITIONAL_STD)
        variance = (t * std) ** 2 + (1 - t) ** 2
        offset = x - t * mean
        conditioning = torch.cat([mean, condition.features * keep], dim=2)
        speaker = condition.reference.speaker * is_conditioned[:, None]
        reference = (condition.reference.tokens, condition.reference.mask & is_conditioned[:, None])
        residual = self.dit(offset * variance.rsqrt(), conditioning, condition.mask, time, speaker, reference, packing)
        return mean + (t * std**2 - (1 - t)) / variance * offset + std * variance.rsqrt() * residual

    def sample(self, condition: Condition, noise: Tensor, num_steps: int, cfg_scale: float) -> Tensor:
        """Solve the ODE for one utterance by Euler steps, with both branches of the guidance (CFG) in one batch."""
        is_conditioned = torch.tensor([True, False] if cfg_scale != 1 else [True], device=noise.device)
        num_branches = len(is_conditioned)
        if num_branches == 2:
            condition = condition.twice()
        x = _TEMPERATURE * noise
        for now, later in itertools.pairwise(torch.linspace(0, 1, num_steps + 1, device=noise.device)):
            velocity = self.velocity(
                x.expand(num_branches, -1, -1), now.expand(num_branches), condition, is_conditioned
            )
            x = x + (later - now) * torch.lerp(velocity[-1], velocity[0], cfg_scale)
        return x
