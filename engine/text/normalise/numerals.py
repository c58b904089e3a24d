"""Normalises numbers: cardinals, years, fractions, versions, Roman numerals, phone numbers and codes.

A Roman numeral is read only where the words round it leave no doubt. Digits that are no quantity are said one by one.
"""

import re

from engine.text.languages import rules
from engine.text.languages.en.pronouncing.lexicon import is_listed
from engine.text.languages.registry import all_cues
from engine.text.languages.rules import Context, Match, Rule, comes_after, comes_before, join_words
from engine.text.scripts import WORD_END, WORD_START

# The other end of a span of years.
_BEFORE_LAST_YEAR = r"\b1\d{3} ?[-–x] ?"
_AFTER_FIRST_YEAR = r"[-–](?:\d\d|1\d{3}|20\d\d)\b"
# These look like fractions, and are said as two numbers.
_NOT_FRACTIONS = ((24, 7), (9, 11), (26, 11), (50, 50), (20, 20))

# In scripts other than Latin, a label may be the end of a compound word.
_LABEL_START = r"(?:\b|(?![A-Za-z]))"

_INTERNATIONAL = r"\+\d{1,12}(?:[ .-]?\(\d{1,4}\)[ -]?\d{1,8})?(?:[ .-]\d{1,10}){0,5}"
_WITH_AREA_CODE = r"\(\d{2,5}\)[ -]?\d{2,4}[ -]?\d{4}|0\d{2,4}\.\d{6,8}|\d{3}\.\d{3}\.\d{4}"
_HYPHENATED_GROUPS = r"\d{1,8}(?:-\d{1,8}){1,7}"
_SPACED_GROUPS = r"\d{3,5}(?: \d{3,4}){2,3}|[6-9]\d{4} \d{5}|0\d{2,4} \d{6,8}"
_CODE_END = r"(?![\d%]|[-.,/:]\d)"


def read_fraction(match: Match, context: Context) -> str:
    """Say a match of `FRACTION`."""
    numbers = context.numbers
    top = int(match["numerator"])
    bottom = int(match["denominator"])
    whole = int(match["whole"]) if match["whole"] else None
    before = "" if whole is None else numbers.cardinal(whole)
    above = numbers.cardinal(top)
    below = numbers.cardinal(bottom)
    if (top, bottom) in _NOT_FRACTIONS:
        return join_words(before, above, below)
    looks_like_score = bottom in (10, 100) and top > 1 and whole is None
    if top <= bottom and (looks_like_score or comes_after(match, all_cues().before_score)):
        return join_words(before, context.word("score").format(points=above, total=below))
    is_common = 0 < top < bottom and (bottom <= 20 or bottom in (32, 64, 100, 1000))
    idiom = numbers.fraction(whole, top, bottom) if is_common else None
    return idiom or join_words(before, above, context.word("over"), below)


def _read_digits(match: Match, context: Context) -> str:
    """Say the digits of a match one by one, after its plus sign if it has one."""
    plus = context.word("plus") if "+" in match.group() else ""
    return join_words(plus, context.numbers.digit_by_digit(match.group()))


def _read_number(match: Match, context: Context) -> str:
    written = match.group()
    if re.fullmatch(r"[12]\d{3}", written) and _is_year(match, context):
        return context.numbers.year(int(written))
    return context.numbers.decimal(written, indian=comes_before(match, all_cues().after_indian_number))


def _read_decimal(match: Match, context: Context) -> str:
    return context.numbers.decimal(match.group())


def _is_year(match: Match, context: Context) -> bool:
    number = int(match.group())
    if number >= 2100 or comes_before(match, r" [/×÷+=] \d") or comes_after(match, r"\d [/×÷+=] "):
        return False
    cues = all_cues()
    return (
        comes_after(match, f"{cues.before_year}|{_BEFORE_LAST_YEAR}")
        or comes_before(match, f"{cues.after_year}|{_AFTER_FIRST_YEAR}")
        or context.numbers.is_bare_year(number, match)
    )


def _read_power_of_ten(match: Match, context: Context) -> str:
    factor = context.numbers.decimal(match["factor"])
    minus = context.word("minus") if match["minus"] else ""
    power = context.numbers.decimal(match["power"])
    return join_words(factor, context.word("times ten to the power of"), minus, power)


def _read_decade(match: Match, context: Context) -> str:
    return context.numbers.decade(int(match["year"]), match)


def _is_decade(match: Match) -> bool:
    """Tell "the 90s" from a wait of "90s"."""
    return len(match["year"]) > 2 or "'" in match.group() or comes_after(match, all_cues().before_decade)


def _read_version(match: Match, context: Context) -> str:
    parts = []
    for part in match["parts"].split("."):
        if part.startswith("0") or len(part) > 4:
            parts.append(context.numbers.digit_by_digit(part))
        else:
            parts.append(context.numbers.cardinal(int(part)))
    joint = context.word("dot" if len(parts) > 3 else "point in a version")
    version = context.word("version") if match["v"] else ""
    return join_words(version, f" {joint} ".join(parts))


def _is_version(match: Match) -> bool:
    num_dots = match["parts"].count(".")
    if num_dots == 0:
        return match["v"] == "v"
    return num_dots > 1 or bool(match["v"]) or comes_after(match, all_cues().before_version)


MARKED_NUMERAL_RULES = (
    Rule(r"(?P<v>[vV])?(?P<parts>\d{1,9}(?:\.\d{1,9}){0,7})(?!\d)", _read_version, _is_version, divisible=True),
    Rule(rf"(?P<factor>\d(?:\.\d{{1,9}})?)e(?:(?P<minus>-)|\+)?(?P<power>\d\d?){WORD_END}", _read_power_of_ten),
    Rule(rf"(?P<year>1[89]\d0) s{WORD_END}", _read_decade),
    Rule(rf"'?(?P<year>\d{{1,3}}0)'?s{WORD_END}", _read_decade, _is_decade),
)
PLAIN_NUMERAL_RULES = (
    Rule(rules.FRACTION, read_fraction),
    Rule(
        r"(?:\d{1,3}(?:,\d{3}){5,6}|[1-9]\d{9,12}0{6})(?![\d,]\d|\d)(?:\.\d{1,9}(?!\d))?", _read_decimal, divisible=True
    ),
    Rule(r"\d{1,3}(?:,\d{3}){5,}(?!\d)", _read_digits, divisible=True),
    Rule(rules.NUMBER, _read_number),
    Rule(r"\d+", _read_digits, divisible=True),
)


def _is_roman_number(match: Match) -> bool:
    numeral = match.group()
    if match.start() == 0 and len(match.string.rstrip(".")) == len(numeral) and numeral not in ("I", "C", "L"):
        return True  # It is a heading.
    if match.start() == 0 and numeral[0] in "IVX" and _has_title(match):
        return True
    if numeral == "I":
        return match.string == "I." or _is_roman_one(match)
    if numeral in ("L", "C", "CC", "CV", "CI", "CLI"):
        return False
    if comes_after(match, rf"{_LABEL_START}(?i:{all_cues().numeral_labels})[ -]"):
        return not comes_before(match, "-[a-z]")
    if numeral == "IV" and comes_after(match, r"\b[A-Z][a-z]{3,20} "):  # The title of a sequel, unless a noun follows.
        return not comes_before(match, r" (?!(?:and|is|was|in|has)\b)[a-z]")
    # Without a label, IV is a drip, XL a size and XXX anything.
    return len(numeral) > 1 and numeral[0] in "IVX" and numeral not in ("IV", "XL", "XX", "XXX", "XXL", "XC")


def _has_title(match: Match) -> bool:
    """Tell the heading "V. The Calm" from the initial in "V. Woolf"."""
    title = re.match(
        r"(?:[.:)] | ?[–—] ?)[\"“']?([^\W\d_a-z][^\W\d_]*)(\.?)", match.string[match.end() : match.end() + 40]
    )
    if title is None or (len(title[1]) == 1 and title[2]):
        return False
    is_initial = len(match.group()) == 1 and comes_before(match, r"\.") and title[1].isascii()
    return not is_initial or is_listed(title[1].lower())


def _is_roman_one(match: Match) -> bool:
    """Tell the numeral "I" from the pronoun."""
    cues = all_cues()
    is_labelled = comes_after(match, rf"\b{cues.numeral_labels} ") and not comes_after(match, cues.before_pronoun)
    return (is_labelled or comes_after(match, cues.before_roman_one)) and not comes_before(match, "'[a-z]")


def _read_roman_number(match: Match, context: Context) -> str:
    return context.numbers.cardinal(rules.roman_value(match.group()))


ROMAN_RULES = (
    Rule(rules.ROMAN_NUMERAL, _read_roman_number, _is_roman_number),
    Rule(r"(?<![^( ])(?:i{1,3}|iv|vi{0,3}|ix)(?=\))|(?:iii?|viii?|xiii?)\b", _read_roman_number),
)


def _is_named_code(match: Match) -> bool:
    cues = all_cues()
    if comes_before(match, cues.after_count):
        return False
    before = rf"{WORD_START}(?:{cues.code_names}(?:\.? {cues.code_links}){{0,3}}|{cues.call_words})[ .:#=—–-]{{1,3}}"
    after = rf" {cues.code_owners} (?:\S+ ){{0,2}}{cues.code_names}{WORD_END}|{cues.after_phone}"
    return comes_after(match, before) or comes_before(match, after)


def _is_postcode(match: Match) -> bool:
    """Tell "Jaipur 302001" from "in Delhi 50000 people marched"."""
    is_round = match.group().endswith("000")
    if is_round or comes_before(match, " [a-z]+s\\b"):
        return False
    cues = all_cues()
    ends_address = (
        len(match.group()) == 6 and comes_before(match, "[.,।)]|$") and comes_after(match, cues.before_pin_code)
    )
    return ends_address or comes_after(match, cues.before_postcode)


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


def _is_padded_label(match: Match) -> bool:
    if match.start() == 0 and comes_before(match, r"\.?$|[.,:)] | ?[-–—]\D| [A-Z][a-z]"):  # It numbers a heading.
        return match.group() != "00"
    cues = all_cues()
    return comes_after(match, rf"(?i:{cues.numeral_labels}|{cues.headings}|page|season|track|day) ")


def _is_not_quantity(match: Match) -> bool:
    return not match.group().endswith("00000")


PHONE_RULES = (
    Rule(_INTERNATIONAL + _CODE_END, _read_digits, lambda match: 8 <= _count_digits(match) <= 15),
    Rule(f"(?:{_WITH_AREA_CODE}){_CODE_END}", _read_digits),
    Rule(rf"\d{{3,20}}(?:[ -]\d{{3,8}}){{0,4}}{_CODE_END}{WORD_END}", _read_digits, _is_named_code),
    Rule(rf"(?:\d{{5}}(?:-\d{{4}})?|\d{{3}} ?\d{{3}}){_CODE_END}{WORD_END}", _read_digits, _is_postcode),
)
CODE_RULES = (
    Rule(rf"\d{{1,12}}(?:/\d{{1,12}}){{2,5}}{_CODE_END}", _read_digits, lambda match: _count_digits(match) >= 8),
    Rule(f"(?:{_HYPHENATED_GROUPS}|{_SPACED_GROUPS}){_CODE_END}", _read_digits, _is_phone),
    Rule(r"0\d(?![.,:]?\d)", _read_decimal, _is_padded_label),
    Rule(r"(?:0\d{1,14}(?![.,:]?\d)|\d{10,15}(?![.,]?\d))", _read_digits, _is_not_quantity, divisible=True),
)
