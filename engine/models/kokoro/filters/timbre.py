"""The timbre filter: a gain [frames, 80 bands] that turns the model's spectral envelope into a speaker's.

A kernel ridge regression goes from Kokoro's decoder features, MFCCs and F0 to the speaker's envelope. Phase and
harmonics pass through, so little quality is lost. A regression over-smooths, so the contrast is then restored, as by
a global variance (GV) postfilter. Contrast is each cepstrum's spread over time, in the bands that the recording holds.
"""

import dataclasses
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from engine.models.kokoro.filters import envelope
from engine.models.kokoro.filters.envelope import NUM_BANDS, NUM_SOUND_FEATURES, Analysis
from engine.models.kokoro.network.encoders import HIDDEN_SIZE

_NUM_FEATURES = NUM_SOUND_FEATURES + HIDDEN_SIZE
# What each kind of feature counts for. With larger weights, fewer and closer examples decide each frame.
_CEPSTRA_WEIGHT = 0.7
_PITCH_WEIGHT = 0.8
_DECODER_WEIGHT = 1.0
_RIDGE = 0.5
_MAX_EXAMPLES = 2400  # 30 s of frames.
_REPLACED = 0.45  # Of the shape of the model's envelope. The rest is kept, and carries sounds that the clip lacks.

_MAX_CUT = 3.0  # Nats, or 26 dB.
_MAX_BOOST = 2.5  # 22 dB. A larger boost brings up the model's own noise.
_BLOCK_FRAMES = 32  # Left out together, to see how the regression does on sounds that it has not met.
_CROSSOVER_HZ = 1100.0
_LOW_SMOOTHINGS = 4
_HIGH_SMOOTHINGS = 1
_HIGH_EMPHASIS = 0.5
_HARMONIC_EMPHASIS = 0.2
_RIPPLE_RANGE = (-2.0, 1.0)
_CORRECTED_SHARE = 0.6
_MAX_CORRECTION = 0.7
_CONTRAST_RATIOS = (0.7, 1.8)
_SLOW_SMOOTHINGS = 8


@dataclass(frozen=True, eq=False)
class TimbreFilter:
    centre: Tensor  # Of the features.
    scale: Tensor
    examples: Tensor  # Centred and scaled.
    weights: Tensor
    model_mean: Tensor  # The model's mean envelope.
    mean_gain: Tensor
    replaced: Tensor  # For each band, the share of the model's shape that the regression stands in for.
    stretches: Tensor  # What restores the speaker's contrast, over the bands that the recording holds.

    stored_prefix = "filter."

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape that each tensor must have."""
        return {
            "centre": (_NUM_FEATURES,),
            "scale": (_NUM_FEATURES,),
            "examples": (max(1, len(self.weights)), _NUM_FEATURES),
            "weights": (len(self.examples), NUM_BANDS),
            "model_mean": (NUM_BANDS,),
            "mean_gain": (NUM_BANDS,),
            "replaced": (NUM_BANDS,),
            "stretches": (2, max(1, min(NUM_BANDS, self.stretches.numel() // 2))),
        }

    def stored(self) -> dict[str, Tensor]:
        """Return the tensors as a voice file holds them."""
        return vars(self) | {"examples": self.examples.half(), "weights": self.weights.half()}

    def to(self, device: torch.device) -> "TimbreFilter":
        return TimbreFilter(**{name: value.to(device) for name, value in vars(self).items()})

    def apply(self, speech: Analysis, decoder_features: Tensor, strength: float = 1.0) -> Tensor:
        """Return the samples of `speech`, filtered. It was made from `decoder_features` [frames, 512]."""
        share = envelope.speech_share(speech.envelopes)[:, None]
        gain = strength * self._gain(speech, decoder_features, share)
        # A changing gain blurs the harmonics a little, so they are raised over what lies between them.
        ripple = (speech.frames.abs() + 1e-4).log() - envelope.spread_over_bins(speech.envelopes)
        sharpening = strength * _HARMONIC_EMPHASIS * ripple.clamp(*_RIPPLE_RANGE)
        filtered = Analysis.of_levelled(speech.with_gain(envelope.spread_over_bins(gain) + sharpening), speech.pitch_hz)
        # Overlapping frames blur the gain too, so what is still missing is measured and added.
        missing = (speech.envelopes + gain - filtered.envelopes).clamp(-_MAX_CORRECTION, _MAX_CORRECTION) * share
        return filtered.with_gain(envelope.spread_over_bins(_CORRECTED_SHARE * envelope.smoothed(missing, 1)))

    def _gain(self, speech: Analysis, decoder_features: Tensor, share: Tensor) -> Tensor:
        """Return log gains [frames, bands]. `share` [frames, 1] is 1 in speech and 0 in pauses."""
        features = (_features(speech, decoder_features) - self.centre) * self.scale
        predicted = envelope.gaussian_kernel(features, self.examples) @ self.weights
        gain = self.mean_gain + predicted - self._shape(speech.envelopes)
        # Pauses are never raised, or the room's noise would be copied along with the voice.
        gain = torch.lerp(self.mean_gain.clamp(max=0), gain, share).clamp(-_MAX_CUT, _MAX_BOOST)
        gain = gain + self._restored_contrast(speech.envelopes + gain) * share
        # Quick changes of gain make the lowest harmonics rough. Higher up they cost little, and carry the likeness.
        high = envelope.share_above(_CROSSOVER_HZ, gain.device)
        gain = gain + _HIGH_EMPHASIS * high * (gain - self.mean_gain.clamp(-_MAX_CUT, _MAX_BOOST)) * share
        return torch.lerp(envelope.smoothed(gain, _LOW_SMOOTHINGS), envelope.smoothed(gain, _HIGH_SMOOTHINGS), high)

    def _shape(self, envelopes: Tensor) -> Tensor:
        """Return the part of the model's envelopes that is taken out. Their loudness is not."""
        deviation = envelopes - self.model_mean
        return self.replaced * (deviation - deviation.mean(dim=1, keepdim=True))

    def _restored_contrast(self, envelopes: Tensor) -> Tensor:
        """Return the gain that gives envelopes the speaker's contrast."""
        num_bands = self.stretches.shape[1]
        deviations = envelopes - self.model_mean - self.mean_gain.clamp(-_MAX_CUT, _MAX_BOOST)
        gain = stretching_gain(deviations[:, :num_bands], self.stretches)
        return functional.pad(gain, (0, NUM_BANDS - num_bands))


def fit_timbre(
    speech: Analysis, decoder_features: Tensor, wanted: Tensor, usable: Tensor, bandwidth_hz: float
) -> TimbreFilter:
    """Fit the filter that gives the model's `speech` the `wanted` envelopes [frames, bands] on the `usable` frames."""
    chosen = usable.nonzero()[:, 0][:_MAX_EXAMPLES]
    features = _features(speech, decoder_features)[chosen]
    centre = features.mean(dim=0)
    scale = _feature_scale(features)
    examples = ((features - centre) * scale).half().float()
    envelopes = speech.envelopes[chosen]
    gain = wanted[chosen] - envelopes
    recorded = envelope.band_centres_hz().to(gain.device) < bandwidth_hz
    mean_gain = gain.mean(dim=0)
    # Above what the recording holds there is no evidence, so the top of what it does hold is carried on.
    mean_gain = torch.where(recorded, mean_gain, mean_gain[recorded][-4:].mean().clamp(max=0))
    unfitted = TimbreFilter(
        centre=centre,
        scale=scale,
        examples=examples,
        weights=torch.zeros_like(gain),
        model_mean=envelopes.mean(dim=0),
        mean_gain=mean_gain,
        replaced=_REPLACED * recorded,
        stretches=gain.new_zeros(2, int(recorded.sum())),
    )

    targets = (gain - mean_gain + unfitted._shape(envelopes)) * recorded
    system = envelope.gaussian_kernel(examples, examples).double()
    system += _RIDGE * torch.eye(len(examples), device=gain.device)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(system)).float()
    weights = inverse @ targets
    unseen_gain = (gain - left_out_errors(inverse, weights)).clamp(-_MAX_CUT, _MAX_BOOST)
    stretches = fit_stretches((envelopes + unseen_gain)[:, recorded], wanted[chosen][:, recorded])
    return dataclasses.replace(unfitted, weights=weights.half().float(), stretches=stretches)


def _features(speech: Analysis, decoder_features: Tensor) -> Tensor:
    """Build the regression's input features: [frames, features]."""
    decoder_features = envelope.at_length(decoder_features, len(speech.frames))
    return torch.cat([speech.sound_features(), envelope.smoothed(decoder_features, 2)], dim=1)


def _feature_scale(features: Tensor) -> Tensor:
    """Return the factors that give the MFCCs, F0 and the decoder features their weights."""
    cepstra, _, decoder = features.std(dim=0).clamp(min=1e-3).split([NUM_SOUND_FEATURES - 1, 1, HIDDEN_SIZE])
    # Not quite whitened: the broad shape of the spectrum counts a little more than its detail.
    of_cepstra = _CEPSTRA_WEIGHT * cepstra**-0.8 / (cepstra**0.2).norm()
    of_decoder = torch.full_like(decoder, _DECODER_WEIGHT) / decoder.norm()
    return torch.cat([of_cepstra, features.new_tensor([_PITCH_WEIGHT]), of_decoder])


def left_out_errors(inverse: Tensor, weights: Tensor) -> Tensor:
    """Return the leave-one-block-out cross-validation errors, which a ridge regression gives with no new fit."""
    blocks = [slice(start, start + _BLOCK_FRAMES) for start in range(0, len(weights), _BLOCK_FRAMES)]
    return torch.cat([torch.linalg.solve(inverse[block, block], weights[block]) for block in blocks])


def fit_stretches(predicted: Tensor, real: Tensor) -> Tensor:
    """Return the share of itself to add to each predicted cepstrum's slow and quick changes: [2, bands]."""
    ratios = _slow_and_quick(real).std(dim=1) / _slow_and_quick(predicted).std(dim=1).clamp(min=1e-3)
    ratios[:, 0] = 1  # Loudness is left alone.
    return ratios.clamp(*_CONTRAST_RATIOS) - 1


def stretching_gain(deviations: Tensor, stretches: Tensor) -> Tensor:
    """Return the gain that stretches envelopes, which are given as deviations from their mean: [frames, bands]."""
    return (_slow_and_quick(deviations) * stretches[:, None]).sum(dim=0) @ envelope.dct_basis(deviations).T


def _slow_and_quick(envelopes: Tensor) -> Tensor:
    cepstra = envelopes @ envelope.dct_basis(envelopes)
    slow = envelope.smoothed(cepstra, _SLOW_SMOOTHINGS)
    return torch.stack([slow, cepstra - slow])
