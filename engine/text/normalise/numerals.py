"""Numbers that stand alone: cardinals, years, decades, fractions and versions."""

import re

from engine.text.languages.registry import all_cues
from engine.text.normalise.figures import FRACTION, NUMBER
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before, join_words
from engine.text.scripts import WORD_END

# The other end of a span of years.
_BEFORE_LAST_YEAR = r"\b1\d{3} ?[-–x] ?"
_AFTER_FIRST_YEAR = r"[-–](?:\d\d|1\d{3}|20\d\d)\b"
# These look like fractions, and are said as two numbers.
_PAIRS = ((24, 7), (9, 11), (26, 11), (50, 50), (20, 20))


def read_fraction(match: Match, context: Context) -> str:
    """Say a match of `FRACTION`."""
    numbers = context.numbers
    top = int(match["numerator"])
    bottom = int(match["denominator"])
    whole = int(match["whole"]) if match["whole"] else None
    before = "" if whole is None else numbers.cardinal(whole)
    above = numbers.cardinal(top)
    below = numbers.cardinal(bottom)
    if (top, bottom) in _PAIRS:
        return join_words(before, above, below)
    looks_like_score = bottom in (10, 100) and top > 1 and whole is None
    if top <= bottom and (looks_like_score or comes_after(match, all_cues().before_score)):
        return join_words(before, context.word("score").format(points=above, total=below))
    is_common = 0 < top < bottom and (bottom <= 20 or bottom in (32, 64, 100, 1000))
    idiom = numbers.fraction(whole, top, bottom) if is_common else None
    return idiom or join_words(before, above, context.word("over"), below)


def read_digits(match: Match, context: Context) -> str:
    """Say the digits of a match one by one, after its plus sign if it has one."""
    plus = context.word("plus") if "+" in match.group() else ""
    return join_words(plus, context.numbers.digit_by_digit(match.group()))


def _read_number(match: Match, context: Context) -> str:
    written = match.group()
    if re.fullmatch(r"[12]\d{3}", written) and _is_year(match, context):
        return context.numbers.year(int(written))
    return context.numbers.decimal(written, indian=comes_before(match, all_cues().after_indian_number))


def _read_huge(match: Match, context: Context) -> str:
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
    Rule(FRACTION, read_fraction),
    Rule(r"(?:\d{1,3}(?:,\d{3}){5,6}|[1-9]\d{9,12}0{6})(?![\d,]\d|\d)(?:\.\d{1,9}(?!\d))?", _read_huge, divisible=True),
    Rule(r"\d{1,3}(?:,\d{3}){5,}(?!\d)", read_digits, divisible=True),
    Rule(NUMBER, _read_number),
    Rule(r"\d+", read_digits, divisible=True),
)
