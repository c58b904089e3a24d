"""Random noise and music, for `make_denoiser.py` to learn from. The more they vary, the more real sounds they cover."""

import numpy as np
from scipy import signal

from engine.audio.spec import SAMPLE_RATE, to_samples

_TABLE_SIZE = 2048
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10))


def random_noise(duration_s: float, rng: np.random.Generator) -> np.ndarray:
    """Return coloured noise, at times with a hum, a swell or knocks."""
    times_s = _times_s(duration_s)
    noise = _coloured(len(times_s), rng)
    if rng.random() < 0.3:
        noise *= np.exp(rng.uniform(0.1, 0.6) * _wander(times_s, rng.choice([0.5, 2, 8]), rng))
    if rng.random() < 0.4:
        hum = _oscillate(np.full(len(times_s), _log_uniform(45, 400, rng)), _partials(rng))
        noise += _log_uniform(0.1, 2, rng) * hum / hum.std()
    if rng.random() < 0.2:
        for _ in range(rng.integers(2, 20)):
            _add(noise, _log_uniform(1, 10, rng) * _drum(rng), rng.uniform(0, duration_s))
    return noise


def random_music(duration_s: float, rng: np.random.Generator) -> np.ndarray:
    """Return a few instruments in one key and tempo, at times with drums, distortion or a hall."""
    beat_s = 60 / rng.uniform(60, 170)
    scale = _SCALES[rng.integers(len(_SCALES))]
    key_hz = _log_uniform(40, 80, rng)
    notes_hz = np.array([key_hz * 2 ** (octave + step / 12) for octave in range(7) for step in scale])
    parts = [_instrument(duration_s, beat_s, notes_hz, rng) for _ in range(rng.integers(1, 5))]
    if rng.random() < 0.6:
        parts.append(_drums(duration_s, beat_s, rng))
    music = np.sum([_log_uniform(0.3, 1, rng) * part / (part.std() + 1e-9) for part in parts], axis=0)
    if rng.random() < 0.7:
        decay_s = rng.uniform(0.3, 2)
        hall = rng.standard_normal(to_samples(decay_s)) * np.exp(-7 * _times_s(decay_s) / decay_s)
        music += _log_uniform(0.2, 1.5, rng) * signal.fftconvolve(music, hall / np.linalg.norm(hall))[: len(music)]
    return music


def _instrument(duration_s: float, beat_s: float, notes_hz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a line of notes or chords, plucked or held."""
    part = np.zeros(to_samples(duration_s))
    step_s = beat_s * rng.choice([0.25, 0.5, 0.5, 1, 1, 2, 4])
    times_s = _times_s(step_s * rng.uniform(0.7, 2))
    attack = np.minimum(1, times_s / _log_uniform(0.002, 0.1, rng))
    release = np.minimum(1, (times_s[-1] - times_s) / 0.02)
    loudness = attack * release * np.exp(-times_s * _log_uniform(0.1, 10, rng))
    brightness = np.exp(-times_s * _log_uniform(0.1, 15, rng))
    vibrato = 1 + rng.choice([0, 0, 0.003, 0.01]) * np.sin(2 * np.pi * rng.uniform(4, 7) * times_s)
    partials = _partials(rng)
    lowest = rng.integers(len(notes_hz) * 2 // 3 - 4)
    chord = [0, 2, 4][: rng.choice([1, 1, 2, 3])]
    notes = []
    for hz in notes_hz[lowest : lowest + 12]:
        tone = _oscillate(hz * vibrato, partials) * brightness + _oscillate(hz * vibrato, partials[:3])
        notes.append(tone * loudness)
    for start_s in np.arange(0, duration_s, step_s):
        root = rng.integers(8)
        for interval in chord:
            _add(part, rng.choice([0, 0.5, 0.7, 1, 1, 1]) * notes[root + interval], start_s)
    return np.tanh(3 * part / (part.std() + 1e-9)) if rng.random() < 0.15 else part


def _drums(duration_s: float, beat_s: float, rng: np.random.Generator) -> np.ndarray:
    part = np.zeros(to_samples(duration_s))
    for _ in range(3):
        drum = _drum(rng)
        pattern = rng.random(16) < rng.uniform(0.15, 0.7)
        for number, start_s in enumerate(np.arange(0, duration_s, beat_s / 4)):
            if pattern[number % len(pattern)]:
                _add(part, rng.uniform(0.6, 1) * drum, start_s)
    return part


def _drum(rng: np.random.Generator) -> np.ndarray:
    """Return one hit: a falling tone, a cymbal or a burst of noise."""
    times_s = _times_s(0.5)
    kind = rng.integers(3)
    if kind == 0:
        sound = 2 * _oscillate(_log_uniform(45, 200, rng) * (1 + np.exp(-40 * times_s)), np.ones(1))
    elif kind == 1:
        sound = 0.2 * np.diff(rng.standard_normal(len(times_s) + 2), 2)
    else:
        sound = _coloured(len(times_s), rng)
    return sound * np.exp(-times_s * _log_uniform(8, 80, rng))


def _partials(rng: np.random.Generator) -> np.ndarray:
    """Return the amplitudes of a tone's harmonics."""
    numbers = np.arange(1, rng.choice([4, 10, 30, 60]))
    return numbers ** -rng.uniform(0.5, 2) * np.exp(0.7 * rng.standard_normal(len(numbers)))


def _oscillate(pitch_hz: np.ndarray, partials: np.ndarray) -> np.ndarray:
    """Play a wavetable of those harmonics that lie below the Nyquist frequency."""
    audible = partials[: int(SAMPLE_RATE / 2 / pitch_hz.max())]
    table = np.fft.irfft(-1j * np.concatenate([[0], audible]), _TABLE_SIZE) * _TABLE_SIZE / 2
    return table[(np.cumsum(pitch_hz) * _TABLE_SIZE / SAMPLE_RATE).astype(int) % _TABLE_SIZE]


def _coloured(num_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Return noise of unit variance, from white to brown, with a few resonances."""
    octaves = np.log2(1 + np.fft.rfftfreq(num_samples, 1 / SAMPLE_RATE) / _log_uniform(50, 1000, rng))
    shape = 2 ** (-rng.uniform(0, 1.3) * octaves + rng.uniform(0, 0.8) * _wander(octaves, 2, rng))
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(num_samples)) * shape, num_samples)
    return noise / noise.std()


def _wander(positions: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Return a random curve with `rate` turning points in each unit of `positions`."""
    points = rng.standard_normal(int(positions[-1] * rate) + 2)
    return np.interp(positions * rate, np.arange(len(points)), points)


def _add(track: np.ndarray, sound: np.ndarray, start_s: float) -> None:
    place = track[to_samples(start_s) :][: len(sound)]
    place += sound[: len(place)]


def _times_s(duration_s: float) -> np.ndarray:
    return np.arange(to_samples(duration_s)) / SAMPLE_RATE


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())
