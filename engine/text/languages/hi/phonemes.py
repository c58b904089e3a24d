"""Hindi through espeak-ng, with its inherent vowels and endings put right."""

import re
import unicodedata

from engine.text.languages.hi.schwa import mend_schwas
from engine.text.languages.record import Phonemiser
from engine.text.phonemes.notation import TIE, Accent

_REWRITES = {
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
    # espeak-ng loses the vowel of the ending -ाओं, and has no other w.
    "aːw": "aːo\u0303ː",
}

_RARE_DEVANAGARI = str.maketrans(
    {
        "ऄ": "अ", "ॲ": "ऐ", "ऎ": "ए", "ऒ": "ओ", "ऩ": "न", "ऱ": "र", "ऴ": "ल", "ॠ": "ऋ", "ऌ": "लृ", "ॡ": "लृ",
        "\u0900": "ँ", "\u0944": "ृ", "\u0946": "े", "\u094a": "ो", "\u094e": "े", "\u094f": "ौ", "\u0955": "ॅ",
        "\u0956": "ु", "\u0957": "ू", "\u0962": "ृ", "\u0963": "ृ",
    }
    | dict.fromkeys("ऽ\u093a\u093b\u0951\u0952\u0953\u0954\u0971", "")
)  # fmt: skip
_SYLLABLE = re.compile("(?:[कखगजडढफ]़|[क-ह])़*(?:्|[ा-ौ]?[ँंः]?)|[अ-औ][ँंः]?|[ॐ०-९]")
_STRAY_NUKTA = re.compile("(?<![कखगजडढफ])़")


def _plain_letters(word: str) -> str:
    """Keep well-formed syllables in everyday letters, without the doubled or stray signs that typing leaves."""
    word = unicodedata.normalize("NFC", word).translate(_RARE_DEVANAGARI)
    word = word.replace("ंं", "ं").replace("ाे", "ो").replace("ाै", "ौ").replace("अा", "आ").replace("ाॅ", "ॉ")
    # A nasal sign or a nukta is often typed on the wrong side of the vowel sign.
    word = re.sub("([ा-ौ])़", "़\\1", word)
    word = re.sub("([ँं])([ा-ौ])", r"\2\1", word)
    word = word.replace("एँ", "एं")  # espeak-ng loses the vowel of the first.
    return "".join(_SYLLABLE.findall(_STRAY_NUKTA.sub("", word)))


PHONEMISER = Phonemiser(
    accent=Accent("hi", "hi_dict", (_REWRITES,)),
    alphabet="abcdefhijklmnopqrstuxzŋɔɕɖəɛɟɡɣɪɲɳɽɾʂʃʈʊʋʌʒʤʧʰˈˌː\u0303",
    plain_letters=_plain_letters,
    mend=mend_schwas,
)
