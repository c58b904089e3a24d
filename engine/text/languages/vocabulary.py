"""What a language calls months, currencies and units, and how it writes them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.text.normalise.figures import Date
from engine.text.normalise.rules import Context, Match


class Noun(NamedTuple):
    singular: str
    plural: str

    def form(self, is_plural: bool) -> str:
        return self.plural if is_plural else self.singular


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
    """Currencies are known by the keys in `en/money.py`, and scales by their English names."""

    currencies: Mapping[str, Currency] = field(default_factory=dict)
    signs: Mapping[str, str] = field(default_factory=dict)  # The currency of each form that may lead a sum.
    dotted_signs: tuple[str, ...] = ()  # Abbreviations, whose dot after a sum need not end the sentence.
    written_names: Mapping[str, str] = field(default_factory=dict)  # The currency of each word that may follow one.
    scale_forms: Mapping[str, str] = field(default_factory=dict)  # The scale of each written form, in small letters.
    scales: Mapping[str, str] = field(default_factory=dict)  # What is said for a written form, or else for its scale.
    before_cents: str = ""  # The word between the units and the cents.
    is_adjective: Callable[[Match], bool] | None = None  # Whether the currency is singular, as in "a $5 note".


@dataclass(frozen=True)
class UnitWords:
    """Units are known by their first written form in `en/units.py`."""

    names: Mapping[str, Noun] = field(default_factory=dict)
    forms: Mapping[str, str] = field(default_factory=dict)  # The unit of each written form.
    doubtful_forms: tuple[str, ...] = ()  # Those that more often mean something else, as "in" does.
