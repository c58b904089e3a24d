"""Tokens grouped into words with their punctuation, and words into sentences."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from engine.text.directing.direction import PLAIN, Direction
from engine.text.languages.registry import all_cues
from engine.text.scripts import DEVANAGARI
from engine.text.segment.tokens import Token

_OPENING = {"(": "(", "[": "(", "{": "(", "“": "“", '"': '"', "'": "", "*": "", "_": "", "¿": "", "¡": ""}
_SPOKEN_MARKS = {mark: mark for mark in '.,;:!?…।॥—)"”'} | {
    "–": "—", "]": ")", "}": ")", "(": ",", "•": ",", "·": ",",
}  # fmt: skip
_SENTENCE_ENDS = frozenset(".!?।॥")
_CLOSING = frozenset(')"”')
_MAX_MARKS = 4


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
