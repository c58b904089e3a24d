"""Numbers as English words."""

import re

from engine.text.languages.number_words import NumberWords
from engine.text.normalise.figures import WHOLE, whole_number
from engine.text.normalise.rules import Context, Match, Rule, comes_before
from engine.text.scripts import WORD_END

_BELOW_TWENTY = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_IRREGULAR_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth",
    "twelve": "twelfth",
}  # fmt: skip
_SCALES = (
    (10**18, "quintillion"), (10**15, "quadrillion"), (10**12, "trillion"), (10**9, "billion"), (10**6, "million"),
    (1000, "thousand"), (100, "hundred"),
)  # fmt: skip
_PARTS = {2: "half", 4: "quarter"}
_COUNTED_NOUN = r" (?!(?:was|is|has|as|his|its|this|thus|us|plus|perhaps|across)\b)(?:[a-z]+s|people|(?:wo)?men|feet)\b"


class EnglishNumbers(NumberWords):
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
        part = _PARTS.get(denominator) or self.ordinal(denominator).removeprefix("one ")
        if numerator > 1:
            part += "s"
        if whole is None:
            return f"{self.cardinal(numerator)} {part}"
        count = "a" if numerator == 1 and denominator <= 4 else self.cardinal(numerator)
        return f"{self.cardinal(whole)} and {count} {part}"


def _below_hundred() -> tuple[str, ...]:
    words = list(_BELOW_TWENTY)
    for tens in _TENS:
        words += [tens, *(f"{tens}-{ones}" for ones in _BELOW_TWENTY[1:10])]
    return tuple(words)


NUMBERS = EnglishNumbers(
    small=_below_hundred(),
    scales=_SCALES,
    indian_scales=((10**7, "crore"), (10**5, "lakh"), (1000, "thousand"), (100, "hundred")),
)


def _read_ordinal(match: Match, context: Context) -> str:
    # It is English in any text: its ending says how it is meant, and other languages need the gender of the noun.
    return NUMBERS.ordinal(whole_number(match["number"]))


def _read_part(match: Match, context: Context) -> str:
    numerator = int(match["numerator"])
    part = NUMBERS.ordinal(int(match["denominator"])).removeprefix("one ")
    return f"{NUMBERS.cardinal(numerator)} {part}{'' if numerator == 1 else 's'}"


def _read_power(match: Match, context: Context) -> str:
    power = int(match["power"])
    if context.numbers is not NUMBERS or power <= 3:
        return f"{context.word('to the power of')} {context.numbers.cardinal(power)}"
    return f"to the {NUMBERS.ordinal(power)}"


ORDINAL_RULES = (
    Rule(rf"(?P<numerator>\d{{1,3}})/(?P<denominator>[3-9]|[1-9]\d{{1,3}})(?i:st|nd|rd|th)s?{WORD_END}", _read_part),
    Rule(rf"(?P<number>{WHOLE})(?i:st|nd|rd|th){WORD_END}", _read_ordinal),
)
POWER_RULES = (Rule(rf"(?<=[\w)])\^(?P<power>[1-9]\d?){WORD_END}(?![.,/]\d)", _read_power),)
