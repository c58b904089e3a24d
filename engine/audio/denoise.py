"""Removes noise and music from speech, by turning down each band of each frame."""

import functools
from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis.measures import frame_levels_db, speech_level_db
from engine.audio.analysis.mel import spectrum
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.storage.workspace import shipped

# MERGED network: A small U-Net that says how much of each band of a spectrogram is speech. `scripts/make_denoiser.py`
# trains it.
FFT_SIZE = 1024
HOP = 384
NUM_BINS = FFT_SIZE // 2 + 1
NUM_BANDS = 96
_KNEE_HZ = 700.0  # Bands are evenly spaced below this, and logarithmically above, as on the mel scale.
_STEADY_LAG = 2  # Frames.
_NUM_FEATURES = 6
_WIDTHS = (16, 24, 32)
_MIDDLE_WIDTH = 128
_DILATIONS = (1, 2, 4, 8, 16)


@functools.cache
def band_weights() -> Tensor:
    """Return triangular bands whose weights add up to one in each bin: [bins, bands]."""
    warped = torch.log1p(torch.linspace(0, SAMPLE_RATE / 2, NUM_BINS) / _KNEE_HZ)
    position = warped / warped[-1] * (NUM_BANDS - 1)
    return (1 - (position[:, None] - torch.arange(NUM_BANDS)).abs()).clamp(min=0)


def band_means(values: Tensor) -> Tensor:
    """Average over the bins of each band: [..., bins] -> [..., bands]."""
    return values @ (band_weights() / band_weights().sum(dim=0))


def band_powers(frames: Tensor) -> Tensor:
    """Return the mean power in each band: complex [..., bins] -> [..., bands]."""
    return band_means(frames.real.square() + frames.imag.square())


def describe(frames: Tensor, context: Tensor) -> Tensor:
    """Return the network's input, which does not depend on the level: [batch, features, frames, bands].

    `frames` is complex [batch, frames, bins]. `context` has the band powers of the several seconds round them.
    """
    scale = context.mean(dim=(1, 2), keepdim=True) + 1e-12
    levels = (band_powers(frames) / scale + 1e-6).log()
    around = (context / scale + 1e-6).log()
    floor = around.sort(dim=1).values[:, : 1 + around.shape[1] // 4].mean(dim=1, keepdim=True)
    mean = around.mean(dim=1, keepdim=True)
    position = torch.linspace(-1, 1, NUM_BANDS)
    features = [levels / 4 + 1, (levels - floor) / 2 - 1, (levels - mean) / 2, around.std(dim=1, keepdim=True) - 2]
    return torch.stack(torch.broadcast_tensors(*features, 2 * _steadiness(frames), position), dim=1)


def _steadiness(frames: Tensor) -> Tensor:
    """Return 1 for a band whose phase advances evenly, as a held note's does, and about 0 for noise or a glide."""
    padded = functional.pad(frames, (0, 0, _STEADY_LAG, _STEADY_LAG))
    advance = padded[:, _STEADY_LAG:] * padded[:, :-_STEADY_LAG].conj()
    agreement = (advance[:, _STEADY_LAG:] * advance[:, :-_STEADY_LAG].conj()).real
    power = advance.real.square() + advance.imag.square()
    return 2 * band_means(agreement) / (band_means(power[:, _STEADY_LAG:] + power[:, :-_STEADY_LAG]) + 1e-20)


class Denoiser(nn.Module):
    """Convolutions halve the bands three times, dilated ones look half a second each way, and the bands return."""

    def __init__(self) -> None:
        super().__init__()
        pairs = list(zip((_NUM_FEATURES, *_WIDTHS), _WIDTHS, strict=False))
        flat_width = _WIDTHS[-1] * NUM_BANDS // 2 ** len(_WIDTHS)
        self.down = nn.ModuleList(nn.Conv2d(narrow, wide, (3, 4), (1, 2), 1) for narrow, wide in pairs)
        self.squeeze = nn.Linear(flat_width, _MIDDLE_WIDTH)
        self.middle = nn.ModuleList(
            nn.Conv1d(_MIDDLE_WIDTH, _MIDDLE_WIDTH, 3, padding=dilation, dilation=dilation) for dilation in _DILATIONS
        )
        self.expand = nn.Linear(_MIDDLE_WIDTH, flat_width)
        self.up = nn.ModuleList(nn.Conv2d(wide, 2 * narrow, 3, padding=1) for narrow, wide in pairs[:0:-1])
        self.out = nn.Conv2d(_WIDTHS[0], 2, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        """Return the log of the share of the power to keep: [batch, frames, bands]."""
        x = features.contiguous(memory_format=torch.channels_last)
        skips = []
        for layer in self.down:
            x = functional.silu(layer(x))
            skips.append(x)
        hidden = self.squeeze(x.permute(0, 2, 3, 1).flatten(2)).mT
        for layer in self.middle:
            hidden = hidden + layer(functional.silu(hidden))
        x = skips.pop() + self.expand(hidden.mT).unflatten(2, (-1, _WIDTHS[-1])).permute(0, 3, 1, 2)
        for layer in self.up:
            x = skips.pop() + functional.silu(_doubled(layer(x)))
        return functional.logsigmoid(4 * _doubled(self.out(x))[:, 0])


def _doubled(x: Tensor) -> Tensor:
    """Trade half the channels for twice the bands: [batch, 2 * channels, frames, bands]."""
    batch_size, width, num_frames, num_bands = x.shape
    return x.permute(0, 2, 3, 1).reshape(batch_size, num_frames, 2 * num_bands, width // 2).permute(0, 3, 1, 2)


# The noise is measured anew round each block, because it may change, as it does from one clip to the next.
_BLOCK_FRAMES = 160
_MARGIN_FRAMES = 40  # As far as the network looks.
_CONTEXT_FRAMES = 480
_SHARPENING = 0.7
_SUBTRACTION_WEIGHT = 0.4
_OVER_SUBTRACTION = 1.2
_MIN_SUBTRACTED_SHARE = 0.003
_LASTING_FRAMES = 201  # Of 20 ms.
_QUIET_SHARE = 0.12  # Of the frames, in which steady noise is measured.


@dataclass(frozen=True, eq=False)
class Denoised:
    samples: Samples
    clearance_db: float  # How far the speech stands above what was removed.


@functools.cache
def _network() -> Denoiser:
    with torch.random.fork_rng(devices=[]):
        network = Denoiser()
    network.load_state_dict(safetensors.torch.load_file(shipped("assets") / "denoiser.safetensors"))
    return network.requires_grad_(False).eval()


def denoise(samples: Samples) -> Denoised:
    """Return the speech without its background, at the same length and timing."""
    frames = spectrum(torch.from_numpy(samples), FFT_SIZE, HOP)
    powers = band_powers(frames) + 1e-12
    predicted = torch.cat([_predict(frames, powers, start) for start in range(0, len(frames), _BLOCK_FRAMES)])
    # The network guesses a smooth envelope where it is unsure. Subtraction is rough, but keeps the speaker's detail.
    sharpened = _sharpened(predicted.numpy(), powers.numpy())
    subtracted = _subtracted(predicted.numpy(), powers.numpy())
    log_shares = torch.from_numpy(sharpened + _SUBTRACTION_WEIGHT * (subtracted - sharpened))
    speech = _filtered(frames, predicted, len(samples))
    clearance_db = speech_level_db(speech) - _background_db(samples - speech)
    return Denoised(_filtered(frames, log_shares, len(samples)), clearance_db)


def _filtered(frames: Tensor, log_shares: Tensor, num_samples: int) -> Samples:
    """Keep a share of each band's power, and return the samples."""
    gains = (0.5 * log_shares @ band_weights().T).exp()
    window = torch.hann_window(FFT_SIZE)
    return torch.istft((frames * gains).T, FFT_SIZE, HOP, window=window, length=num_samples).numpy()


def _background_db(removed: Samples) -> float:
    """Return the level of what lasts for seconds, even in only a quarter of the clip. A breath or a knock does not."""
    return float(np.quantile(ndimage.median_filter(frame_levels_db(removed), _LASTING_FRAMES), 0.8))


def _context(start: int, num_frames: int) -> slice:
    """Return the frames round the block that begins at `start`."""
    first = max(0, min(start + (_BLOCK_FRAMES - _CONTEXT_FRAMES) // 2, num_frames - _CONTEXT_FRAMES))
    return slice(first, first + _CONTEXT_FRAMES)


def _predict(frames: Tensor, powers: Tensor, start: int) -> Tensor:
    """Return the log of the share of each band's power that is speech, for one block: [frames, bands]."""
    first = max(0, start - _MARGIN_FRAMES)
    block = frames[first : start + _BLOCK_FRAMES + _MARGIN_FRAMES]
    features = describe(block[None], powers[None, _context(start, len(frames))])
    return _network()(features)[0, start - first :][:_BLOCK_FRAMES]


def _sharpened(log_shares: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Deepen the peaks and valleys of the predicted envelope, most where it was most buried."""
    envelopes = ndimage.gaussian_filter(log_shares + np.log(powers), (0.7, 1))
    detail = envelopes - ndimage.gaussian_filter(envelopes, (0, 5))
    return np.minimum(0, log_shares + _SHARPENING * detail * (1 - np.exp(log_shares)))


def _subtracted(log_shares: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Return the log shares that are left by subtracting the noise of the quietest frames nearby."""
    noise = powers * (1 - np.exp(log_shares))
    levels = ndimage.uniform_filter1d(np.log(powers).mean(axis=1), 3)
    steady = np.empty_like(powers)
    for start in range(0, len(powers), _BLOCK_FRAMES):
        context = _context(start, len(powers))
        is_quiet = levels[context] <= np.quantile(levels[context], _QUIET_SHARE)
        steady[start : start + _BLOCK_FRAMES] = noise[context][is_quiet].mean(axis=0)
    left = 1 - _OVER_SUBTRACTION * steady / ndimage.gaussian_filter(powers, 0.8)
    return np.log(np.maximum(left, _MIN_SUBTRACTED_SHARE))
