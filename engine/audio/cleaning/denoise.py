"""Removes noise and music from speech, by turning down each band of each frame."""

import functools
from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch
from scipy import ndimage
from torch import Tensor

from engine.audio.analysis.measures import frame_levels_db, speech_level_db
from engine.audio.analysis.mel import spectrum
from engine.audio.cleaning.network import FFT_SIZE, HOP, Denoiser, band_powers, band_weights, describe
from engine.audio.spec import Samples
from engine.storage.assets import shipped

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
