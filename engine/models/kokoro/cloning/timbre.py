"""The timbre filter: a gain for each frame and band that turns the model's spectral envelope into a speaker's.

It is a kernel ridge regression from what the model is saying to how the speaker's envelope differs there. Phase and
harmonics pass through, so little quality is lost.
"""

import dataclasses
from dataclasses import dataclass

import torch
import torchaudio
from torch import Tensor

from engine.audio.analysis.measures import at_level
from engine.audio.spec import Samples
from engine.models.kokoro.cloning import envelope
from engine.models.kokoro.cloning.envelope import NUM_BANDS

NUM_CEPSTRA = 20
_OFFSETS = (-2, 0, 2)  # Frames of context.
NUM_FEATURES = len(_OFFSETS) * NUM_CEPSTRA + 1
_PITCH_WEIGHT = 0.7
_SHARPNESS = 1.15  # Above 1, fewer and closer examples decide each frame.
_RIDGE = 0.4
_MAX_CUT = 3.0  # Nats, or 26 dB.
_MAX_BOOST = 2.5  # 22 dB. A larger boost brings up the model's own noise.
_MAX_CORRECTION = 0.7
_CROSSOVER_HZ = 600.0
_LOW_SMOOTHINGS = 4
_HIGH_EMPHASIS = 0.35
_CONTRAST_RATIOS = (0.7, 1.6)
_CONTRAST_FRAMES = 160  # With less than 2 s of speech, its contrast is measured too roughly to be trusted fully.
_MAX_EXAMPLES = 2400  # 30 s of frames.


@dataclass(frozen=True, eq=False)
class Analysis:
    """Speech at the level that envelopes are compared at, frame by frame."""

    frames: Tensor  # complex [frames, bins]
    pitch_hz: Tensor  # [frames], filled in where unvoiced
    envelopes: Tensor  # [frames, bands]
    num_samples: int

    @classmethod
    def of(cls, samples: Samples, pitch_hz: Tensor) -> "Analysis":
        return cls.of_levelled(torch.from_numpy(at_level(samples, envelope.LEVEL_DB)), pitch_hz)

    @classmethod
    def of_levelled(cls, samples: Tensor, pitch_hz: Tensor) -> "Analysis":
        frames = envelope.frames_of(samples)
        pitch_hz = pitch_hz[torch.arange(len(frames)).clamp(max=len(pitch_hz) - 1)]
        return cls(frames, pitch_hz, envelope.envelope(frames, pitch_hz), len(samples))


@dataclass(frozen=True, eq=False)
class TimbreFilter:
    scale: Tensor  # [features]
    examples: Tensor  # [examples, features], scaled
    weights: Tensor  # [examples, bands]
    mean_gain: Tensor  # [bands]
    contrast: Tensor  # [bands that the recording holds]: the spread of each of the speaker's cepstra, or empty

    def apply(self, speech: Analysis, strength: float = 1.0) -> Tensor:
        """Return the samples of `speech`, filtered."""
        gain = envelope.spread_over_bins(strength * self._gain(speech)).exp()
        return envelope.samples_of(speech.frames * gain, speech.num_samples)

    def _gain(self, speech: Analysis) -> Tensor:
        """Return log gains: [frames, bands]."""
        gain = self.mean_gain + _kernel(_features(speech) * self.scale, self.examples) @ self.weights
        # Pauses are never raised, or the room's noise would be copied along with the voice.
        share = envelope.speech_share(speech.envelopes)
        gain = torch.lerp(self.mean_gain.clamp(max=0), gain, share[:, None]).clamp(-_MAX_CUT, _MAX_BOOST)
        return _paced_by_band(gain + self._restored_contrast(speech.envelopes + gain, share), share)

    def _restored_contrast(self, envelopes: Tensor, share: Tensor) -> Tensor:
        """Return the gain that spreads out again the unseen sounds, which a regression pulls towards the average."""
        gain = torch.zeros_like(envelopes)
        num_bands = len(self.contrast)
        speaking = share == 1
        if num_bands and speaking.sum() > 1:
            basis = torchaudio.functional.create_dct(num_bands, num_bands, "ortho")
            cepstra = envelopes[:, :num_bands] @ basis
            ratio = (self.contrast / cepstra[speaking].std(dim=0).clamp(min=1e-3)).clamp(*_CONTRAST_RATIOS)
            ratio[0] = 1  # Loudness is left alone.
            trust = min(1.0, float(speaking.sum()) / _CONTRAST_FRAMES) ** 2
            gain[:, :num_bands] = (cepstra - cepstra[speaking].mean(dim=0)) * (ratio - 1) @ basis.T * trust
        return gain * share[:, None]


def fit_timbre(speech: Analysis, wanted: Tensor, usable: Tensor, bandwidth_hz: float) -> TimbreFilter:
    """Fit the filter that gives the model's `speech` the `wanted` envelopes [frames, bands] on the `usable` frames."""
    chosen = usable.nonzero()[:, 0]
    chosen = chosen[torch.linspace(0, len(chosen) - 1, min(len(chosen), _MAX_EXAMPLES)).round().long()]
    features = _features(speech)[chosen]
    spread = features[:, :-1].std(dim=0).clamp(min=1e-3)
    # Not quite whitened: the broad shape of the spectrum counts a little more than its detail.
    scale = _SHARPNESS * torch.cat([spread**-0.8 / (spread**0.2).norm(), torch.tensor([_PITCH_WEIGHT])])
    examples = features * scale
    system = torch.linalg.cholesky(_kernel(examples, examples).double() + _RIDGE * torch.eye(len(examples)))
    recorded = envelope.band_centres_hz() < bandwidth_hz

    gain = (wanted - speech.envelopes)[chosen]
    mean_gain = gain.mean(dim=0)
    # Above what the recording holds there is no evidence, so the top of what it does hold is carried on.
    mean_gain = torch.where(recorded, mean_gain, mean_gain[recorded][-4:].mean().clamp(max=0))

    def solve(targets: Tensor) -> Tensor:
        return torch.cholesky_solve((targets * recorded).double(), system).float()

    first = TimbreFilter(scale, examples, solve(gain - mean_gain), mean_gain, contrast=torch.zeros(0))
    # Overlapping frames blur a gain, so what is still missing is measured and fitted once more.
    filtered = Analysis.of_levelled(first.apply(speech), speech.pitch_hz)
    missing = (wanted - filtered.envelopes)[chosen].clamp(-_MAX_CORRECTION, _MAX_CORRECTION)
    num_recorded = int(recorded.sum())
    cepstra = wanted[chosen][:, recorded] @ torchaudio.functional.create_dct(num_recorded, num_recorded, "ortho")
    return dataclasses.replace(first, weights=first.weights + solve(missing), contrast=cepstra.std(dim=0))


def _paced_by_band(gain: Tensor, share: Tensor) -> Tensor:
    """Slow the gain in the low bands, and stress it in the high ones.

    Quick changes of gain make the lowest harmonics rough. Higher up they cost little, and carry the likeness.
    """
    slow = gain
    for _ in range(_LOW_SMOOTHINGS):
        padded = torch.cat([slow[:1], slow, slow[-1:]])
        slow = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
    usual = share @ gain / share.sum()
    quick = gain + _HIGH_EMPHASIS * (gain - usual) * share[:, None]
    return torch.lerp(slow, quick, torch.sigmoid(3 * (envelope.band_centres_hz() / _CROSSOVER_HZ).log2()))


def _features(speech: Analysis) -> Tensor:
    """Return cepstra with their context, then the log of the pitch: [frames, features]."""
    cepstra = speech.envelopes @ torchaudio.functional.create_dct(NUM_CEPSTRA, NUM_BANDS, "ortho")
    frames = torch.arange(len(cepstra))
    context = [cepstra[(frames + offset).clamp(0, len(cepstra) - 1)] for offset in _OFFSETS]
    return torch.cat([*context, speech.pitch_hz[:, None].log()], dim=1)


def _kernel(first: Tensor, second: Tensor) -> Tensor:
    """Return the Gaussian kernel between two sets of rows."""
    centre = second.mean(dim=0)  # Distances by matrix product lose precision far from the origin.
    return torch.exp(-0.5 * torch.cdist(first - centre, second - centre).square())
