"""Numbers as the words of one language."""

import re
from dataclasses import dataclass

from engine.text.normalise.rules import Match

Scales = tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class NumberWords:
    """Says numbers from two tables. A language overrides the methods for which that is not enough."""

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
