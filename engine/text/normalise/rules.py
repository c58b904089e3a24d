"""What a reading rule is, and what rules share."""

import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

Match = re.Match[str]

_NEARBY_CHARS = 48

_GAP = r"[\"'”)\]]{0,3} [\"'“(\[]{0,3}"
_BLOCK_END = r"[\"'”)\]]{0,3}$"
_OPENERS = (
    "The|An|He|She|It|We|They|You|This|That|These|Those|There|Then|But|And|So|In|On|At|If|When|What|Why|How|Who|Where"
    "|His|Her|Its|Our|Their|My|Your|Now|Please|However|After|Yes|Is|Are|Was|Did|Do|Let|Many|Most|Some|All|Not|Thanks"
)
_CALENDAR_WORDS = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Pacific|Central|[A-Z]{1,3}T|UTC)\b"

# An abbreviation takes its dot with one of these. A dot that is left behind ends the sentence.
DOT_UNLESS_CAPITAL = rf"(?:\.(?!\.|{_BLOCK_END}|{_GAP}(?!{_CALENDAR_WORDS})[A-Z]))?"
DOT_UNLESS_OPENER = rf"(?:\.(?!\.|{_BLOCK_END}|{_GAP}(?:(?:{_OPENERS})\b|A [a-z]|I[ '])))?"


@dataclass(frozen=True)
class Context:
    """The language that a match is read in, and where to send a warning about it."""

    language: str
    warn: Callable[[str], None]

    def pick(self, english: str, hindi: str) -> str:
        return hindi if self.language == "hi" else english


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
    return " ".join(word for word in words if word)
