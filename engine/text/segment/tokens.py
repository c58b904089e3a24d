"""A block of text as tokens: words, forms that a rule reads, marks, and what cannot be spoken."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from engine.text.languages.registry import scripts_with_rules
from engine.text.normalise.rule_order import compiled_rules
from engine.text.normalise.rules import Match, Rule
from engine.text.pronunciations import Respellings
from engine.text.scripts import Script

_MARKS = r".,;:!?…।॥|—–\-()\[\]{}\"“”'*_/•·¿¡॰"

Kind = Literal["word", "respelled", "rule", "suffix", "mark", "unspeakable"]
_PLAIN_KINDS: tuple[Kind, ...] = ("word", "mark", "suffix", "unspeakable")


@dataclass(frozen=True, slots=True)
class Token:
    """`text` is what is written at `start:end` in the block, or for a respelled name, its respelling."""

    kind: Kind
    start: int
    end: int
    text: str
    reading: tuple[Rule, Match] | None = None


class Scanner:
    """Splits the blocks of one text into tokens. A respelling comes first, then the rules, then plain words."""

    def __init__(self, respellings: Respellings, main_language: str) -> None:
        self._respellings = respellings
        self._rules = compiled_rules(main_language)
        self._plain = _plain_pattern(scripts_with_rules())

    def tokens(self, block: str) -> Iterator[Token]:
        """Yield tokens that cover every character of a cleaned `block` but its spaces."""
        position = 0
        while position < len(block):
            if block[position] == " ":
                position += 1
                continue
            token = self._token_at(block, position)
            yield token
            position = token.end

    def _token_at(self, block: str, start: int) -> Token:
        if respelled := self._respellings.match(block, start):
            return Token("respelled", start, *respelled)
        for pattern, rule in self._rules:
            match = pattern.match(block, start)
            if match and (rule.accepts is None or rule.accepts(match)):
                return Token("rule", start, match.end(), match.group(), (rule, match))
        plain = self._plain.match(block, start)
        assert plain is not None
        kind = next(kind for kind in _PLAIN_KINDS if plain[kind])
        return Token(kind, start, plain.end(), plain.group())


@functools.lru_cache(maxsize=1)
def _plain_pattern(scripts: tuple[Script, ...]) -> re.Pattern[str]:
    """Return a pattern that matches anywhere, with a group for each of `_PLAIN_KINDS`."""
    letters = "".join(script.letters for script in scripts)
    characters = "".join(script.characters for script in scripts)
    word = "|".join(script.word for script in scripts)
    return re.compile(
        f"(?P<suffix>(?<=[0-9.{characters}])'[sS](?![0-9{characters}]))"
        f"|(?P<word>{word})"
        rf"|(?P<mark>\.{{2,}}|-{{2,}}|(?P<same>[{_MARKS}])(?P=same)*)"
        rf"|(?P<unspeakable>.[^ -~{_MARKS}{letters}₹£€¥°]*)",
        re.DOTALL,
    )
