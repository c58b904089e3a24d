"""The values that marks take: lengths of pauses, speeds, pitches and phonemes."""

import math
import re
import unicodedata

from engine.errors import SwaraError
from engine.text.directing.direction import PITCHES, SPEEDS
from engine.text.phonemes.notation import unknown_symbols
from engine.text.quoting import quoted

MAX_PAUSE_S = 60.0
_NUMBER = r"(?P<number>[-+]?(?:\d{1,9}(?:[.,]\d{1,9})?|\.\d{1,9}))"
_NAMED_SPEEDS = {"x-slow": 0.6, "slow": 0.8, "medium": 1.0, "default": 1.0, "fast": 1.25, "x-fast": 1.5}
_NAMED_PITCHES = {"x-low": -4.0, "low": -2.0, "medium": 0.0, "default": 0.0, "high": 2.0, "x-high": 4.0}
_USUAL_HZ = 160.0  # What a change in hertz is taken from.
# From dictionaries' IPA to Swara's notation, in order.
_FROM_IPA = {
    "\u0361": "", "\u035c": "", "\u032f": "", "\u032a": "", ".": "", "'": "ˈ", "’": "ˈ", ":": "ː", "g": "ɡ", "eɪ": "A",
    "aɪ": "I", "aʊ": "W", "ɔɪ": "Y", "oʊ": "O", "əʊ": "Q", "dʒ": "ʤ", "tʃ": "ʧ", "ɚ": "əɹ", "ɝ": "ɜɹ",
    "r": "ɹ", "ɫ": "l", "ɦ": "h", "ʱ": "ʰ", "n\u0329": "ᵊn", "l\u0329": "ᵊl", "m\u0329": "ᵊm", "c\u0327": "ç",
}  # fmt: skip
# Dictionaries mark stress before a syllable, and the notation before its vowel.
_STRESSED_ONSET = re.compile("([ˈˌ])([^ AIOQWYaeiouæɐɑɒɔəɛɜɨɪʊʌᵊᵻ]+)")


def parse_pause_s(written: str) -> float:
    """Return the length of a pause, given in seconds or milliseconds."""
    number, unit = _measure(written, "ms|s|secs?|seconds?")
    seconds = number / 1000 if unit == "ms" else number
    if not 0 <= seconds <= MAX_PAUSE_S:
        raise SwaraError(f"a pause of {quoted(written)}. Write [pause 1.5], in seconds up to {MAX_PAUSE_S:g}.")
    return seconds


def parse_speed(written: str) -> float:
    """Return a speed, given as a factor, a percentage or one of SSML's names."""
    number, unit = _measure(written, "%|x")
    if unit == "%":
        number = number / 100 + (1 if written.strip().startswith(("+", "-")) else 0)
    speed = _NAMED_SPEEDS.get(written.strip().lower(), number)
    if not SPEEDS[0] <= speed <= SPEEDS[1]:
        raise SwaraError(
            f"a speed of {quoted(written)}. Give one from {SPEEDS[0]:g} to {SPEEDS[1]:g}, or slow or fast."
        )
    return speed


def parse_pitch(written: str) -> float:
    """Return a change of pitch in semitones, given in those, in percent, in hertz or by one of SSML's names."""
    number, unit = _measure(written, "st|%|hz")
    if unit in ("%", "hz"):
        ratio = 1 + number / (100 if unit == "%" else _USUAL_HZ)
        number = 12 * math.log2(ratio) if ratio > 0 else math.nan
    semitones = _NAMED_PITCHES.get(written.strip().lower(), number)
    if not PITCHES[0] <= semitones <= PITCHES[1]:
        raise SwaraError(f"a pitch of {quoted(written)}. Give semitones from {PITCHES[0]:g} to {PITCHES[1]:+g}.")
    return semitones


def parse_phonemes(written: str) -> str:
    """Return phonemes in Swara's notation, given in that or in a dictionary's IPA."""
    phonemes = " ".join(unicodedata.normalize("NFD", written.strip(" /[]")).split())
    for theirs, ours in _FROM_IPA.items():
        phonemes = phonemes.replace(theirs, ours)
    if unknown := unknown_symbols(phonemes):
        raise SwaraError(f"the phonemes {quoted(written)}, of which {quoted(unknown)} is no sound. Write them in IPA.")
    if not phonemes.strip("ˈˌː "):
        raise SwaraError("a mark for phonemes that holds none. Write it as [Niamh](/nˈiv/).")
    return _STRESSED_ONSET.sub(r"\2\1", phonemes)


def _measure(written: str, units: str) -> tuple[float, str]:
    """Return a number and its unit. The number is NaN, which is in no range, if the text is no such measure."""
    match = re.fullmatch(rf"{_NUMBER}\s*(?P<unit>{units})?", written.strip().lower().replace("−", "-"))
    if match is None:
        return math.nan, ""
    return float(match["number"].replace(",", ".")), match["unit"] or ""
