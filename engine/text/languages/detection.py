"""Naming and detecting the two languages."""

import re
from collections import Counter

from engine.errors import SwaraError
from engine.text.scripts import DEVANAGARI_WORD, LATIN_WORD

_NAMES = {
    "en": "en", "eng": "en", "english": "en", "अंग्रेज़ी": "en", "अंग्रेजी": "en",
    "hi": "hi", "hin": "hi", "hindi": "hi", "हिन्दी": "hi", "हिंदी": "hi",
}  # fmt: skip
_NAME_WITH_REGION = re.compile(r"([^-_(\s]+)(?:(?:[-_][a-z0-9]{2,4}){1,2}| ?\([^()]{1,30}\))?")
_WORD = re.compile(f"(?P<en>{LATIN_WORD})|(?P<hi>{DEVANAGARI_WORD})")

# Hindi borrows English nouns freely, so its grammar words say more about a sentence than a count of words does.
_HINDI_GRAMMAR = re.compile("है|हैं|हूँ|हूं|हो|था|थी|थे|का|की|के|को|में|से|पर|ने|और|नहीं|करो|करें|बजे")
_GRAMMAR_WEIGHT = 3

# Common Hindi words whose Latin spelling is no English word.
_ROMANISED_HINDI = re.compile(
    "hai|hain|hoon|hun|tha|thi|ka|ki|ke|ko|se|ne|mein|mai|aur|nahi|nahin|kya|kyun|kyon|kaise|kaisa|kaisi|kahan|kab"
    "|kaun|kal|aaj|abhi|yaar|bhai|aap|aapka|aapki|tum|tumhara|mera|meri|mujhe|tujhe|hum|yeh|woh|wo|bahut|bohot|accha"
    "|achha|acha|theek|thik|chalo|karo|karna|karte|raha|rahi|rahe|gaya|gayi|hoga|hogi|milte|namaste|dhanyavad"
    "|shukriya|haan|ji|bhi|kuch|lekin|naam|ghar|khana|pyaar|dost|wala|wali"
)


def parse_language(value: str | None) -> str | None:
    """Return "en" or "hi" for a language's code or name, and None where it is to be detected."""
    name = (value or "").strip().casefold()
    if name in ("", "auto"):
        return None
    match = _NAME_WITH_REGION.fullmatch(name)
    if match is None or match[1] not in _NAMES:
        raise SwaraError(f"The language {str(value)[:40]!r} is not supported. Use en (English), hi (Hindi) or auto.")
    return _NAMES[match[1]]


def detect_language(text: str) -> str:
    """Return the main language of `text` by the script of its words. With no words, digits decide."""
    return language_of_words(text) or ("hi" if re.search("[०-९]", text) else "en")


def language_of_words(text: str) -> str | None:
    """Like `detect_language`, but None for a text with no words."""
    weights: Counter[str | None] = Counter()
    for word in _WORD.finditer(text):
        weights[word.lastgroup] += _GRAMMAR_WEIGHT if _HINDI_GRAMMAR.fullmatch(word.group()) else 1
    if not weights:
        return None
    return "hi" if weights["hi"] >= weights["en"] else "en"


def detect_plain_language(text: str) -> str | None:
    """Return the language that most words of `text` are in, if it is one that has no reading rules."""
    return "ko" if is_korean(text) else None


def guess_language(text: str) -> str | None:
    """Return the language of a transcript, with reading rules or without, or None if its words do not tell."""
    return detect_plain_language(text) or language_of_words(text)


def is_korean(text: str) -> bool:
    """Say whether most of its words hold Hangul."""
    if text.isascii():
        return False
    words = [word for word in text.split() if any(map(str.isalpha, word))]
    return 2 * sum(bool(re.search("[가-힣\u1100-\u11ff]", word)) for word in words) >= max(1, len(words))


def looks_like_romanised_hindi(text: str) -> bool:
    """Say whether the Latin words of `text` seem to be Hindi."""
    words = [word.lower() for word in re.findall(LATIN_WORD, text)]
    num_hindi = sum(1 for word in words if _ROMANISED_HINDI.fullmatch(word))
    return num_hindi >= 2 and num_hindi >= len(words) / 4
