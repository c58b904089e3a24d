"""URLs, e-mail addresses, file names, and alphanumeric codes such as MP3. They are read in English in any text."""

import re

from engine.text.languages.en.abbreviations import has_no_vowel, say_isolated_word, spell
from engine.text.languages.en.numbers import NUMBERS
from engine.text.languages.en.pronouncing.lexicon import is_ordinary_word
from engine.text.languages.rules import Context, Match, Rule
from engine.text.scripts import LATIN

_URL_SIGNS = {
    ".": "dot", "/": "slash", "@": "at", ":": "colon", "-": "dash", "_": "underscore", "?": "question mark",
    "=": "equals", "&": "and", "#": "hash", "%": "percent", "+": "plus", "~": "tilde", "\\": "backslash",
}  # fmt: skip
_SPELLED_PARTS = frozenset(
    ("io", "ai", "uk", "us", "edu", "api", "url", "ac", "eu", "au", "ca", "de", "py", "exe", "id", "etc")
)
_DOMAINS_AND_EXTENSIONS = (
    "com|org|net|edu|gov|info|biz|io|ai|app|dev|co|in|uk|ca|au|de|eu|tv|ly|xyz"
    "|txt|pdf|docx?|xlsx?|pptx?|csv|json|html?|md|py|js|zip|exe|png|jpe?g|gif|wav|flac|mp[34]"
)
_LABEL = "[A-Za-z0-9][A-Za-z0-9_-]{0,62}"
_PATH = r"[A-Za-z0-9./@:_?=&#%+~-]*[A-Za-z0-9/]"

_LETTERS_MEET_DIGITS = rf"(?=[{LATIN}]{{1,40}}\d|\d{{1,40}}[{LATIN}])"
_PRODUCT = r"[1-9]\d{0,5}x(?:\d|\b)"


def _read_address(match: Match, context: Context) -> str:
    address = re.sub("(?i)^https?://", "", match.group()).rstrip("/\\") or match.group()
    return " ".join(map(_say_address_part, re.findall(r"[A-Za-z]+|\d+|.", address)))


def _say_address_part(part: str) -> str:
    if part.isdigit():
        is_small = len(part) <= 2 and not part.startswith("0")
        return NUMBERS.cardinal(int(part)) if is_small else NUMBERS.digit_by_digit(part)
    if part in _URL_SIGNS:
        return _URL_SIGNS[part]
    return spell(part) if len(part) == 1 or part in _SPELLED_PARTS or has_no_vowel(part) else say_isolated_word(part)


def _has_odd_ending(match: Match) -> bool:
    """Tell the name of a file or a site from two sentences with no space between them."""
    return not is_ordinary_word(match["ending"]) and match["ending"][-1] not in "aeiou"


def _read_alphanumeric(match: Match, context: Context) -> str:
    parts = re.findall(r"\d+|\D+", match.group())
    is_long = len(parts) > 2 or (
        len(parts[0]) <= 3 and len(parts[-1]) > 3 and parts[-1].isdigit() and not _is_year(parts[-1])
    )
    spoken = []
    for part in parts:
        if not part.isdigit():
            is_spelled = len(part) == 1 or (is_long and (len(part) == 2 or part.isupper()))
            spoken.append(spell(part) if is_spelled else say_isolated_word(part))
        elif part.startswith("0") or len(part) > 4 or (len(part) > 2 and (is_long or parts[0].isupper())):
            spoken.append(NUMBERS.digit_by_digit(part))
        else:
            spoken.append(NUMBERS.year(int(part)))
    # The hyphen keeps the letter from being taken for the article.
    return re.sub("^A (?=[a-z])", "A-", " ".join(spoken))


def _is_year(digits: str) -> bool:
    return re.fullmatch(r"(?:19|20)\d\d", digits) is not None


def _read_clause_number(match: Match, context: Context) -> str:
    """Say the number of a law's clause: "401(k)" is "four oh one K"."""
    hundreds, rest = divmod(int(match["number"]), 100)
    number = f"{NUMBERS.cardinal(hundreds)} {NUMBERS.pair(rest) if rest else 'hundred'}"
    parts = re.findall(r"\w+", match["parts"])
    return " ".join([number, *(NUMBERS.cardinal(int(part)) if part.isdigit() else spell(part) for part in parts)])


def _read_phone_word(match: Match, context: Context) -> str:
    """Say a free phone number that ends in letters: 1-800-FLOWERS."""
    prefix = "eight hundred" if match["area"] == "800" else NUMBERS.digit_by_digit(match["area"])
    parts = [
        NUMBERS.digit_by_digit(x) if x.isdigit() else say_isolated_word(x)
        for x in re.findall(r"\d+|[A-Z]+", match["rest"])
    ]
    return f"{'one, ' if match['one'] else ''}{prefix}, {' '.join(parts)}"


ADDRESS_RULES = (
    Rule(rf"(?ai:https?://|ftp://|file://|www\.){_PATH}", _read_address, divisible=True),
    Rule(
        rf"[A-Za-z0-9][A-Za-z0-9._%+-]{{0,63}}@{_LABEL}(?:\.{_LABEL}){{0,5}}(?:/{_PATH})?",
        _read_address,
        divisible=True,
    ),
    Rule(
        rf"(?:{_LABEL}\.){{1,5}}(?:{_DOMAINS_AND_EXTENSIONS})\b(?:(?::\d{{1,5}})?/(?:{_PATH})?)?",
        _read_address,
        divisible=True,
    ),
    Rule(r"[a-z]{2,30}\.(?P<ending>[a-z]{2,3})(?![\w.'])", _read_address, _has_odd_ending),
    Rule(
        r"[A-Z]:\\(?:[A-Za-z0-9_.-]{1,63}\\){0,20}(?:[A-Za-z0-9_.-]{0,62}[A-Za-z0-9])?", _read_address, divisible=True
    ),
    Rule(rf"(?<![^ (“\"])[~.]?/{_LABEL}/{_PATH}", _read_address, divisible=True),
)
PHONE_RULES = (
    Rule(r"(?P<one>1-)?(?P<area>8\d\d)(?=[-\d]{1,6}[A-Z]{2})(?P<rest>(?:-[A-Z\d]{1,12}){1,4})\b", _read_phone_word),
    Rule(r"(?P<number>[1-9]\d\d)(?P<parts>\([a-z]\)(?:\(\d\d?\))?|(?<=40[13])[kb]\b)", _read_clause_number),
)
ALPHANUMERIC_RULES = (Rule(rf"(?!{_PRODUCT}){_LETTERS_MEET_DIGITS}[0-9{LATIN}]+", _read_alphanumeric, divisible=True),)
