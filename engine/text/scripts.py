"""The letters that can be spoken, and their plain forms."""

import re
import unicodedata

# Bodies of regular-expression character classes.
LATIN = "A-Za-zÀ-ÖØ-öø-ſƠơƯưǍ-ǜȘ-țḀ-ẛẞẠ-ỹ"
DEVANAGARI_LETTERS = "\u0904-\u0939\u0950\u0958-\u0961\u0972"
DEVANAGARI = "\u0900-\u0963\u0971\u0972"

LATIN_WORD = f"[{LATIN}]+(?:['-][{LATIN}]+)*"
DEVANAGARI_WORD = f"[{DEVANAGARI_LETTERS}][{DEVANAGARI}]*(?:-[{DEVANAGARI_LETTERS}][{DEVANAGARI}]*)*"

# `\b` does not serve: to Python, a vowel sign is no part of a word.
WORD_START = f"(?<![0-9{LATIN}{DEVANAGARI}])"
WORD_END = f"(?![0-9{LATIN}{DEVANAGARI}])"

# espeak-ng reads the name of a letter that it has no rule for.
_ACCENTS_WITH_RULES = "éèêëïçñöü"
_LATIN_WITHOUT_BASE = {
    "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ð": "th", "þ": "th", "đ": "d", "ħ": "h", "ı": "i", "ĸ": "k", "ł": "l",
    "ŋ": "ng", "ŧ": "t",
}  # fmt: skip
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


def plain_latin(word: str) -> str:
    """Replace the letters that English spelling rules do not cover: Łódź becomes Lodz."""
    return word if word.isascii() else "".join(map(_plain_letter, word))


def _plain_letter(letter: str) -> str:
    if letter in _ACCENTS_WITH_RULES:
        return letter
    base = "".join(_LATIN_WITHOUT_BASE.get(part, part) for part in unicodedata.normalize("NFKD", letter.lower()))
    base = base.encode("ascii", "ignore").decode()
    return base.capitalize() if letter.isupper() else base


def plain_devanagari(word: str) -> str:
    """Keep well-formed syllables in everyday letters, without the doubled or stray signs that typing leaves."""
    word = unicodedata.normalize("NFC", word).translate(_RARE_DEVANAGARI)
    word = word.replace("ंं", "ं").replace("ाे", "ो").replace("ाै", "ौ").replace("अा", "आ").replace("ाॅ", "ॉ")
    # A nasal sign or a nukta is often typed on the wrong side of the vowel sign.
    word = re.sub("([ँं])([ा-ौ])", r"\2\1", re.sub("([ा-ौ])़", "़\\1", word))
    return "".join(_SYLLABLE.findall(_STRAY_NUKTA.sub("", word)))
