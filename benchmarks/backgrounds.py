"""A fan and a tune, made from a seed. They share no code with the sounds that the denoiser was trained on."""

import numpy as np

from engine.audio.analysis.measures import speech_level_db
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples

_MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)
_DRUM_S = 0.2


def fan(num_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Return noise that falls by 3 to 6 dB an octave, with the flutter of blades and a motor's hum."""
    frequencies = np.fft.rfftfreq(num_samples, 1 / SAMPLE_RATE)
    shape = (1 + frequencies / rng.uniform(100, 400)) ** -rng.uniform(0.5, 1.0)
    air = np.fft.irfft(np.fft.rfft(rng.standard_normal(num_samples)) * shape, num_samples)
    phase = 2 * np.pi * np.arange(num_samples) / SAMPLE_RATE
    motor_hz = rng.uniform(90, 130)
    hum = sum(np.sin(harmonic * motor_hz * phase + rng.uniform(0, 6)) / harmonic for harmonic in range(1, 5))
    return air / air.std() * (1 + 0.1 * np.sin(rng.uniform(10, 20) * phase)) + 0.3 * hum


def music(num_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Return plucked chords, a melody and drums, which have no steady floor."""
    beat_s = 60 / rng.uniform(80, 130)
    key_hz = rng.uniform(110, 165)
    drum_times_s = np.arange(to_samples(_DRUM_S)) / SAMPLE_RATE
    kick = 2 * np.sin(2 * np.pi * 60 * drum_times_s) * np.exp(-20 * drum_times_s)
    snare = 0.6 * rng.standard_normal(len(drum_times_s)) * np.exp(-25 * drum_times_s)
    cymbal = 0.2 * np.diff(rng.standard_normal(len(drum_times_s) + 1)) * np.exp(-60 * drum_times_s)
    track = np.zeros(num_samples)
    for number, start_s in enumerate(np.arange(0, num_samples / SAMPLE_RATE, beat_s / 2)):
        sounds = [(kick, cymbal, snare, cymbal)[number % 4], 0.7 * _note(key_hz, int(rng.integers(10, 21)), beat_s / 2)]
        if number % 4 == 0:
            root = int(rng.integers(7))
            sounds += [0.5 * _note(key_hz, root + interval, 2 * beat_s) for interval in (0, 7, 9, 11)]
        for sound in sounds:
            place = track[to_samples(start_s) :][: len(sound)]
            place += sound[: len(place)]
    return track


def _note(key_hz: float, degree: int, duration_s: float) -> np.ndarray:
    octave, step = divmod(degree, len(_MAJOR_SCALE))
    pitch_hz = key_hz * 2 ** (octave + _MAJOR_SCALE[step] / 12)
    times_s = np.arange(to_samples(duration_s)) / SAMPLE_RATE
    harmonics = np.arange(1, min(11, SAMPLE_RATE / 2 / pitch_hz))[:, None]
    partials = np.sin(2 * np.pi * pitch_hz * harmonics * times_s) / harmonics * np.exp(-times_s * (1 + 0.3 * harmonics))
    return partials.sum(axis=0) * np.minimum(1, np.minimum(times_s, duration_s - times_s) / 0.01)


def over(speech: Samples, background: np.ndarray, clearance_db: float = 10.0) -> Samples:
    """Mix speech with a background that lies `clearance_db` under it."""
    gain = 10 ** ((speech_level_db(speech) - clearance_db) / 20) / background.std()
    return (speech + gain * background).astype(np.float32)
