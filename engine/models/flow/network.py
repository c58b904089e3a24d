"""The flow model: a zero-shot, non-autoregressive text-to-mel network, trained by conditional flow matching (CFM).

    tokens [batch, tokens]           -> text encoder       -> [batch, tokens, text width]
    reference [batch, frames, mels]  -> speaker encoder    -> [batch, text width]
    both                             -> prosody predictor  -> duration, F0 and energy, each [batch, tokens]
    those and noise                  -> prosody sampler    -> one reading's
    all that, laid out in time       -> coarse decoder     -> a rough mel [batch, patches, 2 * mels]
    the rough mel and the reference  -> DiT                -> the velocity that takes noise to the finished mel

Paths are straight, from noise at time 0 to mels at time 1. Sampling takes Euler steps with classifier-free guidance.

Checkpoints of the first recipe have no prosody sampler, and take their reference as a set of frames with no order.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis.mel import OWN_BANDS, SETTINGS, MelBands
from engine.audio.spec import SAMPLE_RATE
from engine.layers import ConvStack, constant, zeroed
from engine.models.attention import Packing
from engine.models.flow.aligner import Aligner
from engine.models.flow.dit import DiT
from engine.models.flow.patches import PATCH_FRAMES, masked_mean, to_patches
from engine.models.flow.prosody import MIDDLE_HZ, PITCH_UNIT, Prosody, ProsodyPredictor, ProsodySampler
from engine.models.flow.reference import STACKED_FRAMES, EncodedReference, EnvelopeLookup, FrameEncoder
from engine.models.flow.sizes import RECIPE, FlowSizes
from engine.models.sampling import solve_ode
from engine.runtime.device import full_precision

_LOWEST_HZ = 50.0
_HIGHEST_HZ = 700.0
_NUM_PITCHES = 768

# Standard deviations of the conditional prior, round the coarse mel, and of the unconditional one, round zero.
_CONDITIONAL_STD = 0.3
_UNCONDITIONAL_STD = 0.8
_TEMPERATURES = {1: 0.7, 2: 0.4}  # By recipe. Starting from quieter noise trades some variety for clearer speech.
_SWAY = -1.0


@dataclass(frozen=True, eq=False)
class Condition:
    """All that the velocity is conditioned on."""

    features: Tensor  # [batch, patches, text width]
    coarse_mel: Tensor  # [batch, patches, 2 * mels]
    mask: Tensor  # [batch, patches]
    speaker: Tensor  # [batch, text width]
    reference: Tensor  # [batch, tokens, reference_frames * mels]
    reference_mask: Tensor

    def twice(self) -> "Condition":
        """Return the batch of one, followed by itself."""
        return Condition(*(torch.cat([x, x]) for x in vars(self).values()))


class CoarseDecoder(nn.Module):
    """Repeats each token for its duration (length regulation), and regresses a rough mel from that."""

    def __init__(self, width: int, depth: int, bands: MelBands, has_lookup: bool) -> None:
        super().__init__()
        self.bands = bands
        self.prosody = nn.Linear(5, width)
        self.speaker = nn.Linear(width, width)
        self.body = ConvStack(width, depth, kernel_size=7)
        self.lookup = EnvelopeLookup(width) if has_lookup else None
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
        x = x + self.prosody(scalars) + self.speaker(reference.speaker)[:, None]
        *blocks, last_block = self.body.blocks
        for block in blocks:
            x = block(x, mask)
        envelope = 0.5 * reference.mean_mel[:, None]
        if self.lookup and reference.frames:
            x, found = self.lookup(x, reference.frames, self.bands.num_mels)
            envelope = reference.mean_mel[:, None] + found
        x = self.body.norm(last_block(x, mask))
        harmonics = self.voicing(x) * _harmonic_template(pitch, self.bands).repeat(1, 1, PATCH_FRAMES)
        coarse_mel = (self.mel(x) + harmonics).float() + envelope.repeat(1, 1, PATCH_FRAMES)
        return Condition(x, coarse_mel, mask, reference.speaker, reference.tokens, reference.mask)


def _smoothed(values: Tensor, mask: Tensor) -> Tensor:
    total, count = (functional.avg_pool1d(x, 3, 1, 1) for x in (values * mask, mask.float()))
    return total / count.clamp(min=1e-3)


def _harmonic_template(pitch: Tensor, bands: MelBands) -> Tensor:
    """Look up each pitch's harmonics [..., mels]. A small model would spend most of its training on drawing these."""
    hz = MIDDLE_HZ * (pitch * PITCH_UNIT).exp()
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

    def __init__(self, sizes: FlowSizes, num_symbols: int, bands: MelBands = OWN_BANDS, recipe: int = RECIPE) -> None:
        super().__init__()
        is_ordered = recipe > 1
        self.sizes = sizes
        width = sizes.text_width
        self.embedding = nn.Embedding(num_symbols, width)
        self.encoder = ConvStack(width, sizes.text_depth, dropout=sizes.dropout)
        self.aligner = Aligner(num_symbols)
        self.speaker_encoder = nn.Sequential(
            nn.Linear(STACKED_FRAMES * bands.num_mels, width), nn.GELU(), nn.Linear(width, width), nn.GELU()
        )
        self.speaker_proj = nn.Sequential(nn.Linear(width + bands.num_mels, width), nn.LayerNorm(width))
        self.prosody = ProsodyPredictor(width, sizes.dropout, is_ordered)
        self.coarse_decoder = CoarseDecoder(width, sizes.sketch_depth, bands, is_ordered)
        self.dit = DiT(sizes, bands.num_mels, is_ordered)
        self.frame_encoder = FrameEncoder(width) if is_ordered else None
        self.prosody_sampler = ProsodySampler(width) if is_ordered else None
        self.temperature = _TEMPERATURES[recipe]
        self.sway = _SWAY if is_ordered else 0.0

    def encode_text(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Encode tokens: [batch, tokens] -> [batch, tokens, text width]."""
        return self.encoder(self.embedding(tokens), mask)

    def encode_reference(self, mels: Tensor, pitch: Tensor, mask: Tensor) -> EncodedReference:
        """Encode a reference's levelled mels [batch, frames, mels], and its log F0 and voicing [batch, frames, 2]."""
        speech = (4 * mels.amax(dim=2) - 3).sigmoid() * mask  # Pauses count for little.
        mean_mel = masked_mean(mels, speech)
        stacked = self.speaker_encoder(to_patches(mels, mask, STACKED_FRAMES)[0])
        speaker = self.speaker_proj(torch.cat([masked_mean(stacked, speech[:, ::STACKED_FRAMES]), mean_mel], dim=1))
        frames = self.frame_encoder(mels - mean_mel[:, None], pitch, mask) if self.frame_encoder else None
        return EncodedReference(speaker.float(), mean_mel, *to_patches(mels, mask, self.sizes.reference_frames), frames)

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
        speaker = condition.speaker * is_conditioned[:, None]
        reference = (condition.reference, condition.reference_mask & is_conditioned[:, None])
        residual = self.dit(offset * variance.rsqrt(), conditioning, condition.mask, time, speaker, reference, packing)
        return mean + (t * std**2 - (1 - t)) / variance * offset + std * variance.rsqrt() * residual

    def sample(self, condition: Condition, noise: Tensor, num_steps: int, cfg_scale: float) -> Tensor:
        """Solve the ODE for one utterance by Euler steps, with both branches of the guidance (CFG) in one batch."""
        is_conditioned = torch.tensor([True, False] if cfg_scale != 1 else [True], device=noise.device)
        num_branches = len(is_conditioned)
        if num_branches == 2:
            condition = condition.twice()

        def guided(x: Tensor, time: Tensor) -> Tensor:
            both = self.velocity(x.expand(num_branches, -1, -1), time.expand(num_branches), condition, is_conditioned)
            return torch.lerp(both[-1], both[0], cfg_scale)

        return solve_ode(guided, self.temperature * noise, num_steps, self.sway)
