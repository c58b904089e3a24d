"""Numbers that stand alone: cardinals, years, decades, ordinals, fractions and versions."""

import re

from engine.text.normalise import number_words as words
from engine.text.normalise.number_words import NUMBER, WHOLE
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before, join_words
from engine.text.scripts import WORD_END

FRACTION = r"(?:(?P<whole>\d{1,4})[ -])?(?P<numerator>\d{1,4})/(?P<denominator>\d{1,4})(?![\d/]|[.,]\d)"

_BEFORE_YEAR = (
    r"(?i:\b(?:in|since|until|till|year|circa|the|early|late|mid|ad|fy|copyright)[ -]|© ?)"
    r"|(?:सन्?|वर्ष|साल|संवत्?) |\b1\d{3} ?[-–x] ?"
)
_AFTER_YEAR = rf" ?(?:A\.?D|B\.?C|B?CE|में|से|तक|का|की|के|ई|ईस्वी){WORD_END}|[-–](?:\d\d|1\d{{3}}|20\d\d)\b"
_COUNTED_NOUN = r" (?!(?:was|is|has|as|his|its|this|thus|us|plus|perhaps|across)\b)(?:[a-z]+s|people|(?:wo)?men|feet)\b"
_BEFORE_DECADE = r"(?i)\b(?:the|his|her|their|my|our|your|early|late|mid|and|or)[ -]|0s(?:, |[-–])"
_BEFORE_SCORE = r"(?i)\b(?:rated?|rating|scored?|got|gave it|give it|marks)(?: is| of| an?|:)? "
_HINDI_PARTS = {3: "तिहाई", 4: "चौथाई"}


def read_fraction(match: Match, context: Context) -> str:
    """Say a match of `FRACTION`."""
    language = context.language
    top, bottom = int(match["numerator"]), int(match["denominator"])
    whole = words.cardinal(int(match["whole"]), language) if match["whole"] else ""
    above, below = words.cardinal(top, language), words.cardinal(bottom, language)
    if (top, bottom) in ((24, 7), (9, 11), (26, 11), (50, 50), (20, 20)):
        return join_words(whole, above, below)
    if top <= bottom and (comes_after(match, _BEFORE_SCORE) or (bottom in (10, 100) and top > 1 and not whole)):
        return join_words(whole, context.pick(f"{above} out of {below}", f"{below} में से {above}"))
    if not 0 < top < bottom or (bottom > 20 and bottom not in (32, 64, 100, 1000)):
        return join_words(whole, above, context.pick("over", "बटा"), below)
    if language == "hi":
        if bottom == 2:
            return words.hindi_and_a_half(int(match["whole"])) if whole else "आधा"
        return join_words(whole, whole and "सही", above, _HINDI_PARTS.get(bottom, f"बटा {below}"))
    part = {2: "half", 4: "quarter"}.get(bottom) or words.english_ordinal(bottom).removeprefix("one ")
    if whole and bottom in (2, 3, 4) and top == 1:
        above = "a"
    return join_words(whole, whole and "and", above, part + "s" * (top > 1))


def _read_number(match: Match, context: Context) -> str:
    written = match.group()
    if re.fullmatch(r"[12]\d{3}", written) and _is_year(match, context.language):
        return words.year(int(written), context.language)
    indian = comes_before(match, r"(?i) (?:lakh|crore)")
    return words.decimal(written, context.language, indian)


def _read_digits(match: Match, context: Context) -> str:
    return words.digit_by_digit(match.group(), context.language)


def _read_power_of_ten(match: Match, context: Context) -> str:
    factor, power = (words.decimal(match[part], context.language) for part in ("factor", "power"))
    minus = context.pick("minus", "माइनस") if match["minus"] else ""
    return join_words(factor, context.pick("times ten to the power of", "गुणा दस की घात"), minus, power)


def _is_year(match: Match, language: str) -> bool:
    number = int(match.group())
    if number >= 2100:
        return False
    if comes_after(match, _BEFORE_YEAR) or comes_before(match, _AFTER_YEAR):
        return True
    return language == "en" and number >= 1500 and not comes_before(match, _COUNTED_NOUN)


def _read_decade(match: Match, context: Context) -> str:
    spoken = words.year(int(match["year"]), context.language)
    english = spoken[:-1] + "ies" if spoken.endswith("y") else spoken + "s"
    return context.pick(english, spoken if comes_before(match, " (?:के|का) दशक") else f"{spoken} के दशक")


def _is_decade(match: Match) -> bool:
    """Tell "the 90s" from a wait of "90s"."""
    return len(match["year"]) > 2 or "'" in match.group() or comes_after(match, _BEFORE_DECADE)


def _read_ordinal(match: Match, context: Context) -> str:
    # Its English ending says how it is meant, and a Hindi one would need the gender of the noun.
    return words.english_ordinal(int(match["number"].replace(",", "")))


def _read_hindi_ordinal(match: Match, context: Context) -> str:
    return words.hindi_ordinal(int(match["number"].replace(",", "")), match["vowel"] or match["nasal_vowel"])


def _read_version(match: Match, context: Context) -> str:
    parts = [
        words.digit_by_digit(part, context.language)
        if part.startswith("0") or len(part) > 4
        else words.cardinal(int(part), context.language)
        for part in match["parts"].split(".")
    ]
    joint = context.pick(" dot ", " डॉट ") if len(parts) > 3 else context.pick(" point ", " पॉइंट ")
    return join_words(match["v"] and context.pick("version", "वर्ज़न"), joint.join(parts))


def _is_version(match: Match) -> bool:
    num_dots = match["parts"].count(".")
    named = comes_after(match, r"(?i)\b(?:version|release|python|ios|macos|android|section) |संस्करण ")
    return num_dots > 1 or (num_dots == 1 and named) or (bool(match["v"]) and (num_dots == 1 or match["v"] == "v"))


# These go before units, whose "s" and "th" they would lose to.
MARKED_NUMERAL_RULES = (
    Rule(r"(?P<v>[vV])?(?P<parts>\d{1,9}(?:\.\d{1,9}){0,7})(?!\d)", _read_version, _is_version, divisible=True),
    Rule(rf"(?P<factor>\d(?:\.\d{{1,9}})?)e(?:(?P<minus>-)|\+)?(?P<power>\d\d?){WORD_END}", _read_power_of_ten),
    Rule(rf"'?(?P<year>\d{{1,3}}0)'?s{WORD_END}", _read_decade, _is_decade),
    Rule(rf"(?P<number>{WHOLE})(?i:st|nd|rd|th){WORD_END}", _read_ordinal),
    Rule(
        rf"(?P<number>{WHOLE})(?:-?[लरथठ](?P<vowel>[ाीे])|[- ]?व(?P<nasal_vowel>[ाीे])(?:[ँं]|(?<![- ]व.))){WORD_END}",
        _read_hindi_ordinal,
    ),
)
PLAIN_NUMERAL_RULES = (
    Rule(FRACTION, read_fraction),
    Rule(r"\d{1,3}(?:,\d{3}){5,}(?!\d)", _read_digits, divisible=True),
    Rule(NUMBER, _read_number),
    Rule(r"\d+", _read_digits, divisible=True),
)
