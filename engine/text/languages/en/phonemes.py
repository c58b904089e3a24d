"""English G2P, in American, British and Indian accents. espeak-ng says only the words that no dictionary has.

Indian English is made of the sounds that it shares with Hindi. Its words have the vowels of British English, and say
every r that American English says.
"""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from engine.text.languages.en.pronouncing.sentence import say_words
from engine.text.languages.record import Phonemiser
from engine.text.phonemes import espeak
from engine.text.phonemes.notation import STRESS_MARKS, TIE, VOWELS, Accent, DerivedAccent, to_notation

_INDIAN_SOUNDS = {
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
_BRITISH_SOUND = re.compile("|".join(_INDIAN_SOUNDS))
# Only this r is tapped. Kokoro's Hindi voices are understood less well with a tap before a consonant.
_R_BEFORE_VOWEL = re.compile(f"ɹ(?=[{STRESS_MARKS}{''.join(sorted(VOWELS))}])")

_SHARED_REWRITES = {
    # espeak-ng announces a numeral such as "xii" with the word "Roman".
    "ɹˌOmən ": "",
    "ɹˌQmən ": "",
    "e^ə": "ɛː",
    "ə^l": "ᵊl",
    TIE: "",
    "ʔˌn\u0329": "tn",
    "ʔn\u0329": "tn",
    "n\u0329": "ᵊn",
    "m\u0329": "ᵊm",
    "l\u0329": "ᵊl",
    "ɑ\u0303": "ɑn",
    "ɔ\u0303": "ɔn",
    "\u0303": "",
    "ʲ": "",
    "r": "ɹ",
    "ɚ": "əɹ",
    "ɹɹ": "ɹ",
    "ɐ": "ə",
    "e": "A",
    "o": "ɔ",
    "x": "k",
    "ç": "k",
    "ɬ": "l",
    "ʔ": "t",
}
_AMERICAN_REWRITES = {"ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ː": "", "ɪə": "iə", "ɪˌO": "iˌO", "ɾ": "T"}
_BRITISH_REWRITES = {"iə": "ɪə", "ɾ": "t"}

# espeak-ng reads the name of a letter that it has no rule for.
_ACCENTS_WITH_RULES = "éèêëïçñöü"
_LATIN_WITHOUT_BASE = {
    "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ð": "th", "þ": "th", "đ": "d", "ħ": "h", "ı": "i", "ĸ": "k", "ł": "l",
    "ŋ": "ng", "ŧ": "t",
}  # fmt: skip

_AMERICAN_ACCENT = Accent("en-us", "en_dict", (_SHARED_REWRITES, _AMERICAN_REWRITES))
_BRITISH_ACCENT = Accent("en", "en_dict", (_SHARED_REWRITES, _BRITISH_REWRITES))


def _to_indian(british: str, american: str) -> str:
    """Return a word's Indian phonemes, given its British and its American ones."""
    tapped = _R_BEFORE_VOWEL.sub("ɾ", _with_every_r(british, american))
    return _BRITISH_SOUND.sub(lambda match: _INDIAN_SOUNDS[match[0]], tapped)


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


def _plain_letters(word: str) -> str:
    """Replace the letters that English spelling rules do not cover: Łódź becomes Lodz."""
    return word if word.isascii() else "".join(map(_plain_letter, word))


def _plain_letter(letter: str) -> str:
    if letter in _ACCENTS_WITH_RULES:
        return letter
    base = "".join(_LATIN_WITHOUT_BASE.get(part, part) for part in unicodedata.normalize("NFKD", letter.lower()))
    base = base.encode("ascii", "ignore").decode()
    return base.capitalize() if letter.isupper() else base


def _say_words(parts: Sequence[str], accent: Accent) -> list[str]:
    def guess(word: str) -> str:
        (ipa,) = espeak.transcribe([word], accent)
        return to_notation(ipa, accent).replace(" ", "")

    return say_words(parts, accent is _BRITISH_ACCENT, guess)


PHONEMISER = Phonemiser(
    accent=_AMERICAN_ACCENT,
    other_accents={
        "british": _BRITISH_ACCENT,
        "indian": DerivedAccent((_BRITISH_ACCENT, _AMERICAN_ACCENT), _to_indian),
    },
    alphabet="AIOTWYbdfhijklmnpstuvwzæðŋɐɑɔəɛɜɡɪɹʃʊʌʒʤʧˈˌθᵊᵻ",
    plain_letters=_plain_letters,
    say_words=_say_words,
)
