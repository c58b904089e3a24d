"""What a reading rule is, and what rules share."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from engine.text.languages.en.words import WORDS as ENGLISH_WORDS

if TYPE_CHECKING:
    from engine.text.languages.number_words import NumberWords
    from engine.text.languages.record import Rules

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
