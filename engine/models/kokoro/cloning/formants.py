"""The third formant of speech, by linear prediction. It falls by about a third in an American r."""

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples, resample
from engine.models.kokoro.network.decoder import CONTOUR_HOP

_RATE = 10_000
_WINDOW = 300
_ORDER = 11
_PRE_EMPHASIS = 0.97
_MIN_RADIUS = 0.82  # A pole nearer the centre is too broad to be a formant.
_MIN_FORMANT_HZ = 200.0
_VOWEL_RANGE_DB = 25.0
_MIN_CORRELATION = 0.5  # Between neighbouring samples. A fricative has less.


def third_formant_hz(samples: Samples) -> np.ndarray:
    """Return the third formant on the frames of the pitch contour, and NaN where there is no vowel: [frames]."""
    padded = np.pad(resample(samples, SAMPLE_RATE, _RATE).astype(np.float64), _WINDOW // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW + 1)[:: CONTOUR_HOP * _RATE // SAMPLE_RATE]
    power = np.square(frames).sum(axis=1)
    is_vowel = power > np.quantile(power, 0.95) * 10 ** (-_VOWEL_RANGE_DB / 10)
    is_vowel &= (frames[:, 1:] * frames[:, :-1]).sum(axis=1) > _MIN_CORRELATION * power

    poles = _poles((frames[is_vowel, 1:] - _PRE_EMPHASIS * frames[is_vowel, :-1]) * np.hamming(_WINDOW))
    frequencies_hz = np.angle(poles) * _RATE / (2 * np.pi)
    is_formant = (poles.imag > 0) & (np.abs(poles) > _MIN_RADIUS) & (frequencies_hz > _MIN_FORMANT_HZ)
    third_hz = np.full(len(frames), np.nan)
    third_hz[is_vowel] = np.sort(np.where(is_formant, frequencies_hz, np.nan), axis=1)[:, 2]
    return third_hz


def _poles(frames: np.ndarray) -> np.ndarray:
    """Return the poles of each frame's all-pole model: [frames, samples] -> complex [frames, order]."""
    correlations = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * _WINDOW)) ** 2)[:, : _ORDER + 1]
    correlations[:, 0] *= 1.0001  # Keeps the equations solvable for a pure tone.
    lags = np.abs(np.subtract.outer(np.arange(_ORDER), np.arange(_ORDER)))
    companions = np.tile(np.eye(_ORDER, k=-1), (len(frames), 1, 1))
    companions[:, 0] = np.linalg.solve(correlations[:, lags], correlations[:, 1:, None])[..., 0]
    return np.linalg.eigvals(companions)
