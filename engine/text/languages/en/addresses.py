"""Web addresses, e-mail addresses and file names. They are read in English in any text."""

import re

from engine.text.languages.en.capitals import has_no_vowel, read_alone, spell
from engine.text.languages.en.numbers import NUMBERS
from engine.text.languages.en.pronouncing.lexicon import is_ordinary_word
from engine.text.normalise.rules import Context, Match, Rule

_MARKS = {
    ".": "dot", "/": "slash", "@": "at", ":": "colon", "-": "dash", "_": "underscore", "?": "question mark",
    "=": "equals", "&": "and", "#": "hash", "%": "percent", "+": "plus", "~": "tilde", "\\": "backslash",
}  # fmt: skip
_SPELLED = frozenset(
    ("io", "ai", "uk", "us", "edu", "api", "url", "ac", "eu", "au", "ca", "de", "py", "exe", "id", "etc")
)
_ENDINGS = (
    "com|org|net|edu|gov|info|biz|io|ai|app|dev|co|in|uk|ca|au|de|eu|tv|ly|xyz"
    "|txt|pdf|docx?|xlsx?|pptx?|csv|json|html?|md|py|js|zip|exe|png|jpe?g|gif|wav|flac|mp[34]"
)
_LABEL = "[A-Za-z0-9][A-Za-z0-9_-]{0,62}"
_PATH = r"[A-Za-z0-9./@:_?=&#%+~-]*[A-Za-z0-9/]"


def _read_address(match: Match, context: Context) -> str:
    address = re.sub("(?i)^https?://", "", match.group()).rstrip("/\\") or match.group()
    return " ".join(map(_read_part, re.findall(r"[A-Za-z]+|\d+|.", address)))


def _read_part(part: str) -> str:
    if part.isdigit():
        is_small = len(part) <= 2 and not part.startswith("0")
        return NUMBERS.cardinal(int(part)) if is_small else NUMBERS.digit_by_digit(part)
    if part in _MARKS:
        return _MARKS[part]
    return spell(part) if len(part) == 1 or part in _SPELLED or has_no_vowel(part) else read_alone(part)


def _has_odd_ending(match: Match) -> bool:
    """Tell the name of a file or a site from two sentences with no space between them."""
    return not is_ordinary_word(match["ending"]) and match["ending"][-1] not in "aeiou"


ADDRESS_RULES = (
    Rule(rf"(?ai:https?://|ftp://|file://|www\.){_PATH}", _read_address, divisible=True),
    Rule(
        rf"[A-Za-z0-9][A-Za-z0-9._%+-]{{0,63}}@{_LABEL}(?:\.{_LABEL}){{0,5}}(?:/{_PATH})?",
        _read_address,
        divisible=True,
    ),
    Rule(rf"(?:{_LABEL}\.){{1,5}}(?:{_ENDINGS})\b(?:(?::\d{{1,5}})?/(?:{_PATH})?)?", _read_address, divisible=True),
    Rule(r"[a-z]{2,30}\.(?P<ending>[a-z]{2,3})(?![\w.'])", _read_address, _has_odd_ending),
    Rule(
        r"[A-Z]:\\(?:[A-Za-z0-9_.-]{1,63}\\){0,20}(?:[A-Za-z0-9_.-]{0,62}[A-Za-z0-9])?", _read_address, divisible=True
    ),
    Rule(rf"(?<![^ (“\"])[~.]?/{_LABEL}/{_PATH}", _read_address, divisible=True),
)
