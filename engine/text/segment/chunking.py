"""Chunking: splits a long sentence into even parts that the model can speak at once."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from engine.text.direction import PLAIN, Direction
from engine.text.languages.registry import all_cues
from engine.text.segment.sentences import Word

# An amount, date or time up to this long stays whole even under a smaller limit.
_MAX_UNDIVIDED_CHARS = 250
_CLAUSE_MARKS = frozenset(",;:—…)!?.")

# How far from the even length a part may be, as a fraction of it, to end at a clause instead of at such a place.
_BEFORE_CONJUNCTION = 0.5
_BETWEEN_WORDS = 0.7
_AFTER_FIGURE = 0.9
_INSIDE_WORD = 100.0

# For streaming: about 4 s of speech, then chunks that keep playback fed if speech is made 3 times as fast as it plays.
_FIRST_CHARS = 70
_LEAST_CHARS = 30
_GROWTH = 3

_Ending = Literal["sentence", "clause", "word"]


@dataclass(frozen=True, slots=True)
class _Piece:
    """Spoken text, with the space after it, that is never divided. `penalty` is the cost of a cut after it."""

    start: int
    end: int
    spoken: str
    penalty: float
    direction: Direction


@dataclass(frozen=True)
class Part:
    """A sentence or a part of one. `start:end` is its place in the block."""

    start: int
    end: int
    spoken: str
    ending: _Ending
    directions: tuple[Direction, ...]  # One for each word of `spoken`, or none if no mark touches it.


@dataclass
class Limit:
    """How long the next chunk may be. For a quick start, each is short enough to be made while those before play."""

    max_chars: int
    quick_start: bool = False
    chars_before: int = 0

    @property
    def next_chars(self) -> int:
        if not self.quick_start:
            return self.max_chars
        if not self.chars_before:
            return min(self.max_chars, _FIRST_CHARS)
        return min(self.max_chars, max(_LEAST_CHARS, _GROWTH * self.chars_before))


def split_sentence(sentence: list[Word], spoken: list[str], limit: Limit) -> Iterator[Part]:
    """Yield the sentence whole, or in parts of similar length that end at clauses where they can."""
    pieces = list(_pieces(sentence, spoken, limit.max_chars))
    offsets = [0, *accumulate(len(piece.spoken) for piece in pieces)]
    first = 0
    while first < len(pieces):
        stop = _best_stop(pieces, offsets, first, limit.next_chars)
        last = pieces[stop - 1]
        text = "".join(piece.spoken for piece in pieces[first:stop]).rstrip(" -")
        limit.chars_before += len(text)
        ending: _Ending = "sentence" if stop == len(pieces) else "word" if last.penalty else "clause"
        yield Part(pieces[first].start, last.end, text, ending, _word_directions(pieces[first:stop]))
        first = stop


def _word_directions(pieces: list[_Piece]) -> tuple[Direction, ...]:
    """Return the direction of each spoken word. The first word under a mark for phonemes has all of them."""
    if all(piece.direction == PLAIN for piece in pieces):
        return ()
    directions = []
    for piece, before in zip(pieces, [None, *pieces], strict=False):
        num_words = len(piece.spoken.split())
        first = piece.direction
        rest = replace(first, phonemes="") if first.phonemes else first
        if before and before.spoken.endswith("-"):  # Its first word is the last piece's last.
            directions += [rest] * (num_words - 1)
        elif num_words:
            directions += [rest if before and before.direction is first else first, *[rest] * (num_words - 1)]
    return tuple(directions)


def _best_stop(pieces: list[_Piece], offsets: list[int], first: int, max_chars: int) -> int:
    """Return the index after the last piece of the part that starts at `first`."""
    remaining = offsets[-1] - offsets[first] - 1
    if remaining <= max_chars:
        return len(pieces)
    even = remaining / math.ceil(remaining / max_chars)
    costs = {first + 1: math.inf}
    for stop in range(first + 1, len(pieces)):
        length = offsets[stop] - offsets[first] - 1
        if length > max_chars:
            break
        costs[stop] = abs(length - even) / even + pieces[stop - 1].penalty
    return min(costs, key=costs.__getitem__)


def _pieces(sentence: list[Word], spoken: list[str], max_chars: int) -> Iterator[_Piece]:
    """Yield each word as one piece, or several if it is too long. Every piece ends in a space or a hyphen."""
    for word, said, following in zip(sentence, spoken, [*sentence[1:], None], strict=True):
        text = word.opening + said + word.suffix + word.closing
        joint = "-" if word.hyphenated and following and following.direction == word.direction else " "
        divisible = word.token.reading[0].divisible if word.token.reading else word.token.kind == "word"
        limit = max_chars if divisible else max(max_chars, _MAX_UNDIVIDED_CHARS)
        if len(text) <= limit:
            yield _Piece(word.start, word.end, text + joint, _penalty(word, following), word.direction)
            continue
        done = 0
        start = word.start
        for cut in _cuts(text, max_chars):
            end = word.token.start + (word.token.end - word.token.start) * cut // len(text)
            yield _Piece(start, end, text[done:cut].strip() + " ", _INSIDE_WORD, word.direction)
            done = cut
            start = end
        yield _Piece(start, word.end, text[done:].strip() + joint, _penalty(word, following), word.direction)


def _penalty(word: Word, following: Word | None) -> float:
    """Return the cost of a cut after `word`."""
    if following is None or not _CLAUSE_MARKS.isdisjoint(word.closing) or "(" in following.opening:
        return 0
    if word.end == following.start or (word.direction.phonemes and word.direction is following.direction):
        return _INSIDE_WORD / 2
    if word.token.kind == "rule":
        return _AFTER_FIGURE
    if re.fullmatch(all_cues().conjunctions, following.token.text.lower()):
        return _BEFORE_CONJUNCTION
    return _BETWEEN_WORDS


def _cuts(text: str, max_chars: int) -> Iterator[int]:
    """Cut one overlong word evenly: at spaces in its spoken form, or else between syllables."""
    done = 0
    while (remaining := len(text) - done) > max_chars:
        cut = done + math.ceil(remaining / math.ceil(remaining / max_chars))
        halfway = (done + cut) // 2
        space = text.rfind(" ", halfway, cut + 1)
        if space > 0:
            cut = space
        while cut > halfway and unicodedata.category(text[cut]).startswith("M"):
            cut -= 1
        yield cut
        done = cut
