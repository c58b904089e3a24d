"""Swara's phoneme set: IPA, with one symbol for each diphthong and affricate.

Checkpoints store these symbols, so a change to the notation or to an accent's tables breaks trained models.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

TIE = "^"  # espeak-ng puts it between the letters of one sound.
STRESS_MARKS = "ˈˌ"
VOWELS = frozenset("AIOQWYaeiouæɐɑɒɔəɛɜɨɪʊʌᵊᵻ")

_TIED_PAIRS = {"e^ɪ": "A", "a^ɪ": "I", "a^ʊ": "W", "ɔ^ɪ": "Y", "o^ʊ": "O", "ə^ʊ": "Q", "d^ʒ": "ʤ", "t^ʃ": "ʧ"}
_LANGUAGE_FLAG = re.compile(r"\([a-z^-]+\)")
_NOT_A_SOUND = re.compile("[^ \u0303ʣʦʤʧAIOQTWYᵊabcdefhijklmnopqrstuvwxyzɑɐɒæβɔɕçɖðəɛɜɟɡɨɪʝŋɳɲθɹɾɻɽʂʃʈʊʋʌɣχʎʒʔˈˌːʰʲᵻ]")


@dataclass(frozen=True)
class Accent:
    """A voice of espeak-ng, and how its IPA is rewritten."""

    voice: str
    dictionary: str  # The file in espeak-ng's data that the voice reads, such as "en_dict".
    rewrites: tuple[Mapping[str, str], ...] = ()  # Each table is applied from top to bottom.


@dataclass(frozen=True)
class DerivedAccent:
    """An accent that espeak-ng lacks. `derive` is given a word's phonemes in each of the `sources`."""

    sources: tuple[Accent, ...]
    derive: Callable[..., str]


def unknown_symbols(phonemes: str) -> str:
    """Return those characters of `phonemes` that the notation lacks."""
    return "".join(_NOT_A_SOUND.findall(phonemes))


def to_notation(ipa: str, accent: Accent) -> str:
    """Rewrite the output of `espeak.transcribe`, and drop what the notation lacks. Single spaces part its words."""
    ipa = _LANGUAGE_FLAG.sub("", ipa)
    for table in (_TIED_PAIRS, *accent.rewrites):
        for theirs, ours in table.items():
            ipa = ipa.replace(theirs, ours)
    return " ".join(_NOT_A_SOUND.sub("", ipa).split())
