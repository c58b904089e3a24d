"""The building blocks of text normalisation: a `Rule`, a language's `Rules` and `Cues`, and shared patterns.

Each language's folder is written with these, and so are the rules for all languages in `engine.text.normalise`.
"""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from engine.text.scripts import WORD_END
from engine.text.tracked_text import TrackedText


@dataclass(frozen=True)
class Cues:
    """Regular expressions, any of which may be left empty.

    A `before_` cue ends where the figure starts and an `after_` cue starts where it ends, so they hold the space
    between. The others are bare words.
    """

    # Numbers.
    before_year: str = ""
    after_year: str = ""
    before_decade: str = ""
    before_score: str = ""  # "rated 4/5" is no fraction.
    before_version: str = ""
    after_indian_number: str = ""  # Lakhs or crores follow, so the number is counted in them too.
    before_adjective: str = ""  # In "a 5 km walk" the unit is singular.
    before_range: str = ""  # "between 5-10" has a joining word of its own.
    after_millions: str = ""  # "5m users" is no length.
    after_large_count: str = ""  # "4K users" is no screen.
    numeral_labels: str = ""  # A Roman numeral after one is a number: "Chapter".
    before_roman_one: str = ""  # Other places where "I" is a number: "world war I".
    before_pronoun: str = ""  # Labels that are also names, after which "I" is no number.
    rate_words: str = ""  # What a price or a speed can be given per, other than a unit: "night".

    # Dates and times.
    before_day: str = ""  # "on 15/8" is no fraction.
    after_day: str = ""
    before_non_date: str = ""  # "version 1.2.2024" is no date.
    after_hour: str = ""  # In "May 5 pm" the number is no day.
    before_clock: str = ""  # "at 1:20:05" is no duration.
    before_ratio: str = ""
    after_ratio: str = ""

    # Digits that are said one by one.
    code_names: str = ""  # "PIN".
    code_links: str = ""  # They may stand between the name and the digits: "is".
    code_owners: str = ""  # They stand between the digits and the name: "is your".
    call_words: str = ""  # They lead to a phone number: "dial".
    before_postcode: str = ""  # The name of a state or a city.
    before_pin_code: str = ""  # What may be any other place, before six digits that end a clause.
    after_phone: str = ""
    after_count: str = ""  # "call 100 times" has no phone number.

    # Scripts. What stands before a colon is no speaker's name if it is one of these, or holds one of those.
    headings: str = ""  # With or without a number: "chapter", "note".
    clause_words: str = ""  # In small letters: "said", "is".

    # Captions and stage directions. These are in small letters.
    sound_words: str = ""  # In brackets, one describes a sound: "laughs".
    speaker_words: str = ""  # Before a colon, one stands for a speaker who has no name: "man".
    colon_openers: str = ""  # Before a colon, one is said and names nobody: "listen".

    # Books. These are matched in any letter case.
    chapter_words: str = ""  # With a number after it, one opens a chapter.
    part_words: str = ""  # The same for what holds several chapters.
    heading_numbers: str = ""  # The words that such a number may be made of.
    lone_headings: str = ""  # They open a chapter with no number: "prologue".
    contents_titles: str = ""
    extra_titles: str = ""  # Of what is seldom read aloud: "bibliography".
    list_titles: str = ""  # Of what is left out if it proves to be a list of pages: "index of places".
    dialogue_verbs: str = ""  # One of these, soon after a quotation, says who spoke it.

    # Breaks.
    conjunctions: str = ""  # In small letters. A long sentence is best split before one.
    clause_openers: str = ""  # In small letters. A reader who is short of breath takes one before it.
    unfinished_endings: str = ""  # Of at most 7 characters. A line that ends in one goes on in the next.
    speech_verbs: str = ""  # After a quotation, one carries the sentence on. A small letter always does.
    always_capital: str = ""  # Their capital does not show that a sentence starts: "I".


Match = re.Match[str]
Scales = tuple[tuple[int, str], ...]

# `normalise/rule_order.py` gives their order.
Stage = Literal[
    "addresses", "dates", "times", "money", "phones", "marked numerals", "units", "multiplication", "codes",
    "plain numerals", "roman numerals", "abbreviations", "symbols",
]  # fmt: skip

_NEARBY_CHARS = 48
# The key of a sign's word is its English word, except for these.
_ENGLISH_WORDS = {
    "times as much": "times",
    "and in a range": "and",
    "to in a ratio": "to",
    "score": "{points} out of {total}",
    "point in a version": "point",
}

# What may follow the dot of an abbreviation in Latin letters.
_GAP = r"[\"'”)\]]{0,3} [\"'“(\[]{0,3}"
_BLOCK_END = r"[\"'”)\]]{0,3}$"
_OPENERS = (
    "The|An|He|She|It|We|They|You|This|That|These|Those|There|Then|But|And|So|In|On|At|If|When|What|Why|How|Who|Where"
    "|His|Her|Its|Our|Their|My|Your|Now|Please|However|After|Yes|Is|Are|Was|Did|Do|Let|Many|Most|Some|All|Not|Thanks"
)
_CALENDAR_WORDS = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Pacific|Central|[A-Z]{1,3}T|UTC)\b"

# Such an abbreviation takes its dot with one of these. A dot that is left behind ends the sentence.
DOT_UNLESS_CAPITAL = rf"(?:\.(?!\.|{_BLOCK_END}|{_GAP}(?!{_CALENDAR_WORDS})[A-Z]))?"
DOT_UNLESS_OPENER = rf"(?:\.(?!\.|{_BLOCK_END}|{_GAP}(?:(?:{_OPENERS})\b|A [a-z]|I[ '])))?"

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


@dataclass(frozen=True)
class NumberWords:
    """Converts numbers to words from two tables. A language overrides the methods for which that is not enough."""

    small: tuple[str, ...]  # The words for 0, 1, 2 and so on: at least up to 9, and best up to the smallest scale.
    scales: Scales = ()  # Largest first: ((1000, "thousand"), (100, "hundred")).
    indian_scales: Scales = ()  # With lakhs and crores, if the language counts both ways.
    point: str = "point"

    def __post_init__(self) -> None:
        if len(self.small) < 10:
            raise ValueError(f"Number words need the names of all ten digits, and these have {len(self.small)}.")

    def cardinal(self, number: int, indian: bool = False) -> str:
        """Say a whole number. One that the tables do not reach is said digit by digit."""
        scales = self.indian_scales if indian and self.indian_scales else self.scales
        if number < len(self.small):
            return self.small[number]
        for size, name in scales:
            if number >= size:
                count, rest = divmod(number, size)
                head = f"{self.cardinal(count, indian)} {name}"
                return f"{head} {self.cardinal(rest, indian)}" if rest else head
        return self.digit_by_digit(str(number))

    def decimal(self, written: str, indian: bool = False) -> str:
        """Say a match of `NUMBER`. Indian grouping of its digits counts as `indian`."""
        whole, _, fraction = written.partition(".")
        indian = indian or re.search(r",\d\d,", whole) is not None
        words = []
        if whole:
            words.append(self.cardinal(int(whole.replace(",", "")), indian))
        if fraction:
            words += [self.point, self.digit_by_digit(fraction)]
        return " ".join(words)

    def digit_by_digit(self, written: str) -> str:
        """Say each digit, with a comma wherever something else parts them."""
        groups = re.findall(r"\d+", written)
        return ", ".join(" ".join(self.small[int(digit)] for digit in group) for group in groups)

    def year(self, number: int) -> str:
        """Say a year."""
        return self.cardinal(number)

    def is_bare_year(self, number: int, match: Match) -> bool:
        """Say whether a number from 1000 to 2099 is a year, although no cue stands beside it."""
        return False

    def decade(self, first_year: int, match: Match) -> str:
        """Say a decade such as "1990s"."""
        return self.year(first_year)

    def fraction(self, whole: int | None, numerator: int, denominator: int) -> str | None:
        """Say a common fraction below one, after its whole number. With None, it is said as one number over another."""
        return None


@dataclass(frozen=True)
class Context:
    """The rules of the language that a match is read in, and where to send a warning about it."""

    rules: "Rules"
    warn: Callable[[str], None]
    is_month_first: bool = False  # How a date in figures is meant, where it could be either way.

    @property
    def numbers(self) -> NumberWords:
        return self.rules.numbers

    def word(self, key: str) -> str:
        """Return the language's word for a sign, or the English one if it has none."""
        return self.rules.words.get(key, _ENGLISH_WORDS.get(key, key))


@dataclass(frozen=True)
class Rule:
    """A normalisation rule: the pattern of a written form, and the function that verbalises it.

    `pattern` is tried where a token starts, in text with single spaces and ASCII digits. Its repeats are bounded, or
    it takes all that it scans, so that time stays linear. A long match is split between chunks only if `divisible`.
    """

    pattern: str
    read: Callable[[Match, Context], str]
    accepts: Callable[[Match], bool] | None = None
    divisible: bool = False


class Noun(NamedTuple):
    singular: str
    plural: str = ""  # Empty if it is the same.

    def form(self, is_plural: bool) -> str:
        return self.plural if is_plural and self.plural else self.singular


@dataclass(frozen=True)
class DateWords:
    months: tuple[str, ...] = ()  # All twelve, as they are said.
    spellings: Mapping[str, int] = field(default_factory=dict)  # Other forms, in small letters. January is 1.
    also_words: tuple[str, ...] = ()  # Forms that name a month only with a year or an ordinal beside them.
    say_date: Callable[[Date, Match, Context], str] | None = None  # With none: day, month, year.
    month_first_accents: tuple[str, ...] = ()  # Those in which 03/04 is in March.

    @property
    def month_numbers(self) -> dict[str, int]:
        """The number of the month for each written form, in small letters."""
        return {month.lower(): number for number, month in enumerate(self.months, start=1)} | dict(self.spellings)


@dataclass(frozen=True)
class Currency:
    unit: Noun
    cent: Noun | None = None  # None if sums are said as decimals.


@dataclass(frozen=True)
class MoneyWords:
    """Currencies are known by the keys in `en/vocabulary.py`, and scales by their English names."""

    currencies: Mapping[str, Currency] = field(default_factory=dict)
    signs: dict[str, str] = field(default_factory=dict)  # The currency of each form that may lead a sum.
    dotted_signs: tuple[str, ...] = ()  # Abbreviations, whose dot after a sum need not end the sentence.
    written_names: dict[str, str] = field(default_factory=dict)  # The currency of each word that may follow one.
    scale_forms: dict[str, str] = field(default_factory=dict)  # The scale of each written form, in small letters.
    scales: Mapping[str, str] = field(default_factory=dict)  # What is said for a written form, or else for its scale.
    before_cents: str = ""  # The word between the units and the cents.
    is_adjective: Callable[[Match], bool] | None = None  # Whether the currency is singular, as in "a $5 note".


@dataclass(frozen=True)
class UnitWords:
    """Units are known by their first written form in `en/vocabulary.py`."""

    names: Mapping[str, Noun] = field(default_factory=dict)
    forms: dict[str, str] = field(default_factory=dict)  # The unit of each written form.
    doubtful_forms: tuple[str, ...] = ()  # Those that more often mean something else, as "in" does.


@dataclass(frozen=True)
class TypedWord:
    """A word or a figure of a sentence, and the marks after it."""

    text: str
    closing: str


@dataclass(frozen=True, eq=False)
class Rules:
    """A language's text normalisation: how it says numbers, dates, money, units and signs.

    Only `numbers` is required. A word, unit or currency that is left out is said in English, and a date or a time
    with no wording of its own is said as its numbers.
    """

    numbers: NumberWords
    words: Mapping[str, str] = field(default_factory=dict)  # For signs. `hi/vocabulary.py` has every key.
    cues: Cues = field(default_factory=Cues)
    dates: DateWords = field(default_factory=DateWords)
    money: MoneyWords = field(default_factory=MoneyWords)
    units: UnitWords = field(default_factory=UnitWords)
    say_time: Callable[[Clock, Match, Context], str] | None = None
    # Forms that only this language writes. They are tried in any text, before the shared rules of their stage.
    own_rules: Mapping[Stage, tuple[Rule, ...]] = field(default_factory=dict)
    # Repairs common slips of typing, in any text.
    repair_typing: Callable[[TrackedText], TrackedText] | None = None
    # Transliteration: finds its words among a sentence's Latin ones, and returns each in its own script, by its place.
    # The flag says that it is expected: the user chose it, or the last sentence had it.
    find_romanised: Callable[[Sequence[TypedWord], bool], Mapping[int, str]] | None = None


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


def whole_number(written: str) -> int:
    """Return the value of a match of `WHOLE`."""
    return int(written.replace(",", ""))


def roman_value(numeral: str) -> int:
    """Return the value of a Roman numeral, in capitals or small letters."""
    values = [_ROMAN_VALUES[letter] for letter in numeral.upper()]
    return sum(-value if value < following else value for value, following in pairwise([*values, 0]))
