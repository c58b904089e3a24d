"""espeak-ng's IPA rewritten in the symbols that Kokoro was trained on."""

import re

from engine.text.phonemes.espeak import TIE, Accent

STRESS_MARKS = "ˈˌ"
VOWELS = frozenset("AIOQWYaeiouæɐɑɒɔəɛɜɨɪʊʌᵊᵻ")

_TIED_PAIRS = {"e^ɪ": "A", "a^ɪ": "I", "a^ʊ": "W", "ɔ^ɪ": "Y", "o^ʊ": "O", "ə^ʊ": "Q", "d^ʒ": "ʤ", "t^ʃ": "ʧ"}

# Each table is applied from top to bottom.
_ENGLISH = {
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
_HINDI = {
    # ड़ and ढ़, whose dot the model would take for a full stop.
    "r.h": "ɽʰ",
    "r.": "ɽ",
    "d^z": "ʣ",
    "t^s": "ʦ",
    TIE: "",
    "ɭ": "l",
    "l\u0329": "lɪ",
    "r\u0329": "ɾɪ",
    "ʐ": "ʒ",
    "ɦ": "h",
    "ʱ": "ʰ",
    "g": "ɡ",
    "ã": "a\u0303",
    "ẽ": "e\u0303",
    "ĩ": "i\u0303",
    "õ": "o\u0303",
    "ũ": "u\u0303",
}
_TABLES: dict[Accent, tuple[dict[str, str], ...]] = {
    "en-us": (_TIED_PAIRS, _ENGLISH, _AMERICAN),
    "en": (_TIED_PAIRS, _ENGLISH, _BRITISH),
    "hi": (_TIED_PAIRS, _HINDI),
}

_LANGUAGE_FLAG = re.compile(r"\([a-z^-]+\)")
_NOT_A_SOUND = re.compile("[^ \u0303ʣʦʤʧAIOQTWYᵊabcdefhijklmnopqrstuvwxyzɑɐɒæβɔɕçɖðəɛɜɟɡɨɪʝŋɳɲθɹɾɻɽʂʃʈʊʋʌɣχʎʒʔˈˌːʰʲᵻ]")


def to_kokoro(ipa: str, accent: Accent) -> str:
    """Rewrite the output of `espeak.transcribe`. Single spaces stay between its words."""
    ipa = _LANGUAGE_FLAG.sub("", ipa)
    for table in _TABLES[accent]:
        for theirs, ours in table.items():
            ipa = ipa.replace(theirs, ours)
    return " ".join(_NOT_A_SOUND.sub("", ipa).split())
