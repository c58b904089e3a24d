"""CAM++, 3D-Speaker's speaker encoder: a 2-D ResNet, then a densely connected TDNN with context-aware masking.

It is only ever run, so it is written as functions of its published weights.
"""

import itertools
import pickle
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchaudio.compliance import kaldi

from engine.audio.spec import RECOGNITION_RATE, Samples
from engine.errors import SwaraError

_NUM_BANDS = 80
_DENSE_BLOCKS = ((12, 1), (24, 2), (16, 2))  # Each one's layers, and their dilation.
_SEGMENT_FRAMES = 100


def find_weights(folder: Path) -> Path | None:
    """Return CAM++'s weights in a folder, which have its makers' name for them."""
    return next(iter(sorted(path for suffix in ("bin", "pt") for path in folder.glob(f"campplus*.{suffix}"))), None)


class CamPlusPlus:
    def __init__(self, path: Path) -> None:
        try:
            self._weights: Mapping[str, Tensor] = torch.load(path, map_location="cpu", weights_only=True)
            self.encode(np.zeros(RECOGNITION_RATE // 4, np.float32))
        except (OSError, EOFError, LookupError, RuntimeError, TypeError, pickle.UnpicklingError) as error:
            raise SwaraError(f"{path} is damaged, or does not hold CAM++'s weights. Download it again.") from error

    @torch.no_grad()
    def encode(self, samples: Samples) -> np.ndarray:
        """Return the speaker embedding of samples at 16 kHz."""
        bands = kaldi.fbank(torch.from_numpy(samples)[None], num_mel_bins=_NUM_BANDS, sample_frequency=RECOGNITION_RATE)
        x = self._resnet((bands - bands.mean(dim=0)).T[None, None]).flatten(1, 2)
        x = self._norm(self._conv(x, "xvector.tdnn.linear", stride=2), "xvector.tdnn.nonlinear.batchnorm").relu()
        for block, (num_layers, dilation) in enumerate(_DENSE_BLOCKS, start=1):
            for layer in range(1, num_layers + 1):
                x = torch.cat([x, self._masked_layer(x, f"xvector.block{block}.tdnnd{layer}", dilation)], dim=1)
            transit = f"xvector.transit{block}"
            x = self._conv(self._norm(x, f"{transit}.nonlinear.batchnorm").relu(), f"{transit}.linear")
        x = self._norm(x, "xvector.out_nonlinear.batchnorm").relu()
        statistics = torch.cat([x.mean(dim=2), x.std(dim=2)], dim=1)[..., None]
        embedding = self._norm(self._conv(statistics, "xvector.dense.linear"), "xvector.dense.nonlinear.batchnorm")
        return embedding.flatten().numpy()

    def _resnet(self, x: Tensor) -> Tensor:
        """Halve the bands three times: [1, 1, bands, frames] -> [1, 32, bands / 8, frames]."""
        x = self._norm(self._conv(x, "head.conv1"), "head.bn1").relu()
        for layer, index in itertools.product((1, 2), (0, 1)):
            name = f"head.layer{layer}.{index}"
            stride = (1, 1) if index else (2, 1)
            y = self._norm(self._conv(x, f"{name}.conv1", stride), f"{name}.bn1").relu()
            if not index:
                x = self._norm(self._conv(x, f"{name}.shortcut.0", stride), f"{name}.shortcut.1")
            x = (x + self._norm(self._conv(y, f"{name}.conv2"), f"{name}.bn2")).relu()
        return self._norm(self._conv(x, "head.conv2", (2, 1)), "head.bn2").relu()

    def _masked_layer(self, x: Tensor, name: str, dilation: int) -> Tensor:
        """Run a TDNN layer, gated by the means of the utterance and of each frame's segment."""
        x = self._conv(self._norm(x, f"{name}.nonlinear1.batchnorm").relu(), f"{name}.linear1")
        x = self._norm(x, f"{name}.nonlinear2.batchnorm").relu()
        context = x.mean(dim=2, keepdim=True) + functional.avg_pool1d(x, _SEGMENT_FRAMES, ceil_mode=True)
        gate = self._conv(self._conv(context, f"{name}.cam_layer.linear1").relu(), f"{name}.cam_layer.linear2")
        gate = gate.sigmoid().repeat_interleave(_SEGMENT_FRAMES, dim=2)[..., : x.shape[2]]
        return gate * self._conv(x, f"{name}.cam_layer.linear_local", dilation=dilation)

    def _conv(self, x: Tensor, name: str, stride: int | tuple[int, int] = 1, dilation: int = 1) -> Tensor:
        weight = self._weights[f"{name}.weight"]
        convolve = functional.conv2d if weight.ndim == 4 else functional.conv1d
        padding = dilation * (weight.shape[-1] // 2)
        return convolve(x, weight, self._weights.get(f"{name}.bias"), stride, padding, dilation)

    def _norm(self, x: Tensor, name: str) -> Tensor:
        statistics = self._weights[f"{name}.running_mean"], self._weights[f"{name}.running_var"]
        affine = self._weights.get(f"{name}.weight"), self._weights.get(f"{name}.bias")
        return functional.batch_norm(x, *statistics, *affine)
