"""Where a reader would take a breath in a long run of words that has no punctuation."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from engine.text.languages.registry import all_cues
from engine.text.phonemes.words import PhonemeWord

# In symbols, of which about 19 are said in a second.
_MAX_RUN = 80
_MIN_PART = 22
_ENDS_RUN = re.compile("[;:,.!?—…][”)]*$")


def with_breaths(words: Sequence[PhonemeWord]) -> list[PhonemeWord]:
    """Add a comma to the phonemes of each word that a reader would breathe after. Its text stays as it is."""
    ends = [place + 1 for place, word in enumerate(words) if _ENDS_RUN.search(word.phonemes)]
    breathing = list(words)
    for start, end in itertools.pairwise([0, *ends, len(words)]):
        for place in _breaths(words, start, end):
            breathing[place] = dataclasses.replace(words[place], phonemes=words[place].phonemes + ",")
    return breathing


def _breaths(words: Sequence[PhonemeWord], start: int, end: int) -> Iterator[int]:
    """Divide a long run before the conjunction nearest its middle, and its parts likewise. Yield the words before."""
    offsets = list(itertools.accumulate(len(word.phonemes) + 1 for word in words[start:end]))
    if not offsets or offsets[-1] <= _MAX_RUN:
        return
    shorter_parts = {}
    for place, offset in enumerate(offsets[:-1], start):
        shorter_part = min(offset, offsets[-1] - offset)
        if shorter_part >= _MIN_PART and _is_between_clauses(words[place].text, words[place + 1].text):
            shorter_parts[place] = shorter_part
    if shorter_parts:
        best = max(shorter_parts, key=shorter_parts.__getitem__)
        yield from _breaths(words, start, best + 1)
        yield best
        yield from _breaths(words, best + 1, end)


def _is_between_clauses(word: str, following: str) -> bool:
    """Return whether `following` starts a clause. In "of which" and "and when" it does not."""
    cues = all_cues()
    if re.fullmatch(cues.unfinished_endings, word) or re.fullmatch(cues.conjunctions, word.lower()):
        return False
    return re.fullmatch(cues.clause_openers, following.lower()) is not None
