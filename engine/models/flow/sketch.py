"""The sketch: a rough mel, regressed from tokens that are laid out in time. The transformer finishes it."""

import functools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis.levelled_mel import SETTINGS
from engine.audio.analysis.mel_bands import MelBands
from engine.audio.spec import SAMPLE_RATE
from engine.layers.convolution import ConvStack, zeroed
from engine.models.flow.patches import PATCH_FRAMES
from engine.models.flow.prosody import Prosody, hz_of

_LOWEST_HZ = 50.0
_HIGHEST_HZ = 700.0
_NUM_PITCHES = 768


@functools.cache
def _combs(bands: MelBands) -> Tensor:
    """Return the ripple that each pitch's harmonics leave in a log-mel: [pitches, mels]."""
    bin_hz = SAMPLE_RATE / SETTINGS.fft_size
    pitches = torch.logspace(math.log10(_LOWEST_HZ), math.log10(_HIGHEST_HZ), _NUM_PITCHES)[:, None]
    frequencies = torch.arange(SETTINGS.fft_size // 2 + 1) * bin_hz
    nearest = (frequencies / pitches).round().clamp(min=1) * pitches
    peaks = torch.exp(-0.5 * ((frequencies - nearest) / (0.85 * bin_hz + 0.01 * frequencies)).square()) + 0.08
    filters = bands.filters()
    ripple = (peaks @ filters / filters.sum(dim=0)).log()
    return ripple - functional.avg_pool1d(ripple, 11, 1, 5, count_include_pad=False)


def comb(pitch: Tensor, bands: MelBands) -> Tensor:
    """Return each pitch's ripple [..., mels]. A small model would spend most of its training on drawing these."""
    index = (hz_of(pitch) / _LOWEST_HZ).log() / math.log(_HIGHEST_HZ / _LOWEST_HZ) * (_NUM_PITCHES - 1)
    return _combs(bands).to(pitch.device)[index.nan_to_num().round().clamp(0, _NUM_PITCHES - 1).long()]


class Sketcher(nn.Module):
    def __init__(self, width: int, depth: int, bands: MelBands) -> None:
        super().__init__()
        self.bands = bands
        self.prosody = nn.Linear(5, width)
        self.speaker = nn.Linear(width, width)
        self.body = ConvStack(width, depth, kernel_size=7)
        self.mel = zeroed(nn.Linear(width, PATCH_FRAMES * bands.num_mels))
        self.voicing = zeroed(nn.Linear(width, PATCH_FRAMES * bands.num_mels))

    def forward(
        self, text: Tensor, prosody: Prosody, path: Tensor, mask: Tensor, speaker: Tensor, colour: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return features and the sketch. `path` is each patch's token, and `colour` the reference's mean mel."""
        durations = prosody.durations.gather(1, path)
        pitch = prosody.pitch.gather(1, path)
        energy = prosody.energy.gather(1, path)
        ends = prosody.durations.cumsum(dim=1).gather(1, path)
        through = 1 - 2 * (ends - torch.arange(path.shape[1], device=path.device) - 0.5) / durations.clamp(min=1)
        pitch = _smoothed(pitch, mask)
        about = torch.stack(
            [durations.clamp(min=1).log(), through * mask, through.square() * mask, pitch, energy], dim=2
        )
        x = text.gather(1, path[..., None].expand(-1, -1, text.shape[2]))
        x = self.body(x + self.prosody(about) + self.speaker(speaker)[:, None], mask)
        ripple = self.voicing(x) * comb(pitch, self.bands).repeat(1, 1, PATCH_FRAMES)
        return x, (self.mel(x) + ripple).float() + 0.5 * colour.repeat(1, PATCH_FRAMES)[:, None]


def _smoothed(values: Tensor, mask: Tensor) -> Tensor:
    total, count = (functional.avg_pool1d(x, 3, 1, 1) for x in (values * mask, mask.float()))
    return total / count.clamp(min=1e-3)
