"""Cutting the phonemes of a clause into its words.

In a clause, espeak-ng joins some words ("of the") and splits others ("McDonald"). The cuts are found by aligning the
clause with the same words transcribed one at a time.
"""

import math

from engine.text.phonemes.notation import STRESS_MARKS, VOWELS

_BOUNDARY = "|"
_MARKS = STRESS_MARKS + "ːʰ\u0303"
# How far, in symbols, the alignment may stray from the diagonal.
_BAND = 16
_GAP_COST = 2


def split_clause(clause: str, alone: list[str]) -> list[str]:
    """Return the part of `clause` for each word, given each word's phonemes in isolation. No part has a space."""
    groups = clause.split()
    if len(groups) == len(alone) and all(word and " " not in word for word in alone):
        return groups
    reference = "".join(symbol for symbol in _BOUNDARY.join(alone) if symbol not in _MARKS)
    positions = [index for index, symbol in enumerate(clause) if symbol not in _MARKS] + [len(clause)]
    sounds = "".join(clause[index] for index in positions[:-1])
    cuts = [0]
    for sound_index in _boundary_positions(reference, sounds):
        cut = positions[sound_index]
        # A stress mark stands before its vowel, so it goes with the next word.
        cuts.append(cut - 1 if cut and clause[cut - 1] in STRESS_MARKS else cut)
    parts = [clause[start:end].strip() for start, end in zip(cuts, [*cuts[1:], len(clause)], strict=True)]
    return [(part or word).replace(" ", "") for part, word in zip(parts, alone, strict=True)]


def _substitution_cost(expected: str, found: str) -> float:
    if expected == found or (expected, found) == (_BOUNDARY, " "):
        return 0
    if expected in (_BOUNDARY, " ") or found == " ":
        return math.inf
    return 1 if (expected in VOWELS) == (found in VOWELS) else 3


def _boundary_positions(reference: str, sounds: str) -> list[int]:
    """Align by edit distance, and return where in `sounds` each boundary of `reference` falls."""
    band = _BAND + abs(len(reference) - len(sounds))
    cost: dict[tuple[int, int], float] = {(0, 0): 0}
    came_from: dict[tuple[int, int], tuple[int, int]] = {}
    for row in range(len(reference) + 1):
        for column in range(max(0 if row else 1, row - band), min(len(sounds), row + band) + 1):
            step = _substitution_cost(reference[row - 1], sounds[column - 1]) if row and column else math.inf
            cost[row, column], came_from[row, column] = min(
                (cost.get((row - 1, column - 1), math.inf) + step, (row - 1, column - 1)),
                (cost.get((row - 1, column), math.inf) + _GAP_COST, (row - 1, column)),
                (cost.get((row, column - 1), math.inf) + _GAP_COST, (row, column - 1)),
            )
    boundaries = []
    cell = (len(reference), len(sounds))
    while cell != (0, 0):
        row, column = came_from[cell]
        if row < cell[0] and reference[row] == _BOUNDARY:
            boundaries.append(column)
        cell = (row, column)
    return boundaries[::-1]
