"""Unicode clean-up: one form for each character that can be typed in several ways."""

import functools
import re
import unicodedata

from engine.text.languages.registry import all_rules
from engine.text.scripts import DEVANAGARI, LATIN
from engine.text.tracked_text import TrackedText

_INVISIBLE = "[\u00ad\u034f\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
_SAME_AS = (
    dict.fromkeys("‘’‚‛ʼ´′‹›", "'")
    | dict.fromkeys("‐‑﹣", "-")
    | dict.fromkeys("\u2028\x85", "\n")
    | {"«": "“", "»": "”", "„": "“", "‟": "“", "″": '"', "‒": "–", "―": "—", "。": ".", "、": ",", "⁄": "/", "μ": "µ"}
    | {"№": "No.", "₨": "₹", "º": "°", "˚": "°", "\u2029": "\n\n"}
)
# Compatibility normalisation would change what these mean.
_KEPT = frozenset("…™µ⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_EXPONENT = r"(?<=[\dA-Za-z)])(?![²³](?![⁰¹²³⁴-⁹]))⁻?[⁰¹²³⁴-⁹]+"


def clean(source: TrackedText) -> TrackedText:
    """Drop invisible characters, and unify line ends, spaces, quotes, digits, accents and nukta forms."""
    text = source.replace(r"\r\n?|[\v\f]", "\n").replace(r"[\t\x1c-\x1f]", " ").replace(_INVISIBLE, "")
    text = text.replace(r"[^\x00-\x7f\u0900-\u0957]", lambda match: _plain_character(match.group()))
    text = text.replace(f"[{LATIN}][\u0300-\u036f]+", _compose_accents)
    text = text.replace("[नरळ]\u093c", lambda match: unicodedata.normalize("NFC", match.group()))
    text = text.replace(_EXPONENT, lambda match: "^" + match.group().translate(_SUPERSCRIPTS))
    for rules in all_rules():
        if rules.repair_typing:
            text = rules.repair_typing(text)
    return text


@functools.lru_cache(maxsize=4096)
def _plain_character(character: str) -> str:
    if character in _SAME_AS:
        return _SAME_AS[character]
    if character in _KEPT:
        return character
    if character.isspace():
        return " "
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    plain = unicodedata.normalize("NFKC", character)
    if "⁄" in plain:
        return " " + plain.replace("⁄", "/")
    return plain if re.fullmatch(f"[!-~°{LATIN}{DEVANAGARI}]+", plain) else character


def _compose_accents(match: re.Match[str]) -> str:
    composed = unicodedata.normalize("NFC", match.group()[:4])[0]
    return composed if re.match(f"[{LATIN}]", composed) else match.group()[0]
