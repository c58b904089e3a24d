"""English words for numbers, ordinals, dates, times of day and regnal numbers ("Henry the eighth")."""

import re

from engine.text.languages import rules
from engine.text.languages.en.pronouncing.lexicon import is_ordinary_word
from engine.text.languages.rules import Clock, Context, Date, Match, Rule, comes_after, comes_before, join_words
from engine.text.scripts import WORD_END

_BELOW_TWENTY = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_AFTER_TENS = ("", *(f"-{ones}" for ones in _BELOW_TWENTY[1:10]))
_IRREGULAR_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth",
    "twelve": "twelfth",
}  # fmt: skip
_SCALES = (
    (10**18, "quintillion"), (10**15, "quadrillion"), (10**12, "trillion"), (10**9, "billion"), (10**6, "million"),
    (1000, "thousand"), (100, "hundred"),
)  # fmt: skip
_FRACTION_NAMES = {2: "half", 4: "quarter"}
_COUNTED_NOUN = r" (?!(?:was|is|has|as|his|its|this|thus|us|plus|perhaps|across)\b)(?:[a-z]+s|people|(?:wo)?men|feet)\b"

SHORT_MONTH_DOT = r"(?:(?<![Mm]ay)(?<![A-Za-z]{4})(?<=[A-Za-z])\.|(?<=Sept)\.)"

_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip
_SHORT_MONTHS = {
    "jan": 1, "feb": 2, "mar": 3, "apr": 4, "jun": 6, "jul": 7, "aug": 8, "sep": 9, "sept": 9, "oct": 10, "nov": 11,
    "dec": 12,
}  # fmt: skip
_SHORT_MONTH = f"(?P<month>(?ai:{rules.any_of(_SHORT_MONTHS)}))"

WEEKDAY_RANGE_RULES = (
    Rule(
        r"(?:(?<=day)|(?<=Mon|Tue|Wed|Thu|Fri|Sat))[-–](?=Mon|Tue|Wed|Thu|Fri|Sat|Sun)",
        lambda match, context: context.word("to"),
    ),
)

_RULERS = (
    "Henry|Edward|George|Charles|James|William|Richard|Elizabeth|Mary|Louis|Philip|Napoleon|Frederick|Wilhelm|Peter"
    "|Catherine|Nicholas|Alexander|Ivan|John|Paul|Pius|Leo|Benedict|Gregory|Ramesses|Chandragupta|Shah|Bajirao|Rama"
)
_LAST_NAME = r"(?<![^ (“\"'])[A-Z][a-zà-ÿ]{2,20} "
_RANKS = "King|Queen|Pope|Emperor|Empress|Tsar|Czar|Kaiser|Sultan"


class _EnglishNumbers(rules.NumberWords):
    def ordinal(self, number: int) -> str:
        words = self.cardinal(number)
        last = re.split("[ -]", words)[-1]
        regular = last[:-1] + "ieth" if last.endswith("y") else last + "th"
        return words.removesuffix(last) + _IRREGULAR_ORDINALS.get(last, regular)

    def pair(self, number: int) -> str:
        """Say the last two digits of a year or a time: "oh five", "thirty"."""
        return f"oh {self.cardinal(number)}" if number < 10 else self.cardinal(number)

    def year(self, number: int) -> str:
        century, rest = divmod(number, 100)
        if century < 10 or (century % 10 == 0 and rest < 10):
            return self.cardinal(number)
        return f"{self.cardinal(century)} {self.pair(rest) if rest else 'hundred'}"

    def is_bare_year(self, number: int, match: Match) -> bool:
        return number >= 1500 and not comes_before(match, _COUNTED_NOUN)

    def decade(self, first_year: int, match: Match) -> str:
        spoken = self.year(first_year)
        return spoken[:-1] + "ies" if spoken.endswith("y") else spoken + "s"

    def fraction(self, whole: int | None, numerator: int, denominator: int) -> str:
        part = _FRACTION_NAMES.get(denominator) or self.ordinal(denominator).removeprefix("one ")
        if numerator > 1:
            part += "s"
        if whole is None:
            return f"{self.cardinal(numerator)} {part}"
        count = "a" if numerator == 1 and denominator <= 4 else self.cardinal(numerator)
        return f"{self.cardinal(whole)} and {count} {part}"


NUMBERS = _EnglishNumbers(
    small=(*_BELOW_TWENTY, *(tens + ones for tens in _TENS for ones in _AFTER_TENS)),
    scales=_SCALES,
    indian_scales=((10**7, "crore"), (10**5, "lakh"), (1000, "thousand"), (100, "hundred")),
)


def _read_ordinal(match: Match, context: Context) -> str:
    # It is English in any text: its ending says how it is meant, and other languages need the gender of the noun.
    return NUMBERS.ordinal(rules.whole_number(match["number"]))


def _read_ordinal_fraction(match: Match, context: Context) -> str:
    numerator = int(match["numerator"])
    part = NUMBERS.ordinal(int(match["denominator"])).removeprefix("one ")
    return f"{NUMBERS.cardinal(numerator)} {part}{'' if numerator == 1 else 's'}"


def _read_power(match: Match, context: Context) -> str:
    power = int(match["power"])
    if context.numbers is not NUMBERS or power <= 3:
        return f"{context.word('to the power of')} {context.numbers.cardinal(power)}"
    return f"to the {NUMBERS.ordinal(power)}"


ORDINAL_RULES = (
    Rule(
        rf"(?P<numerator>\d{{1,3}})/(?P<denominator>[3-9]|[1-9]\d{{1,3}})(?i:st|nd|rd|th)s?{WORD_END}",
        _read_ordinal_fraction,
    ),
    Rule(rf"(?P<number>{rules.WHOLE})(?i:st|nd|rd|th){WORD_END}", _read_ordinal),
)
POWER_RULES = (Rule(rf"(?<=[\w)])\^(?P<power>[1-9]\d?){WORD_END}(?![.,/]\d)", _read_power),)


def _say_date(date: Date, match: Match, context: Context) -> str:
    month = _MONTHS[date.month - 1]
    year = "" if date.year is None else NUMBERS.year(date.year)
    article = "" if date.is_month_first or comes_after(match, r"(?i)\bthe ") else "the"
    days = join_words(article, NUMBERS.ordinal(date.day))
    if date.first_day is not None:
        days = join_words(article, NUMBERS.ordinal(date.first_day), "to", days)
    if not date.is_month_first:
        return join_words(days, "of", month, year)
    return f"{month} {days}, {year}" if year else f"{month} {days}"


def _read_short_month(match: Match, context: Context) -> str:
    months = context.rules.dates.months or _MONTHS
    return months[_SHORT_MONTHS[match["month"].lower()] - 1]


DATES = rules.DateWords(
    _MONTHS,
    _SHORT_MONTHS,
    also_words=("may", "march", "mar", "dec"),
    say_date=_say_date,
    month_first_accents=("american",),
)

# Jan, Mar and Jun are also names, so they need a number beside them.
SHORT_MONTH_RULES = (
    Rule(rf"(?=[A-Z][a-z])(?!Jan|Mar|Jun){_SHORT_MONTH}{WORD_END}{rules.DOT_UNLESS_CAPITAL}", _read_short_month),
)


def say_time(clock: Clock, match: Match, context: Context) -> str:
    """Say a time as "seven oh five P M", "nine o'clock" or "fourteen hundred hours"."""
    words = [_hour_and_minute(clock)]
    if clock.second:
        words += ["and", NUMBERS.cardinal(clock.second), "second" if clock.second == 1 else "seconds"]
    if clock.half:
        words += [clock.half, "M"]
    return " ".join(words)


def _hour_and_minute(clock: Clock) -> str:
    hour = NUMBERS.cardinal(clock.hour)
    if clock.minute:
        return f"{hour} {NUMBERS.pair(clock.minute)}"
    if clock.half:
        return hour
    if clock.hour in (0, 24):
        return "midnight"
    return f"{hour} o'clock" if clock.hour <= 12 else f"{hour} hundred hours"


def _follows_ruler(match: Match) -> bool:
    numeral = match.group().rstrip(".")
    if numeral[0] in "LC" or (len(numeral) == 1 and comes_before(match, r"\. [A-Z][a-z]+\b(?<!The)(?<!He)(?<!She)")):
        return False
    if comes_after(match, rf"\b(?:{_RANKS}) (?:[A-Z][a-z]+ ){{1,2}}"):
        return True
    if numeral == "I":
        return comes_after(match, rf"\b(?:{_RULERS}) ") and comes_before(match, r"'s|[.,;)]| of\b|$")
    if numeral == "V" and comes_before(match, r"\.? [A-Z](?!he\b|e\b)"):  # It is a middle initial.
        return comes_after(match, rf"\b(?i:{_RULERS}) ")
    if re.fullmatch("(?!X$)X?(?:IX|IV|V?I{0,3})", numeral) and numeral != "XI" and comes_after(match, _LAST_NAME):
        return _is_given_name(match)
    return comes_after(match, rf"\b(?i:{_RULERS}) ") or (
        numeral in ("II", "III", "IV") and comes_after(match, rf"\b(?:{_RULERS}) (?:[A-Z]\. )?[A-Z][a-z]+ ")
    )


def _is_given_name(match: Match) -> bool:
    """Tell "Amenhotep IV" from "Phase IV" and "Rocky IV": a title is made of ordinary words."""
    word = match.string[max(0, match.start() - 30) : match.start()].split()[-1].lstrip("(“\"'")
    is_ruler = comes_after(match, rf"\b(?:{_RULERS}) (?:[A-Z]\. )?(?:[A-Z][a-z]+ )?")
    return is_ruler or not is_ordinary_word(word)


def _read_regnal_number(match: Match, context: Context) -> str:
    return f"the {NUMBERS.ordinal(rules.roman_value(match.group().rstrip('.')))}"


RULER_RULES = (Rule(rf"{rules.ROMAN_NUMERAL}(?:\.(?=,| [a-z]))?", _read_regnal_number, _follows_ruler),)
