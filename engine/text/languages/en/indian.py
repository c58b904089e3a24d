"""Indian English, in the sounds that it shares with Hindi.

Its words have the vowels of British English, and say every r that American English says.
"""

import difflib
import re

from engine.text.phonemes.notation import STRESS_MARKS, VOWELS

_SOUNDS = {
    # Stops are retroflex for t and d, and dental for th.
    "t": "ʈ",
    "d": "ɖ",
    "θ": "tʰ",
    "ð": "d",
    "v": "ʋ",
    "w": "ʋ",
    # The vowels of "face" and "goat" do not glide.
    "A": "eː",
    "Q": "oː",
    "ɒ": "ɔ",
    "ɑ": "a",
    "ɜː": "ɜ",
    "ɐ": "ə",
    "ᵊ": "ə",
    "ᵻ": "ɪ",
    "a": "æ",
}
_SOUND = re.compile("|".join(_SOUNDS))
# Only this r is tapped. Kokoro's Hindi voices are understood less well with a tap before a consonant.
_R_BEFORE_VOWEL = re.compile(f"ɹ(?=[{STRESS_MARKS}{''.join(sorted(VOWELS))}])")


def to_indian(british: str, american: str) -> str:
    """Return a word's Indian phonemes, given its British and its American ones."""
    tapped = _R_BEFORE_VOWEL.sub("ɾ", _with_every_r(british, american))
    return _SOUND.sub(lambda match: _SOUNDS[match[0]], tapped)


def _with_every_r(british: str, american: str) -> str:
    """Put back each r that British English drops after a vowel."""
    if british.count("ɹ") >= american.count("ɹ"):
        return british
    restored = ""
    for _, start, end, other_start, other_end in difflib.SequenceMatcher(None, british, american).get_opcodes():
        part = british[start:end]
        restored += part
        if "ɹ" in american[other_start:other_end] and "ɹ" not in part:
            restored += "ɹ"
    return restored
