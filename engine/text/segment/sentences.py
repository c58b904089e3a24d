"""Tokenisation and sentence segmentation.

A block of text becomes tokens: words, forms that a normalisation rule reads, punctuation, and what cannot be spoken.
Tokens are grouped into words with their punctuation, and words into sentences, whose romanised words can then be
transliterated.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from engine.text.direction import PLAIN, Direction
from engine.text.languages.registry import all_cues, languages_with_rules, scripts_with_rules
from engine.text.languages.rules import Match, Rule, TypedWord
from engine.text.normalise.rule_order import compiled_rules
from engine.text.pronunciations import Respellings
from engine.text.scripts import DEVANAGARI, Script
from engine.text.tracked_text import Edit

_PUNCTUATION = r".,;:!?…।॥|—–\-()\[\]{}\"“”'*_/•·¿¡॰"

_TokenKind = Literal["word", "respelled", "rule", "suffix", "mark", "unspeakable"]
_PLAIN_KINDS: tuple[_TokenKind, ...] = ("word", "mark", "suffix", "unspeakable")

_OPENING = {"(": "(", "[": "(", "{": "(", "“": "“", '"': '"', "'": "", "*": "", "_": "", "¿": "", "¡": ""}
_SPOKEN_MARKS = {mark: mark for mark in '.,;:!?…।॥—)"”'} | {
    "–": "—", "]": ")", "}": ")", "(": ",", "•": ",", "·": ",",
}  # fmt: skip
_SENTENCE_ENDS = frozenset(".!?।॥")
_CLOSING = frozenset(')"”')
_MAX_MARKS = 4


@dataclass(frozen=True, slots=True)
class Token:
    """`text` is what is written at `start:end` in the block, or for a respelled name, its respelling."""

    kind: _TokenKind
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
        rf"|(?P<mark>\.{{2,}}|-{{2,}}|(?P<same>[{_PUNCTUATION}])(?P=same)*)"
        rf"|(?P<unspeakable>.[^ -~{_PUNCTUATION}{letters}₹£€¥°]*)",
        re.DOTALL,
    )


@dataclass(slots=True)
class Word:
    """A token that is spoken, with the marks around it. `start:end` covers them all."""

    token: Token
    start: int
    end: int
    opening: str = ""
    closing: str = ""
    suffix: str = ""
    hyphenated: bool = False
    direction: Direction = PLAIN


def split_sentences(tokens: Iterable[Token], block: str) -> Iterator[list[Word]]:
    """Yield the words of each sentence of `block`, given its tokens."""
    words = _words(tokens, block)
    first = 0
    for index, word in enumerate(words, start=1):
        if index == len(words) or _ends_sentence(word, words[index]):
            yield words[first:index]
            first = index


def _words(tokens: Iterable[Token], block: str) -> list[Word]:
    words: list[Word] = []
    gap: list[Token] = []
    for token in tokens:
        if token.kind == "suffix" and words and not gap:
            words[-1].suffix = "'s"
            words[-1].end = token.end
        elif token.kind in ("mark", "unspeakable", "suffix"):
            gap.append(token)
        else:
            word = Word(token, token.start, token.end)
            _take_opening(word, gap, block)
            if words and gap:
                _take_closing(words[-1], gap, word.start, block)
            words.append(word)
            gap = []
    if words and gap:
        _take_closing(words[-1], gap, None, block)
    return words


def _take_opening(word: Word, gap: list[Token], block: str) -> None:
    """Move the brackets and quotes that open `word` out of the gap before it."""
    while gap and gap[-1].text[0] in _OPENING:
        mark = gap[-1].text[0]
        if mark not in "([{“":
            touches_word = gap[-1].end == word.start
            if not touches_word or block[max(0, gap[-1].start - 1) : gap[-1].start] not in " ([{“\"'—:_":
                return
        word.opening = (_OPENING[mark] + word.opening)[-_MAX_MARKS:]
        word.start = gap.pop().start


def _take_closing(word: Word, gap: list[Token], next_start: int | None, block: str) -> None:
    """Give `word` the marks of the gap after it, each once. `next_start` is where the next word starts."""
    is_tight = len(gap) == 1 and gap[0].start == word.end and gap[0].end == next_start
    word.end = gap[-1].end
    if is_tight and gap[0].text == "-":
        word.hyphenated = True
        return
    for token in gap:
        mark = _spoken_mark(token, block) if token.kind == "mark" else ""
        has_ended = not _SENTENCE_ENDS.isdisjoint(word.closing)
        if mark in word.closing or (has_ended and mark not in _CLOSING and mark not in "!?,"):
            continue
        # The mark that ends the sentence is kept however many came before it.
        if len(word.closing) < _MAX_MARKS or (mark in _SENTENCE_ENDS and not has_ended):
            word.closing += mark


def _spoken_mark(token: Token, block: str) -> str:
    mark = token.text[0]
    if mark == "." and len(token.text) > 1:
        return "…"
    if mark == "-":
        return "—" if len(token.text) > 1 or block[token.start - 1] == " " else ""
    if mark == "|":
        return "।" if re.search(f"[{DEVANAGARI}]", block[max(0, token.start - 24) : token.start]) else ","
    return _SPOKEN_MARKS.get(mark, "")


def _ends_sentence(word: Word, following: Word) -> bool:
    closing = word.closing
    next_word = following.token.text
    initial = next_word[0]
    if "।" in closing or "॥" in closing:
        return True
    if _SENTENCE_ENDS.isdisjoint(closing):
        return "…" in closing and initial.isupper() and not re.fullmatch(all_cues().always_capital, next_word)
    if closing.endswith(","):
        return False
    if word.end == following.start:
        return not initial.islower() and not initial.isdigit()
    if closing[-1] not in _CLOSING:
        return True
    # "Why?" she asked.
    return not initial.islower() and not re.fullmatch(all_cues().speech_verbs, next_word)


class Transliterator:
    """Rewrites romanised words in their own script, for one text's sentences in order.

    `chosen` is the language that the user set, if any.
    """

    def __init__(self, chosen: str | None) -> None:
        self._chosen = chosen
        self._expected = chosen

    def edits(self, sentence: Sequence[Word]) -> list[Edit]:
        """Return the edits for a sentence. A name from the pronunciation list, and a figure, are left alone."""
        typed = [TypedWord(word.token.text if word.token.kind == "word" else "0", word.closing) for word in sentence]
        for language in languages_with_rules():
            find = language.rules.find_romanised if language.rules else None
            if find is None or self._chosen not in (None, language.code):
                continue
            if found := find(typed, language.code == self._expected):
                self._expected = language.code
                return [
                    Edit(sentence[place].token.start, sentence[place].token.end, word) for place, word in found.items()
                ]
        self._expected = self._chosen
        return []
