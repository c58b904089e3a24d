"""What wav2vec2 hears in each 20 ms: features that say which sound it is, and letters."""

import functools
from pathlib import Path

import torch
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
