"""How numbers, times and dates are written in every language, for the shared rules and a language's own."""

from dataclasses import dataclass

from engine.text.languages.en.dots import DOT_UNLESS_CAPITAL
from engine.text.normalise.rules import Match
from engine.text.scripts import WORD_END

# Digits with Western, Indian or no grouping, and decimals. Longer runs are read digit by digit.
WHOLE = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,4}|[1-9]\d?(?:,\d\d){1,5},\d{3}|\d{1,15})(?!\d)"
NUMBER = rf"(?:{WHOLE}(?:\.\d{{1,20}}(?!\d))?|(?<![\w.\u0900-\u0963)])\.\d{{1,20}}(?!\d))"
FRACTION = r"(?:(?P<whole>\d{1,4})[ -])?(?P<numerator>\d{1,18})/(?P<denominator>\d{1,18})(?![\d/]|[.,]\d)"
ROMAN_NUMERAL = rf"(?=[IVXLC])C{{0,3}}(?:XC|XL|L?X{{0,3}})(?:IX|IV|V?I{{0,3}})(?<=[IVXLC]){WORD_END}"

HOUR = r"(?P<hour>2[0-4]|[01]?\d)"
MINUTE_AND_SECOND = r"(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
HALF_OF_DAY = rf" ?(?P<half>[AaPp])(?:\. ?[Mm]{WORD_END}{DOT_UNLESS_CAPITAL}|[Mm]{WORD_END})"

_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}


@dataclass(frozen=True)
class Clock:
    """A time of day."""

    hour: int
    minute: int
    second: int
    half: str  # "A" before noon, "P" after it, and empty where the text does not say.

    @classmethod
    def of(cls, match: Match) -> "Clock":
        """Read a match of `HOUR`, with or without `MINUTE_AND_SECOND` and `HALF_OF_DAY`."""
        found = match.groupdict(default="")
        return cls(
            hour=int(found["hour"]),
            minute=int(found.get("minute") or 0),
            second=int(found.get("second") or 0),
            half=found.get("half", "").upper(),
        )


@dataclass(frozen=True)
class Date:
    """A day, or the days from `first_day` to it."""

    day: int
    month: int
    year: int | None
    is_month_first: bool = False
    first_day: int | None = None


def whole_number(written: str) -> int:
    """Return the value of a match of `WHOLE`."""
    return int(written.replace(",", ""))


def roman_value(numeral: str) -> int:
    """Return the value of a Roman numeral, in capitals or small letters."""
    values = [_ROMAN_VALUES[letter] for letter in numeral.upper()]
    total = 0
    for value, following in zip(values, [*values[1:], 0], strict=True):
        total += -value if value < following else value
    return total
