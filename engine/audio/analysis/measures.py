"""Signal measurements of a recording: active speech level, SNR, bandwidth and clipping. Also a high-pass filter."""

import functools

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Recording, Samples

LEVEL_FRAME = SAMPLE_RATE // 50
SILENCE_DB = -120.0
_SPECTRUM_FRAME = 512
_FRAMES_AT_ONCE = 1024
_CUTOFF_HZ = 50.0
_FILTER_FFT = 32_768
_FILTER_TAIL = 4_800  # The filter has rung out by then.


def frame_levels_db(samples: Samples) -> np.ndarray:
    """Return the level of each 20 ms, in dB relative to full scale."""
    frames = np.pad(samples, (0, -len(samples) % LEVEL_FRAME)).reshape(-1, LEVEL_FRAME)
    return 10 * np.log10(frames.var(axis=1, dtype=np.float64) + 10 ** (SILENCE_DB / 10))


def speech_level_db(samples: Samples) -> float:
    """Return the active speech level in dBFS: the mean power of the frames within 25 dB of the loud ones."""
    levels = frame_levels_db(samples)
    active = levels[levels >= np.quantile(levels, 0.98) - 25]
    return float(10 * np.log10(np.mean(10 ** (active / 10))))


def at_level(samples: Samples, level_db: float) -> Samples:
    """Scale the samples so that their `speech_level_db` is `level_db`."""
    return samples * np.float32(10 ** ((level_db - speech_level_db(samples)) / 20))


def signal_to_noise_db(samples: Samples) -> float:
    """Estimate the SNR: the speech level over the 5th percentile of frame levels. Digital silence is not counted."""
    levels = frame_levels_db(samples)[: max(1, len(samples) // LEVEL_FRAME)]
    sounding = levels[levels > SILENCE_DB + 10]
    if not len(sounding):
        return 0.0
    return speech_level_db(samples) - float(np.quantile(sounding, 0.05))


def bandwidth_hz(samples: Samples) -> float:
    """Return the frequency above which the recording holds nothing, whatever its sample rate claims."""
    frequencies = np.fft.rfftfreq(_SPECTRUM_FRAME, 1 / SAMPLE_RATE)
    levels_db = 10 * np.log10(_mean_spectrum(samples) + 1e-20)
    voice_db = np.mean(levels_db[(frequencies > 300) & (frequencies < 3000)])
    # A low-pass shows as a cliff: all that lies 600 Hz or more above it is far below what lies just under it.
    gap = round(600 / frequencies[1])
    loudest_above_db = np.maximum.accumulate(levels_db[::-1])[::-1][gap:]
    cliffs = np.flatnonzero((levels_db[:-gap] - loudest_above_db > 20) & (loudest_above_db < voice_db - 30))
    edge = np.flatnonzero(levels_db > voice_db - 45).max(initial=0)
    if len(cliffs):
        cliff = cliffs[0]
        before_drop = np.flatnonzero(levels_db[cliff : cliff + gap] > levels_db[cliff] - 12)
        edge = min(edge, cliff + before_drop.max())
    return float(frequencies[edge])


def _mean_spectrum(samples: Samples) -> np.ndarray:
    """Return the power spectral density by Welch's method. SciPy's loops in Python, and doubles a check's time."""
    padded = np.pad(samples, (0, max(0, _SPECTRUM_FRAME - len(samples))))
    frames = np.lib.stride_tricks.sliding_window_view(padded, _SPECTRUM_FRAME)[:: _SPECTRUM_FRAME // 2]
    window = np.hanning(_SPECTRUM_FRAME + 1)[:-1]
    total = np.zeros(_SPECTRUM_FRAME // 2 + 1)
    for part in np.array_split(frames, 1 + len(frames) // _FRAMES_AT_ONCE):
        centred = part - part.mean(axis=1, keepdims=True)
        total += (np.abs(np.fft.rfft(centred * window)) ** 2).sum(axis=0)
    total[1:-1] *= 2  # These stand for their negative frequencies too.
    return total / (len(frames) * SAMPLE_RATE * (window @ window))


def high_pass(samples: Samples) -> Samples:
    """Remove DC, and rumble below 50 Hz.

    It is overlap-add, since SciPy takes a second to import, and a graph of FFmpeg's holds memory until it is collected.
    """
    centred = samples - samples.mean()
    step = _FILTER_FFT - _FILTER_TAIL
    out = np.zeros(len(samples) + _FILTER_FFT, np.float32)
    for start in range(0, len(samples), step):
        spectrum = np.fft.rfft(centred[start : start + step].astype(np.float64), _FILTER_FFT)
        out[start : start + _FILTER_FFT] += np.fft.irfft(spectrum * _high_pass_response())
    return out[: len(samples)]


@functools.cache
def _high_pass_response() -> np.ndarray:
    """Return the response of a fourth-order Butterworth filter, by the bilinear transform."""
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(_FILTER_FFT)) / np.tan(np.pi * _CUTOFF_HZ / SAMPLE_RATE)
    return np.prod([s**2 / (s**2 + 2 * np.cos(angle) * s + 1) for angle in (np.pi / 8, 3 * np.pi / 8)], axis=0)


def is_clipped(recording: Recording) -> bool:
    """Return whether the waveform has flat tops, also where lossy coding or resampling has rippled them.

    Speech has a thin tail of large samples. Clipping piles them up just under the top.
    """
    magnitude = np.abs(recording.samples)
    top = np.quantile(magnitude, 0.9995)
    piled_up = top > 0.001 and np.mean(magnitude > 0.88 * top) > 0.012
    return bool(recording.clipped_fraction > 0.001 or piled_up)
