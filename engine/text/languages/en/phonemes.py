"""American, British and Indian English through espeak-ng."""

import re
import unicodedata

from engine.text.languages.en.indian import to_indian
from engine.text.languages.record import Phonemiser
from engine.text.phonemes.notation import TIE, Accent, DerivedAccent

_BOTH_ACCENTS = {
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
_AMERICAN = {"ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ː": "", "ɪə": "iə", "ɪˌO": "iˌO", "ɾ": "T"}
_BRITISH = {"iə": "ɪə", "ɾ": "t"}

# espeak-ng reads the name of a letter that it has no rule for.
_ACCENTS_WITH_RULES = "éèêëïçñöü"
_LATIN_WITHOUT_BASE = {
    "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ð": "th", "þ": "th", "đ": "d", "ħ": "h", "ı": "i", "ĸ": "k", "ł": "l",
    "ŋ": "ng", "ŧ": "t",
}  # fmt: skip

# Spellings that lead espeak-ng to the right sound.
_RESPELLINGS = {
    "lakh": "lahk", "lakhs": "lahks", "paise": "pie-say", "paisa": "pie-sah", "rupee": "roopee", "xi": "shee",
    "vi": "vye", "shh": "shush", "swara": "swahra",
}  # fmt: skip
_LETTER_NAMES = {"A": "eigh", "A's": "eighs", "I": "eye", "I's": "eyes"}
_WEAK_ARTICLES = {("a", "ə"): "ɐ", ("an", "ən"): "ɐn", ("the", "ðɪ"): "ði"}


def _plain_letters(word: str) -> str:
    """Replace the letters that English spelling rules do not cover: Łódź becomes Lodz."""
    return word if word.isascii() else "".join(map(_plain_letter, word))


def _plain_letter(letter: str) -> str:
    if letter in _ACCENTS_WITH_RULES:
        return letter
    base = "".join(_LATIN_WITHOUT_BASE.get(part, part) for part in unicodedata.normalize("NFKD", letter.lower()))
    base = base.encode("ascii", "ignore").decode()
    return base.capitalize() if letter.isupper() else base


def _respell(words: list[str]) -> list[str]:
    spellings = []
    for index, word in enumerate(words):
        if _is_letter_name(words, index):
            spellings.append(_LETTER_NAMES[word])
        else:
            spellings.append(_RESPELLINGS.get(word.lower(), word))
    return spellings


def _is_letter_name(words: list[str], index: int) -> bool:
    """Tell the letters in "F B I" and "plan A is" from the pronoun and the article."""
    word = words[index]
    if word not in _LETTER_NAMES:
        return False
    before = words[index - 1] if index else ""
    after = words[index + 1] if index + 1 < len(words) else ""
    if word.endswith("'s") or any(re.fullmatch("[A-Z](?:'s)?", neighbour) for neighbour in (before, after)):
        return True
    return word == "A" and bool(before) and not after[:1].isupper()


_AMERICAN_ACCENT = Accent("en-us", "en_dict", (_BOTH_ACCENTS, _AMERICAN))
_BRITISH_ACCENT = Accent("en", "en_dict", (_BOTH_ACCENTS, _BRITISH))

PHONEMISER = Phonemiser(
    accent=_AMERICAN_ACCENT,
    other_accents={"british": _BRITISH_ACCENT, "indian": DerivedAccent((_BRITISH_ACCENT, _AMERICAN_ACCENT), to_indian)},
    alphabet="AIOTWYbdfhijklmnpstuvwzæðŋɐɑɔəɛɜɡɪɹʃʊʌʒʤʧˈˌθᵊᵻ",
    plain_letters=_plain_letters,
    respell=_respell,
    corrections=_WEAK_ARTICLES,
)
