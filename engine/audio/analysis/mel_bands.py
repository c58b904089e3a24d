"""The two sets of mel bands that a flow model may be trained on: Swara's own, and those of the Vocos vocoder."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torchaudio
from torch import Tensor

from engine.audio.analysis.levelled_mel import SETTINGS
from engine.audio.analysis.mel import log_mel, mel_filters
from engine.audio.spec import SAMPLE_RATE

_VOCOS_MELS = 100
_VOCOS_FLOOR = 1e-7


@dataclass(frozen=True)
class MelBands:
    """Bands over the frames of `SETTINGS`. Each filter has unit area, so one scale of levels suits every set."""

    num_mels: int
    filters: Callable[[], Tensor]  # -> [bins, mels]
    log_mel: Callable[[Tensor], Tensor]  # [samples] -> [frames, mels]


def vocos_log_mel(samples: Tensor) -> Tensor:
    """Return what Vocos takes, on the HTK scale with filters of unit height: [samples] -> [frames, 100]."""
    window = torch.hann_window(SETTINGS.fft_size, device=samples.device)
    pad_mode = "reflect" if len(samples) > SETTINGS.fft_size // 2 else "constant"
    frames = torch.stft(samples, SETTINGS.fft_size, SETTINGS.hop, window=window, pad_mode=pad_mode, return_complex=True)
    return (frames.mT.abs() @ _vocos_filters().to(samples.device)).clamp(min=_VOCOS_FLOOR).log()


@functools.cache
def vocos_areas() -> Tensor:
    """Return the area of each of Vocos's filters, in Hz: [100]."""
    return _vocos_filters().sum(dim=0) * SAMPLE_RATE / SETTINGS.fft_size


@functools.cache
def _vocos_filters() -> Tensor:
    num_bins = SETTINGS.fft_size // 2 + 1
    return torchaudio.functional.melscale_fbanks(num_bins, 0.0, SAMPLE_RATE / 2, _VOCOS_MELS, SAMPLE_RATE, None, "htk")


OWN_BANDS = MelBands(
    SETTINGS.num_mels,
    lambda: mel_filters(SETTINGS.fft_size, SETTINGS.num_mels),
    lambda samples: log_mel(samples, SETTINGS),
)
VOCOS_BANDS = MelBands(
    _VOCOS_MELS,
    lambda: _vocos_filters() / vocos_areas(),
    lambda samples: vocos_log_mel(samples) - vocos_areas().log().to(samples.device),
)
