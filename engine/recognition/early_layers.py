"""wav2vec2's first layers, which still hold the speaker, arranged for taking gradients through them on a CPU.

The weights are the recogniser's own. The wide positional convolution goes through an FFT.
"""

import functools
import math
from typing import Any

import torch
import torchaudio
from torch import Tensor
from torch.nn import functional

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE
from engine.recognition.loading import hidden_states
from engine.recognition.wav2vec2 import Wav2Vec2

NUM_LAYERS = 3
_MIN_SAMPLES = 800
_USUAL_FRAMES = 96  # Crops up to this share one spectrum of the positional kernel, which takes half a step to make.


class EarlyLayers:
    def __init__(self, recogniser: Wav2Vec2) -> None:
        self.body = recogniser.model.wav2vec2
        self.device = recogniser.model.device
        self.resample = torchaudio.transforms.Resample(SAMPLE_RATE, RECOGNITION_RATE).to(self.device)
        self.frames = recogniser.frames
        self.positional = self.body.encoder.pos_conv_embed.conv
        self._spectrum_of_size = functools.lru_cache(maxsize=3)(self._positional_spectrum)

    def __call__(self, samples: Tensor) -> list[Tensor]:
        """Return the transformer's input and the outputs of its first layers, each [frames, 768], for 24 kHz speech."""
        waveform = self.resample(samples.to(self.device))
        waveform = (waveform - waveform.mean()) / (waveform.std() + 1e-7)
        waveform = functional.pad(waveform, (0, max(0, _MIN_SAMPLES - len(waveform))))
        x = self.frames(waveform)
        outputs = [self.body.encoder.layer_norm(x + self._positions(x))]
        for layer in self.body.encoder.layers[:NUM_LAYERS]:
            outputs.append(hidden_states(layer(outputs[-1][None]))[0])
        return outputs

    def _positions(self, x: Tensor) -> Tensor:
        """Return the positional embedding of `x` [frames, 768]."""
        if not x.is_cpu:
            return self.body.encoder.pos_conv_embed(x[None])[0]
        width = self.positional.kernel_size[0]
        size = 32 * math.ceil((max(len(x), _USUAL_FRAMES) + width // 2) / 32)
        signal = torch.fft.rfft(x, size, dim=0).reshape(-1, 1, x.shape[1] // self.positional.groups)
        mixed = _MixChannels.apply(signal, self._spectrum_of_size(size)).view(-1, x.shape[1])
        return functional.gelu(torch.fft.irfft(mixed, size, dim=0)[: len(x)] + self.positional.bias)

    def _positional_spectrum(self, size: int) -> Tensor:
        """Return the centred kernel in the frequency domain: complex [frequencies * groups, in, out]."""
        weight = self.positional.weight
        _, group_size, width = weight.shape
        centred = functional.pad(weight, (0, size - width)).roll(-(width // 2), dims=2)
        spectrum = torch.fft.rfft(centred).conj().reshape(self.positional.groups, group_size, group_size, -1)
        return spectrum.permute(3, 0, 2, 1).flatten(0, 1).contiguous().resolve_conj()


class _MixChannels(torch.autograd.Function):
    """Complex products with frozen weights. Autograd's gradient would first make a conjugated copy of all of them."""

    @staticmethod
    def forward(context: Any, signal: Tensor, weights: Tensor) -> Tensor:
        context.weights = weights
        return torch.bmm(signal, weights)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.bmm(gradient.conj_physical(), context.weights.mT).conj_physical(), None
