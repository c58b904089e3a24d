"""Post-processing of synthetic speech: high-pass, level, peak limiter, fades and 16-bit PCM.

Each step works on one chunk, so that speech can be streamed.
"""

import numpy as np
import numpy.typing as npt

from engine.audio.analysis.measures import at_level, high_pass
from engine.audio.spec import Samples, to_samples

SPEECH_LEVEL_DB = -23.0
PEAK = 0.89
_FADE_S = 0.01
_LIMITER_S = 0.01
_EDGE_S = 0.08
_AUDIBLE = 0.01  # Of the peak.


def finish(samples: Samples) -> Samples:
    """Remove DC and rumble, normalise the level, limit the peaks, and fade both ends to zero."""
    return fade_edges(limit(at_level(high_pass(samples), SPEECH_LEVEL_DB)))


def trim_silence(samples: Samples) -> Samples:
    """Cut the silence at each end down to 80 ms."""
    start, end = audible_span(samples)
    return samples[start:end]


def audible_span(samples: Samples, edge_s: float = _EDGE_S, audible_share: float = _AUDIBLE) -> tuple[int, int]:
    """Return where the sound starts and ends, with up to `edge_s` of the silence on each side."""
    sizes = np.abs(samples)
    audible = np.flatnonzero(sizes > audible_share * sizes.max(initial=0))
    if not len(audible):
        return 0, len(samples)
    edge = to_samples(edge_s)
    return max(0, int(audible[0]) - edge), min(len(samples), int(audible[-1]) + edge)


def limit(samples: Samples) -> Samples:
    """Apply a look-ahead peak limiter, which lowers the gain smoothly round each peak that would pass `PEAK`."""
    ceiling = PEAK - 1 / 32768  # Rounding to 16 bits must not pass it either.
    sizes = np.abs(samples)
    if sizes.max(initial=0) <= ceiling:
        return samples.astype(np.float32)
    needed = ceiling / np.maximum(sizes, ceiling).astype(np.float64)
    # The average of a running minimum over the same width never exceeds the gain needed at its centre.
    reach = to_samples(_LIMITER_S)
    width = 2 * reach + 1
    running_minimum = _running_minimum(np.pad(needed, 2 * reach, "symmetric"), width)
    totals = np.concatenate([[0], np.cumsum(running_minimum - 1)])
    gain = 1 + (totals[width:] - totals[:-width]) / width
    return (samples * gain).astype(np.float32)


def _running_minimum(values: np.ndarray, width: int) -> np.ndarray:
    """Return the least of each `width` neighbours. Importing SciPy's would take longer than speaking a sentence."""
    covered = 1
    while covered < width:
        step = min(covered, width - covered)
        values = np.minimum(values[:-step], values[step:])
        covered += step
    return values


def fade_edges(samples: Samples) -> Samples:
    """Fade in and out over 10 ms, so that chunks join without a click."""
    length = min(to_samples(_FADE_S), len(samples) // 2)
    ramp = np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32)) ** 2
    faded = samples.copy()
    faded[:length] *= ramp
    faded[len(faded) - length :] *= ramp[::-1]
    return faded


def to_pcm16(samples: Samples) -> npt.NDArray[np.int16]:
    return np.round(samples.clip(-1, 1) * 32767).astype(np.int16)


def from_pcm16(pcm: npt.NDArray[np.int16]) -> Samples:
    return (pcm / 32767).astype(np.float32)
