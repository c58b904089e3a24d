"""Digits that are not a quantity: phone numbers, codes, and mixtures of letters and digits."""

import re

from engine.text.normalise import number_words as words
from engine.text.normalise.capitals import read_alone, spell
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before, join_words
from engine.text.scripts import LATIN, WORD_END, WORD_START

_CODE_NAMES = (
    r"(?i:otp|pin|pincode|passcode|password|code|cvv|zip|pnr|id|aadhaa?r|a/c|ext|extension|phone|mobile|tel|helpline"
    r"|(?:account|card|order|ticket|reference|ref|tracking|serial|train|flight|policy|invoice|contact) (?:number|no)"
    r"|ending(?: in| with)?)|ओटीपी|पिन|पिनकोड|कोड|पासवर्ड|पीएनआर|फ़?ोन|मोबाइल|हेल्पलाइन|(?:खाता|आधार|ट्रेन|गाड़ी) (?:संख्या|नंबर)"
)
_LINKS = r"(?i:is|was|number|no|for \w+|है|नंबर|संख्या)"
_BEFORE_CODE = (
    rf"{WORD_START}(?:(?:{_CODE_NAMES})(?:\.? {_LINKS}){{0,3}}|(?i:call|dial)(?: \w+ (?:on|at))?)[ .:#=—–-]{{1,3}}"
)
_AFTER_CODE = rf" (?:is (?:your|the)|आपका|है आपका) (?:\S+ ){{0,2}}(?:{_CODE_NAMES}){WORD_END}| पर (?:कॉल|फ़?ोन)| डायल"
_HYPHENATED_GROUPS = r"\d{1,8}(?:-\d{1,8}){1,7}"
_SPACED_GROUPS = r"\d{3,5}(?: \d{3,4}){2,3}|[6-9]\d{4} \d{5}|0\d{2,4} \d{6,8}"
_LETTERS_MEET_DIGITS = rf"(?=[{LATIN}]{{1,40}}\d|\d{{1,40}}[{LATIN}])"
_PRODUCT = r"[1-9]\d{0,5}x(?:\d|\b)"
_END = r"(?![\d%]|[-.,/:]\d)"


def _read_digits(match: Match, context: Context) -> str:
    plus = context.pick("plus", "प्लस") if "+" in match.group() else ""
    return join_words(plus, words.digit_by_digit(match.group(), context.language))


def _is_named_code(match: Match) -> bool:
    if comes_before(match, r" (?:times|people|lines|users|customers|बार|लोग)"):
        return False
    return comes_after(match, _BEFORE_CODE) or comes_before(match, _AFTER_CODE)


def _count_digits(match: Match) -> int:
    return sum(map(str.isdigit, match.group()))


def _is_phone(match: Match) -> bool:
    """Tell "555-0123" and "98765 43210" from the range "500-1000" and from lists of years or round numbers."""
    groups = re.findall(r"\d+", match.group())
    if all(group.endswith("0") for group in groups) and not groups[0].startswith("0") and len(groups) < 3:
        return False
    if all(re.fullmatch(r"(?:1[5-9]|20)\d\d|[1-9]\d*00", group) for group in groups):
        return False
    return len(groups) > 2 or _count_digits(match) >= 10 or [len(group) for group in groups] == [3, 4]


def _is_not_quantity(match: Match) -> bool:
    return not match.group().endswith("00000")


def read_mixture(written: str) -> str:
    """Say letters and digits that touch, in English: MP3, B2B, 6E2341."""
    parts = re.findall(r"\d+|\D+", written)
    spoken = []
    for part in parts:
        if not part.isdigit():
            is_letters = len(part) == 1 or (len(part) == 2 and len(parts) > 2) or (part.isupper() and len(parts) > 2)
            spoken.append(spell(part) if is_letters else read_alone(part))
        elif part.startswith("0") or len(part) > 4 or (len(part) > 2 and (len(parts) > 2 or parts[0].isupper())):
            spoken.append(words.digit_by_digit(part, "en"))
        else:
            spoken.append(words.year(int(part), "en"))
    # The hyphen keeps the letter from being taken for the article.
    return re.sub("^A (?=[a-z])", "A-", " ".join(spoken))


def _read_mixture(match: Match, context: Context) -> str:
    return read_mixture(match.group())


PHONE_RULES = (
    Rule(rf"\+\d{{1,12}}(?:[ .-]?\(\d{{1,4}}\) ?\d{{1,8}})?(?:[ .-]\d{{1,10}}){{0,5}}{_END}", _read_digits,
         lambda match: 8 <= _count_digits(match) <= 15),
    Rule(rf"(?:\(\d{{2,5}}\) ?\d{{3,4}}[ -]?\d{{4}}|\d{{3}}\.\d{{3}}\.\d{{4}}){_END}", _read_digits),
    Rule(rf"\d{{3,20}}(?:[ -]\d{{3,8}}){{0,4}}{_END}{WORD_END}", _read_digits, _is_named_code),
)  # fmt: skip
CODE_RULES = (
    Rule(
        f"(?:{_HYPHENATED_GROUPS}|{_SPACED_GROUPS}){_END}",
        _read_digits,
        _is_phone,
    ),
    Rule(rf"(?!{_PRODUCT}){_LETTERS_MEET_DIGITS}[0-9{LATIN}]+", _read_mixture, divisible=True),
    Rule(r"(?:0\d{1,14}(?![.,:]?\d)|\d{10,15}(?![.,]?\d))", _read_digits, _is_not_quantity, divisible=True),
)
