"""Transliteration: finds the Hindi word that a Latin spelling stands for.

Of the known words with the same consonants, it takes the likeliest: by how common the word is, and by how often people
spell each of its sounds in that way. `scripts/text/make_romanised.py` makes the tables.
"""

import functools
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.text.tables import load_table

TABLE = "romanised_words"
FIRST_SOUND = 0x100  # In the table, a word's sounds are characters from this one on.
MAX_LETTERS = 24
_MAX_SOUND_LETTERS = 4
_ALIKE = str.maketrans({"f": "p", "z": "j", "q": "k", "x": "ks", "r": "d", "w": "v"})

_CONSONANTS = {
    "ksh": "क्ष", "chh": "छ", "gy": "ज्ञ", "kh": "ख", "gh": "घ", "ch": "च", "jh": "झ", "th": "थ", "dh": "ध", "ph": "फ",
    "bh": "भ", "sh": "श", "k": "क", "g": "ग", "j": "ज", "t": "त", "d": "द", "n": "न", "p": "प", "b": "ब", "m": "म",
    "y": "य", "r": "र", "l": "ल", "v": "व", "w": "व", "s": "स", "h": "ह", "z": "ज़", "f": "फ़", "q": "क़", "c": "क",
    "x": "क्स",
}  # fmt: skip
# Each vowel's letter, and its sign.
_VOWELS = {
    "aa": "आा", "ai": "ऐै", "au": "औौ", "ee": "ईी", "ii": "ईी", "oo": "ऊू", "uu": "ऊू", "a": "अ", "e": "एे", "i": "इि",
    "o": "ओो", "u": "उु",
}  # fmt: skip
_LONG_AT_END = {"a": "aa", "i": "ee", "u": "oo"}
_LETTERS = re.compile("|".join([*_CONSONANTS, *_VOWELS]))

Spellings = Mapping[str, float]
"""The log probability of each way to spell one sound."""


@dataclass(frozen=True)
class HindiWord:
    devanagari: str
    log_probability: float  # Of meeting its Latin spelling as a word of romanised Hindi.


def skeleton(latin: str) -> str:
    """Return a phonetic key that all spellings of a word share: its first sound, and its stable consonants."""
    letters = latin.translate(_ALIKE)
    first = letters[0] if letters[0] in "hnvy" else "a" if letters[0] in "aeiou" else ""
    firm = re.sub("m(?=[pb])", "", re.sub("[aeiouhnvy]", "", letters))
    return first + re.sub(r"(.)\1+", r"\1", firm)


def best_spelling(sounds: Sequence[Spellings], latin: str) -> tuple[float, tuple[str, ...]]:
    """Return the log probability that these sounds are spelled `latin`, and the letters of each sound."""
    paths: dict[int, tuple[float, tuple[str, ...]]] = {0: (0.0, ())}  # By the number of letters used.
    for spellings in sounds:
        extended: dict[int, tuple[float, tuple[str, ...]]] = {}
        for start, (total, used) in paths.items():
            for end in range(start, min(len(latin), start + _MAX_SOUND_LETTERS) + 1):
                letters = latin[start:end]
                if letters in spellings and (end not in extended or total + spellings[letters] > extended[end][0]):
                    extended[end] = (total + spellings[letters], (*used, letters))
        if not extended:
            return -math.inf, ()
        paths = extended
    return paths.get(len(latin), (-math.inf, ()))


@functools.lru_cache(maxsize=50_000)
def known_word(latin: str) -> HindiWord | None:
    """Return the likeliest known word that may be spelled so, in small letters."""
    if len(latin) > MAX_LETTERS:
        return None
    table = load_table(TABLE)
    best = None
    for entry in table["words"].get(skeleton(latin), ()):
        word, sounds, log_frequency = entry.split()
        if best and float(log_frequency) < best.log_probability:  # The commonest come first.
            break
        if latin[0] not in table["first_letters"][ord(sounds[0]) - FIRST_SOUND]:
            continue
        spelled, _ = best_spelling([table["spellings"][ord(sound) - FIRST_SOUND] for sound in sounds], latin)
        total = float(log_frequency) + spelled
        if total > (best.log_probability if best else -math.inf):
            best = HindiWord(word, total)
    return best


def is_common_word(devanagari: str) -> bool:
    """Return whether a word is among those that the table knows."""
    return unicodedata.normalize("NFC", devanagari) in _known_words()


@functools.cache
def _known_words() -> frozenset[str]:
    return frozenset(entry.split()[0] for entries in load_table(TABLE)["words"].values() for entry in entries)


def sound_out(latin: str) -> str:
    """Transliterate an out-of-vocabulary word letter by letter. Its last vowel is taken to be long."""
    parts = _LETTERS.findall(latin)
    written = ""
    for place, part in enumerate(parts):
        is_last = place == len(parts) - 1
        is_after_consonant = place > 0 and parts[place - 1] in _CONSONANTS
        if part in _VOWELS:
            forms = _VOWELS[_LONG_AT_END.get(part, part) if is_last else part]
            written += forms[1:] if is_after_consonant else forms[0]
        elif is_last or parts[place + 1] in _VOWELS:
            written += _CONSONANTS[part]
        elif part == "n" and place > 0 and not is_after_consonant and parts[place + 1] not in ("n", "y", "h"):
            written += "ं"
        else:
            written += _CONSONANTS[part] + "्"
    return written
