"""British phonemes for a word that is known only in American ones."""

import re

_NO_VOWEL_NEXT = "(?![ˈˌ]?[AIOQWYaiuæɑɒɔəɛɜɪʊʌᵊᵻ])"
_BEFORE_SILENT_R = {"ɑː": "ɑː", "ɔː": "ɔː", "ɜː": "ɜː", "ɛ": "ɛː", "ɪ": "ɪə", "iː": "ɪə", "ʊ": "ʊə"}


def to_british(american: str, word: str) -> str:
    """Return the British phonemes that usually answer to these. The spelling tells "Tom" from "palm"."""
    phonemes = american.translate(str.maketrans({"O": "Q", "æ": "a", "T": "t", "ᵻ": "ɪ"}))
    if "o" in word.lower():
        phonemes = re.sub("ɑ(?!ɹ)|ɔ(?=[fsθŋ])", "ɒ", phonemes)
    phonemes = re.sub("[ɑɔɜu]|(?<=[ˈˌ])i", r"\g<0>ː", phonemes)
    vowels = "|".join(_BEFORE_SILENT_R)
    return re.sub(f"({vowels})?ɹ{_NO_VOWEL_NEXT}", lambda match: _BEFORE_SILENT_R.get(match[1], ""), phonemes)
