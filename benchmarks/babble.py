"""A dataset that needs no recording and no model: strings of synthetic vowels, with letters for transcripts."""

from pathlib import Path

import numpy as np
from scipy import signal

from engine.audio.io.encode import write_audio
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.corpus import metadata_file

_FORMANTS_HZ = {
    "a": (730, 1090, 2440),
    "e": (530, 1840, 2480),
    "i": (270, 2290, 3010),
    "o": (570, 840, 2410),
    "u": (300, 870, 2240),
}
_SYLLABLE_S = 0.25
_GLIDE_STEP = 120  # Samples for which the formants stand still.


def write_babble(folder: Path, num_clips: int, duration_s: float, shortest_s: float = 0.0) -> None:
    """Write the clips and their `metadata.csv`. With `shortest_s`, their lengths lie between that and `duration_s`."""
    rows = []
    for number in range(num_clips):
        random = np.random.default_rng(number)
        clip_s = random.uniform(shortest_s, duration_s) if shortest_s else duration_s
        vowels = random.choice(list(_FORMANTS_HZ), round(clip_s / _SYLLABLE_S)).tolist()
        name = f"{number}.wav"
        write_audio(folder / name, [np.concatenate([_syllable(vowel, random) for vowel in vowels])])
        rows.append((name, " ".join(f"b{vowel}" for vowel in vowels), "babble", "en", "male"))
    metadata_file.write_metadata(folder / metadata_file.NAME, rows)


def _syllable(vowel: str, random: np.random.Generator) -> Samples:
    """Pass a falling buzz through three resonators, which rise to the vowel's formants as after a "b"."""
    length = to_samples(_SYLLABLE_S)
    pitch_hz = random.uniform(110, 150) * np.linspace(1.1, 0.9, length)
    sound = signal.sawtooth(2 * np.pi * pitch_hz.cumsum() / SAMPLE_RATE) + 0.05 * random.standard_normal(length)
    for formant_hz in _FORMANTS_HZ[vowel]:
        state = np.zeros(2)
        for start in range(0, length, _GLIDE_STEP):
            centre_hz = formant_hz * min(1.0, 0.6 + 2 * start / length)
            poles = [1, -2 * 0.987 * np.cos(2 * np.pi * centre_hz / SAMPLE_RATE), 0.987**2]
            step = slice(start, start + _GLIDE_STEP)
            sound[step], state = signal.lfilter([sum(poles)], poles, sound[step], zi=state)
    sound *= signal.windows.tukey(length, 0.6)
    return (0.4 * sound / np.abs(sound).max()).astype(np.float32)
