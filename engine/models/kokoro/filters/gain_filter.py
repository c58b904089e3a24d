"""The timbre filter of version 1 voices and checkpoints, which is applied but no longer fitted.

It is a kernel ridge regression from MFCCs and F0 to a gain [frames, 80]. Its constants are part of how those voices
sound.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from engine.models.kokoro.filters import envelope
from engine.models.kokoro.filters.envelope import NUM_BANDS, NUM_SOUND_FEATURES, Analysis

_MAX_CUT = 3.0
_MAX_BOOST = 2.5
_CROSSOVER_HZ = 600.0
_LOW_SMOOTHINGS = 4
_HIGH_EMPHASIS = 0.35
_CONTRAST_RATIOS = (0.7, 1.6)
_CONTRAST_FRAMES = 160  # With less than 2 s of speech, its contrast is measured too roughly to be trusted fully.


@dataclass(frozen=True, eq=False)
class GainFilter:
    scale: Tensor
    examples: Tensor  # Scaled.
    weights: Tensor
    mean_gain: Tensor
    contrast: Tensor  # The spread of each of the speaker's cepstra, over the bands that the recording holds.

    stored_prefix = "timbre."

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape that each tensor must have."""
        return {
            "scale": (NUM_SOUND_FEATURES,),
            "examples": (max(1, len(self.weights)), NUM_SOUND_FEATURES),
            "weights": (len(self.examples), NUM_BANDS),
            "mean_gain": (NUM_BANDS,),
            "contrast": (min(NUM_BANDS, len(self.contrast)),),
        }

    def stored(self) -> dict[str, Tensor]:
        """Return the tensors as a voice file holds them."""
        return dict(vars(self))

    def apply(self, speech: Analysis, decoder_features: Tensor, strength: float = 1.0) -> Tensor:
        """Return the samples of `speech`, filtered. This filter does not use the `decoder_features`."""
        kernel = envelope.gaussian_kernel(speech.sound_features() * self.scale, self.examples)
        gain = self.mean_gain + kernel @ self.weights
        share = envelope.speech_share(speech.envelopes)
        gain = torch.lerp(self.mean_gain.clamp(max=0), gain, share[:, None]).clamp(-_MAX_CUT, _MAX_BOOST)
        gain = gain + self._restored_contrast(speech.envelopes + gain, share)
        usual = share @ gain / share.sum()
        emphasised = gain + _HIGH_EMPHASIS * (gain - usual) * share[:, None]
        high = envelope.share_above(_CROSSOVER_HZ, gain.device)
        gain = torch.lerp(envelope.smoothed(gain, _LOW_SMOOTHINGS), emphasised, high)
        return speech.with_gain(envelope.spread_over_bins(strength * gain))

    def _restored_contrast(self, envelopes: Tensor, share: Tensor) -> Tensor:
        """Return the gain that restores the cepstra's variance, which a regression shrinks for unseen sounds."""
        gain = torch.zeros_like(envelopes)
        num_bands = len(self.contrast)
        speaking = share == 1
        if num_bands and speaking.sum() > 1:
            basis = envelope.dct_basis(envelopes[:, :num_bands])
            cepstra = envelopes[:, :num_bands] @ basis
            ratio = (self.contrast / cepstra[speaking].std(dim=0).clamp(min=1e-3)).clamp(*_CONTRAST_RATIOS)
            ratio[0] = 1  # Loudness is left alone.
            trust = min(1.0, float(speaking.sum()) / _CONTRAST_FRAMES) ** 2
            gain[:, :num_bands] = (cepstra - cepstra[speaking].mean(dim=0)) * (ratio - 1) @ basis.T * trust
        return gain * share[:, None]
