"""What a reading rule is, and what rules share."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from engine.text.languages.en.dots import DOT_UNLESS_CAPITAL
from engine.text.languages.en.words import WORDS as ENGLISH_WORDS
from engine.text.scripts import WORD_END

if TYPE_CHECKING:
    from engine.text.languages.record import NumberWords, Rules


Match = re.Match[str]

# `rule_order.py` gives their order.
Stage = Literal[
    "addresses", "dates", "times", "money", "phones", "marked numerals", "units", "multiplication", "codes",
    "plain numerals", "roman numerals", "abbreviations", "symbols",
]  # fmt: skip

_NEARBY_CHARS = 48


@dataclass(frozen=True)
class Context:
    """The rules of the language that a match is read in, and where to send a warning about it."""

    rules: "Rules"
    warn: Callable[[str], None]
    is_month_first: bool = False  # How a date in figures is meant, where it could be either way.

    @property
    def numbers(self) -> "NumberWords":
        return self.rules.numbers

    def word(self, key: str) -> str:
        """Return the language's word for a sign, or the English one if it has none."""
        return self.rules.words.get(key, ENGLISH_WORDS[key])


@dataclass(frozen=True)
class Rule:
    """A kind of written form, and how to say it.

    `pattern` is tried where a token starts, in text with single spaces and ASCII digits. Its repeats are bounded, or
    it takes all that it scans, so that time stays linear. A long match is split between chunks only if `divisible`.
    """

    pattern: str
    read: Callable[[Match, Context], str]
    accepts: Callable[[Match], bool] | None = None
    divisible: bool = False


def comes_after(match: Match, pattern: str) -> bool:
    """Say whether the text just before `match` ends with `pattern`."""
    start = match.start()
    return _at_end(pattern).search(match.string, max(0, start - _NEARBY_CHARS), start) is not None


@functools.cache
def _at_end(pattern: str) -> re.Pattern[str]:
    flags = re.IGNORECASE if pattern.startswith("(?i)") else re.NOFLAG
    return re.compile(f"(?:{pattern.removeprefix('(?i)')})$", flags)


def comes_before(match: Match, pattern: str) -> bool:
    """Say whether the text just after `match` starts with `pattern`."""
    return re.match(pattern, match.string[match.end() : match.end() + _NEARBY_CHARS]) is not None


def any_of(literals: Iterable[str]) -> str:
    """Return a pattern for any of `literals`, longest first."""
    return "|".join(map(re.escape, sorted(literals, key=len, reverse=True)))


def join_words(*words: str | None) -> str:
    """Join with spaces the words that are neither empty nor None."""
    return " ".join(word for word in words if word)


def merged(tables: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Return the entries of all `tables`. The first table that has a key decides it."""
    entries: dict[str, str] = {}
    for table in tables:
        entries = {**table, **entries}
    return entries


# MERGED figures: How numbers, times and dates are written in every language, for the shared rules and a language's own.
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
