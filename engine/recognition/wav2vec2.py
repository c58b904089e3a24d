"""wav2vec2-base with a CTC head: features [frames, 768] and letters for each 20 ms, and features to take a loss on.

A convolutional front end turns a 16 kHz waveform into frames, and twelve transformer layers follow. The front end is
written out here, time first, so that its convolutions are matrix products.
"""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torchaudio
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.hub.catalogue import WAV2VEC2
from engine.kernel.products import linear, windows
from engine.recognition.loading import hidden_states, load_frozen, quieten_transformers
from engine.runtime.device import full_precision
from engine.runtime.progress import Progress, ignore_progress

FRAME_S = 0.02
FIRST_FRAME_S = 0.0125  # The centre of the first frame's 25 ms.
LETTERS = "____ ETAONIHSRDLUMWCFGYPBVK'XJQZ"  # The model's outputs in order; "_" is the blank or a special token.
_MIN_SAMPLES = 800
_EARLY_LAYER = 3  # It still holds the speaker.
_PHONETIC_LAYER = 8  # It tells sounds apart and is nearly blind to the speaker, and not only in English.
_USUAL_FRAMES = 96  # Crops up to this share one spectrum of the positional kernel, which takes half a step to make.


class Wav2Vec2:
    def __init__(self, folder: Path) -> None:
        quieten_transformers()
        from transformers import Wav2Vec2ForCTC

        self.model = load_frozen(Wav2Vec2ForCTC, folder)
        self.encoder = self.model.wav2vec2.encoder
        self._cached: tuple[bytes, Tensor] | None = None
        self._positional_spectrum = functools.lru_cache(maxsize=3)(self._make_positional_spectrum)

    def features(self, samples: Samples) -> Tensor:
        """Return the phonetic layer's output on the CPU: [frames, 768]."""
        return self._phonetic(samples)[0].cpu()

    @torch.no_grad()
    def early_features(self, samples: Samples) -> Tensor:
        """Return an early layer's output on the CPU: [frames, 768]."""
        return self._run_layers(self._embed(samples), 0, _EARLY_LAYER)[0].cpu()

    @torch.no_grad()
    def letter_scores(self, samples: Samples) -> Tensor:
        """Return log probabilities of `LETTERS`: [frames, 32]."""
        x = self._run_layers(self._phonetic(samples), _PHONETIC_LAYER, None)
        return self.model.lm_head(x)[0].log_softmax(dim=1).cpu()

    def loss_features(self, samples: Tensor) -> list[Tensor]:
        """Return the transformer's input and its early layers' outputs, each [batch, frames, 768], with a gradient.

        `samples` are short crops of 24 kHz speech: [batch, samples].
        """
        outputs = [self._front_end(self._resample(samples), self._positions_by_fft)]
        for index in range(_EARLY_LAYER):
            outputs.append(self._run_layers(outputs[-1], index, index + 1))
        return outputs

    @functools.cached_property
    def _resample(self) -> nn.Module:
        return torchaudio.transforms.Resample(SAMPLE_RATE, RECOGNITION_RATE).to(self.model.device)

    @torch.no_grad()
    def _phonetic(self, samples: Samples) -> Tensor:
        """Return the phonetic layer's output: [1, frames, 768].

        The last result is cached, because a reference is encoded once to check its transcript and once to enrol.
        """
        key = samples.tobytes()
        cached = self._cached  # Another thread may replace it.
        if cached is None or cached[0] != key:
            cached = key, self._run_layers(self._embed(samples), 0, _PHONETIC_LAYER)
            self._cached = cached
        return cached[1]

    def _run_layers(self, x: Tensor, start: int, stop: int | None) -> Tensor:
        for layer in self.encoder.layers[start:stop]:
            x = hidden_states(layer(x))
        return x

    def _embed(self, samples: Samples) -> Tensor:
        waveform = torch.from_numpy(resample(samples, SAMPLE_RATE, RECOGNITION_RATE)).to(self.model.device)
        return self._front_end(waveform[None], self.encoder.pos_conv_embed)

    def _front_end(self, waveform: Tensor, positions: Callable[[Tensor], Tensor]) -> Tensor:
        """Return the transformer's input: [batch, samples] at 16 kHz -> [batch, frames, 768]."""
        waveform = (waveform - waveform.mean(dim=1, keepdim=True)) / (waveform.std(dim=1, keepdim=True) + 1e-7)
        waveform = functional.pad(waveform, (0, max(0, _MIN_SAMPLES - waveform.shape[1])))
        first, *others = self.model.wav2vec2.feature_extractor.conv_layers
        x = _gelu(_conv_and_group_norm(waveform, first.conv, first.layer_norm))
        for layer in others:
            rows = _im2col(x, layer.conv)
            x = _gelu(linear(rows.flatten(0, 1), layer.conv.weight)).unflatten(0, rows.shape[:2])
        x = self.model.wav2vec2.feature_projection(x)[0]
        return self.encoder.layer_norm(x + positions(x))

    def _positions_by_fft(self, x: Tensor) -> Tensor:
        """Return the positional embedding of `x` [batch, frames, 768], with its wide convolution done by FFT."""
        if x.is_mps:  # An Apple GPU lacks complex products.
            return self.encoder.pos_conv_embed(x)
        conv = self.encoder.pos_conv_embed.conv
        batch, num_frames, channels = x.shape
        size = 32 * math.ceil((max(num_frames, _USUAL_FRAMES) + conv.kernel_size[0] // 2) / 32)
        signal = torch.fft.rfft(x, size, dim=1).reshape(batch, -1, channels // conv.groups).transpose(0, 1)
        mixed = _MixChannels.apply(signal, self._positional_spectrum(size)).transpose(0, 1).reshape(batch, -1, channels)
        return functional.gelu(torch.fft.irfft(mixed, size, dim=1)[:, :num_frames] + conv.bias)

    def _make_positional_spectrum(self, size: int) -> Tensor:
        """Return the centred kernel in the frequency domain: complex [frequencies * groups, in, out]."""
        conv = self.encoder.pos_conv_embed.conv
        _, group_size, width = conv.weight.shape
        centred = functional.pad(conv.weight, (0, size - width)).roll(-(width // 2), dims=2)
        spectrum = torch.fft.rfft(centred).conj().reshape(conv.groups, group_size, group_size, -1)
        return spectrum.permute(3, 0, 2, 1).flatten(0, 1).contiguous().resolve_conj()


_load = functools.cache(Wav2Vec2)


def load_wav2vec2(progress: Progress = ignore_progress) -> Wav2Vec2:
    """Return wav2vec2, downloading and loading it on first use."""
    return _load(WAV2VEC2.fetch(progress))


def _im2col(x: Tensor, conv: nn.Conv1d) -> Tensor:
    """Return the frames that each output of a convolution reads: [batch, frames, in] -> [batch, outputs, taps * in]."""
    if x.is_cpu and len(x) == 1:
        return windows(x.squeeze(0), conv.kernel_size[0], conv.stride[0])[None]
    return x.unfold(1, conv.kernel_size[0], conv.stride[0]).mT.flatten(2)


def _conv_and_group_norm(waveform: Tensor, conv: nn.Conv1d, norm: nn.GroupNorm) -> Tensor:
    """Return the first convolution's output, with each channel normalised over time: [batch, frames, 512].

    The output is fifty times as large as the windows of the waveform, so a CPU works its statistics out from theirs.
    """
    with full_precision(waveform.device):
        rows = _im2col(waveform.float()[..., None], conv)
        weight = conv.weight[:, 0]
        if not rows.is_cpu:  # If a script has turned TF32 on, the variance below can come out negative.
            return norm(weight @ rows.mT).mT
        centred = rows - rows.mean(dim=1, keepdim=True)
        variance = (weight @ (centred.mT @ centred / rows.shape[1]) * weight).sum(dim=2)
        scale = norm.weight * (variance[:, None] + norm.eps).rsqrt()
        weight_and_bias = torch.cat([weight.T * scale, norm.bias.expand_as(scale)], dim=1)
        return functional.pad(centred, (0, 1), value=1.0) @ weight_and_bias


def _gelu(x: Tensor) -> Tensor:
    """Return GELU of `x`, which is overwritten when no gradient is wanted."""
    return functional.gelu(x) if x.requires_grad else torch.ops.aten.gelu_(x)


class _MixChannels(torch.autograd.Function):
    """Complex products with frozen weights. Autograd's gradient would first make a conjugated copy of all of them."""

    @staticmethod
    def forward(context: Any, signal: Tensor, weights: Tensor) -> Tensor:
        context.weights = weights
        return torch.bmm(signal, weights)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.bmm(gradient.conj_physical(), context.weights.mT).conj_physical(), None
