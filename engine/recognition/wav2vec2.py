"""What wav2vec2 hears in each 20 ms: features that say which sound it is, and letters."""

import functools
import math
from pathlib import Path
from typing import Any

import torch
import torchaudio
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.hub.catalogue import WAV2VEC2
from engine.kernel.products import linear, windows
from engine.recognition.loading import hidden_states, load_frozen
from engine.runtime.progress import Progress, ignore_progress

FRAME_S = 0.02
FIRST_FRAME_S = 0.0125  # The centre of the first frame's 25 ms.
LETTERS = "____ ETAONIHSRDLUMWCFGYPBVK'XJQZ"  # The model's outputs in order; "_" is the blank or a special token.
_MIN_SAMPLES = 800
_EARLY_LAYER = 3  # It still holds the speaker.
_PHONETIC_LAYER = 8  # It tells sounds apart and is nearly blind to the speaker, and not only in English.


class Wav2Vec2:
    def __init__(self, folder: Path) -> None:
        from transformers import Wav2Vec2ForCTC

        self.model = load_frozen(Wav2Vec2ForCTC, folder)
        self._cached: tuple[bytes, Tensor] | None = None

    def features(self, samples: Samples) -> Tensor:
        """Return [frames, 768] on the CPU."""
        return self._phonetic(samples)[0].cpu()

    @torch.no_grad()
    def early_features(self, samples: Samples) -> Tensor:
        """Return an early layer's output on the CPU: [frames, 768]."""
        x = self._encoder_input(samples)
        for layer in self.model.wav2vec2.encoder.layers[:_EARLY_LAYER]:
            x = hidden_states(layer(x))
        return x[0].cpu()

    @torch.no_grad()
    def letter_scores(self, samples: Samples) -> Tensor:
        """Return log probabilities of `LETTERS`: [frames, 32]."""
        x = self._phonetic(samples)
        for layer in self.model.wav2vec2.encoder.layers[_PHONETIC_LAYER:]:
            x = hidden_states(layer(x))
        return self.model.lm_head(x)[0].log_softmax(dim=1).cpu()

    @torch.no_grad()
    def _phonetic(self, samples: Samples) -> Tensor:
        """Return the phonetic layer's output: [1, frames, 768].

        The last result is cached, because a reference is encoded once to check its transcript and once to enrol.
        """
        key = samples.tobytes()
        cached = self._cached  # Another thread may replace it.
        if cached is not None and cached[0] == key:
            return cached[1]
        x = self._encoder_input(samples)
        for layer in self.model.wav2vec2.encoder.layers[:_PHONETIC_LAYER]:
            x = hidden_states(layer(x))
        self._cached = (key, x)
        return x

    def _encoder_input(self, samples: Samples) -> Tensor:
        """Return what the first transformer layer is given: [1, frames, 768]."""
        waveform = torch.from_numpy(resample(samples, SAMPLE_RATE, RECOGNITION_RATE)).to(self.model.device)
        waveform = (waveform - waveform.mean()) / (waveform.std() + 1e-7)
        waveform = functional.pad(waveform, (0, max(0, _MIN_SAMPLES - len(waveform))))
        x = self.frames(waveform)[None]
        encoder = self.model.wav2vec2.encoder
        return encoder.layer_norm(x + encoder.pos_conv_embed(x))

    def frames(self, waveform: Tensor) -> Tensor:
        """Turn a normalised 16 kHz waveform into frames [frames, 768], time first throughout."""
        body = self.model.wav2vec2
        first, *others = body.feature_extractor.conv_layers
        x = _activated(_normalised_convolution(waveform, first.conv, first.layer_norm))
        for layer in others:
            x = _activated(linear(windows(x, layer.conv.kernel_size[0], layer.conv.stride[0]), layer.conv.weight))
        return body.feature_projection(x)[0]


def _normalised_convolution(waveform: Tensor, conv: nn.Conv1d, norm: nn.GroupNorm) -> Tensor:
    """Return the first convolution's output, with each channel normalised over time.

    The output is fifty times as large as the windows of the waveform, so its statistics are worked out from theirs.
    """
    with torch.autocast(waveform.device.type, enabled=False):
        rows = windows(waveform.float()[:, None], conv.kernel_size[0], conv.stride[0])
        centred = rows - rows.mean(dim=0)
        weight = conv.weight[:, 0]
        variance = (weight @ (centred.T @ centred / len(rows)) * weight).sum(dim=1)
        scale = norm.weight * (variance + norm.eps).rsqrt()
        return functional.pad(centred, (0, 1), value=1.0) @ torch.cat([weight.T * scale, norm.bias[None]])


def _activated(x: Tensor) -> Tensor:
    """Return GELU of `x`, which is overwritten when no gradient is wanted."""
    return functional.gelu(x) if x.requires_grad else torch.ops.aten.gelu_(x)


_load = functools.cache(Wav2Vec2)


def load_wav2vec2(progress: Progress = ignore_progress) -> Wav2Vec2:
    """Return wav2vec2, downloading and loading it on first use."""
    return _load(WAV2VEC2.fetch(progress))


# MERGED early_layers: wav2vec2's first layers, which still hold the speaker, arranged for taking gradients through them
# on a CPU.
#
# The weights are the recogniser's own. The wide positional convolution goes through an FFT.
NUM_LAYERS = 3
_MIN_EARLY_SAMPLES = 800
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
        waveform = functional.pad(waveform, (0, max(0, _MIN_EARLY_SAMPLES - len(waveform))))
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
