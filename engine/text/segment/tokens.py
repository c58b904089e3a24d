"""A block of text as tokens: words, forms that a rule reads, marks, and what cannot be spoken."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from engine.text.normalise.abbreviations import ABBREVIATION_RULES
from engine.text.normalise.addresses import ADDRESS_RULES
from engine.text.normalise.codes import CODE_RULES, PHONE_RULES
from engine.text.normalise.dates import DATE_RULES
from engine.text.normalise.money import MONEY_RULES
from engine.text.normalise.numerals import MARKED_NUMERAL_RULES, PLAIN_NUMERAL_RULES
from engine.text.normalise.roman_numerals import ROMAN_RULES
from engine.text.normalise.rules import Match, Rule
from engine.text.normalise.symbols import MULTIPLICATION_RULES, SYMBOL_RULES
from engine.text.normalise.times import TIME_RULES
from engine.text.normalise.units import UNIT_RULES
from engine.text.pronunciations import Respellings
from engine.text.scripts import DEVANAGARI, DEVANAGARI_LETTERS, LATIN, WORD_END

# The first rule that accepts wins, so the more particular ones come first.
_RULES = (
    *ADDRESS_RULES,
    *DATE_RULES,
    *TIME_RULES,
    *MONEY_RULES,
    *PHONE_RULES,
    *MARKED_NUMERAL_RULES,
    *UNIT_RULES,
    *MULTIPLICATION_RULES,
    *CODE_RULES,
    *PLAIN_NUMERAL_RULES,
    *ROMAN_RULES,
    *ABBREVIATION_RULES,
    *SYMBOL_RULES,
)

_MARKS = r".,;:!?…।॥|—–\-()\[\]{}\"“”'*_/•·¿¡॰"
_PLAIN = re.compile(
    f"(?P<suffix>(?<=[0-9.{LATIN}{DEVANAGARI}])'[sS]{WORD_END})"
    f"|(?P<word>[{LATIN}]+(?:'[{LATIN}]+)*|[{DEVANAGARI_LETTERS}][{DEVANAGARI}]*)"
    rf"|(?P<mark>\.{{2,}}|-{{2,}}|(?P<same>[{_MARKS}])(?P=same)*)"
    rf"|(?P<unspeakable>.[^ -~{_MARKS}{LATIN}{DEVANAGARI_LETTERS}₹£€¥°]*)",
    re.DOTALL,
)
_DIGITS = str.maketrans("०१२३४५६७८९", "0123456789")

Kind = Literal["word", "respelled", "rule", "suffix", "mark", "unspeakable"]


@dataclass(frozen=True, slots=True)
class Token:
    """`text` is what is written at `start:end` in the block, or for a respelled name, its respelling."""

    kind: Kind
    start: int
    end: int
    text: str
    reading: tuple[Rule, Match] | None = None


def tokenize(block: str, respellings: Respellings) -> Iterator[Token]:
    """Cover every character of `block` but its spaces."""
    text = block.translate(_DIGITS)
    position = 0
    while position < len(text):
        if text[position] == " ":
            position += 1
            continue
        token = _token_at(block, text, position, respellings)
        yield token
        position = token.end


def _token_at(block: str, text: str, start: int, respellings: Respellings) -> Token:
    if respelled := respellings.match(text, start):
        return Token("respelled", start, *respelled)
    for match_at, rule in _compiled_rules():
        match = match_at.match(text, start)
        if match and (rule.accepts is None or rule.accepts(match)):
            return Token("rule", start, match.end(), block[start : match.end()], (rule, match))
    plain = _PLAIN.match(text, start)
    assert plain is not None
    kinds: tuple[Kind, ...] = ("word", "mark", "suffix", "unspeakable")
    return Token(next(kind for kind in kinds if plain[kind]), start, plain.end(), plain.group())


@functools.cache
def _compiled_rules() -> list[tuple[re.Pattern[str], Rule]]:
    return [(re.compile(rule.pattern), rule) for rule in _RULES]
