"""Dates and times of day in English."""

from engine.text.languages.en.dots import DOT_UNLESS_CAPITAL
from engine.text.languages.en.numbers import NUMBERS
from engine.text.languages.vocabulary import DateWords
from engine.text.normalise.figures import Clock, Date
from engine.text.normalise.rules import Context, Match, Rule, any_of, comes_after, join_words
from engine.text.scripts import WORD_END

SHORT_MONTH_DOT = r"(?:(?<![Mm]ay)(?<![A-Za-z]{4})(?<=[A-Za-z])\.|(?<=Sept)\.)"

_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip
_SHORT_MONTHS = {
    "jan": 1, "feb": 2, "mar": 3, "apr": 4, "jun": 6, "jul": 7, "aug": 8, "sep": 9, "sept": 9, "oct": 10, "nov": 11,
    "dec": 12,
}  # fmt: skip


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


DATES = DateWords(
    _MONTHS,
    _SHORT_MONTHS,
    also_words=("may", "march", "mar", "dec"),
    say_date=_say_date,
    month_first_accents=("american",),
)

# Jan, Mar and Jun are also names, so they need a number beside them.
SHORT_MONTH_RULES = (
    Rule(
        rf"(?=[A-Z][a-z])(?!Jan|Mar|Jun)(?P<month>(?ai:{any_of(_SHORT_MONTHS)})){WORD_END}{DOT_UNLESS_CAPITAL}",
        _read_short_month,
    ),
)
WEEKDAY_RANGE_RULES = (
    Rule(
        r"(?:(?<=day)|(?<=Mon|Tue|Wed|Thu|Fri|Sat))[-–](?=Mon|Tue|Wed|Thu|Fri|Sat|Sun)",
        lambda match, context: context.word("to"),
    ),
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
