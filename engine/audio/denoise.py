"""Speech enhancement: removes noise and music with a spectral mask.

A small U-Net predicts the mask, which is the share of each band of each STFT frame that is speech. That is blended with
spectral subtraction. `scripts/make_denoiser.py` trains the network.
"""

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

FFT_SIZE = 1024
HOP = 384
NUM_BINS = FFT_SIZE // 2 + 1
NUM_BANDS = 96
_KNEE_HZ = 700.0  # Bands are evenly spaced below this, and logarithmically above, as on the mel scale.
_TONALITY_LAG = 2  # Frames.
_NUM_FEATURES = 6
_WIDTHS = (16, 24, 32)
_MIDDLE_WIDTH = 128
_DILATIONS = (1, 2, 4, 8, 16)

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


@functools.cache
def band_weights() -> Tensor:
    """Return triangular bands whose weights add up to one in each bin: [bins, bands]."""
    warped = torch.log1p(torch.linspace(0, SAMPLE_RATE / 2, NUM_BINS) / _KNEE_HZ)
    position = warped / warped[-1] * (NUM_BANDS - 1)
    return (1 - (position[:, None] - torch.arange(NUM_BANDS)).abs()).clamp(min=0)


def _band_means(values: Tensor) -> Tensor:
    """Average over the bins of each band: [..., bins] -> [..., bands]."""
    return values @ (band_weights() / band_weights().sum(dim=0))


def band_powers(frames: Tensor) -> Tensor:
    """Return the mean power in each band: complex [..., bins] -> [..., bands]."""
    return _band_means(frames.real.square() + frames.imag.square())


def input_features(frames: Tensor, context: Tensor) -> Tensor:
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
    return torch.stack(torch.broadcast_tensors(*features, 2 * _tonality(frames), position), dim=1)


def _tonality(frames: Tensor) -> Tensor:
    """Return 1 for a band whose phase advances evenly, as a held note's does, and about 0 for noise or a glide."""
    padded = functional.pad(frames, (0, 0, _TONALITY_LAG, _TONALITY_LAG))
    advance = padded[:, _TONALITY_LAG:] * padded[:, :-_TONALITY_LAG].conj()
    agreement = (advance[:, _TONALITY_LAG:] * advance[:, :-_TONALITY_LAG].conj()).real
    power = advance.real.square() + advance.imag.square()
    return 2 * _band_means(agreement) / (_band_means(power[:, _TONALITY_LAG:] + power[:, :-_TONALITY_LAG]) + 1e-20)


class Denoiser(nn.Module):
    """A U-Net: strided convolutions halve the bands three times, and sub-pixel ones bring them back.

    Between them, dilated convolutions over time see half a second each way.
    """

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
        """Return the log of the power mask: [batch, features, frames, bands] -> [batch, frames, bands]."""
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
            x = skips.pop() + functional.silu(_upsample_bands(layer(x)))
        return functional.logsigmoid(4 * _upsample_bands(self.out(x))[:, 0])


def _upsample_bands(x: Tensor) -> Tensor:
    """Pixel shuffle: [batch, 2 * channels, frames, bands] -> [batch, channels, frames, 2 * bands]."""
    batch_size, width, num_frames, num_bands = x.shape
    return x.permute(0, 2, 3, 1).reshape(batch_size, num_frames, 2 * num_bands, width // 2).permute(0, 3, 1, 2)


@dataclass(frozen=True, eq=False)
class Denoised:
    samples: Samples
    snr_db: float  # The input's estimated signal-to-noise ratio: the speech over what was removed.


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
    predicted = torch.cat([_predict_mask(frames, powers, start) for start in range(0, len(frames), _BLOCK_FRAMES)])
    # The network guesses a smooth envelope where it is unsure. Subtraction is rough, but keeps the speaker's detail.
    sharpened = _sharpened(predicted.numpy(), powers.numpy())
    subtracted = _spectral_subtraction(predicted.numpy(), powers.numpy())
    log_mask = torch.from_numpy(sharpened + _SUBTRACTION_WEIGHT * (subtracted - sharpened))
    speech = _apply_mask(frames, predicted, len(samples))
    snr_db = speech_level_db(speech) - _background_db(samples - speech)
    return Denoised(_apply_mask(frames, log_mask, len(samples)), snr_db)


def _apply_mask(frames: Tensor, log_mask: Tensor, num_samples: int) -> Samples:
    """Apply a log power mask [frames, bands] to a complex STFT [frames, bins], and return the samples."""
    gains = (0.5 * log_mask @ band_weights().T).exp()
    window = torch.hann_window(FFT_SIZE)
    return torch.istft((frames * gains).T, FFT_SIZE, HOP, window=window, length=num_samples).numpy()


def _background_db(removed: Samples) -> float:
    """Return the level of what lasts for seconds, even in only a quarter of the clip. A breath or a knock does not."""
    return float(np.quantile(ndimage.median_filter(frame_levels_db(removed), _LASTING_FRAMES), 0.8))


def _context(start: int, num_frames: int) -> slice:
    """Return the frames round the block that begins at `start`."""
    first = max(0, min(start + (_BLOCK_FRAMES - _CONTEXT_FRAMES) // 2, num_frames - _CONTEXT_FRAMES))
    return slice(first, first + _CONTEXT_FRAMES)


def _predict_mask(frames: Tensor, powers: Tensor, start: int) -> Tensor:
    """Return the U-Net's log mask for one block: [frames, bands]."""
    first = max(0, start - _MARGIN_FRAMES)
    block = frames[first : start + _BLOCK_FRAMES + _MARGIN_FRAMES]
    features = input_features(block[None], powers[None, _context(start, len(frames))])
    return _network()(features)[0, start - first :][:_BLOCK_FRAMES]


def _sharpened(log_mask: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Deepen the peaks and valleys of the predicted envelope, most where it was most buried."""
    envelopes = ndimage.gaussian_filter(log_mask + np.log(powers), (0.7, 1))
    detail = envelopes - ndimage.gaussian_filter(envelopes, (0, 5))
    return np.minimum(0, log_mask + _SHARPENING * detail * (1 - np.exp(log_mask)))


def _spectral_subtraction(log_mask: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Return the log mask that subtracts the noise of the quietest frames nearby: [frames, bands]."""
    noise = powers * (1 - np.exp(log_mask))
    levels = ndimage.uniform_filter1d(np.log(powers).mean(axis=1), 3)
    steady = np.empty_like(powers)
    for start in range(0, len(powers), _BLOCK_FRAMES):
        context = _context(start, len(powers))
        is_quiet = levels[context] <= np.quantile(levels[context], _QUIET_SHARE)
        steady[start : start + _BLOCK_FRAMES] = noise[context][is_quiet].mean(axis=0)
    left = 1 - _OVER_SUBTRACTION * steady / ndimage.gaussian_filter(powers, 0.8)
    return np.log(np.maximum(left, _MIN_SUBTRACTED_SHARE))
