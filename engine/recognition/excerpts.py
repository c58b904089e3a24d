"""Finds the words of a transcript that a recording says, where whole passages of it may be left out."""

from dataclasses import dataclass

import numpy as np

from engine.recognition.matching import Transcription, encode_letters, letter_costs, spell

_PASSAGE_COST = 6.0  # Of leaving out a run of words, however long. About what two words cost letter by letter.
_WINDOW_LETTERS = 50  # About three seconds.
# How the best path reaches a cell of the table.
_SWAP, _EXTRA_SAID, _EXTRA_WRITTEN, _PASSAGE = range(4)


@dataclass(frozen=True)
class Excerpt:
    text: str  # The words that are said, in order.
    local_fit: float  # How well they fit the few seconds that they fit worst, on the scale of `Match.fit`.


def find_excerpt(transcription: Transcription, transcript: str, language: str | None) -> Excerpt:
    """Align the letters that were heard with the transcript, and keep the words that they cover."""
    words = transcript.split()
    spellings = [spell(word, language) + " " for word in words]
    said = encode_letters(transcription.letters.strip() + " ")
    if not words or len(said) < 2:
        return Excerpt("", 0.0)
    written = encode_letters("".join(spellings))
    edges = np.cumsum([0, *map(len, spellings)])
    is_covered, costs = _trace(said, written, edges)
    kept = [word for word, first in zip(words, edges, strict=False) if is_covered[first]]
    window = np.ones(min(_WINDOW_LETTERS, len(said)))
    worst_costs = letter_costs()[0][said]
    local_fits = 1 - np.convolve(costs, window, "valid") / np.convolve(worst_costs, window, "valid")
    return Excerpt(" ".join(kept), float(local_fits.min()))


def _trace(said: np.ndarray, written: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow the best path back. Return which written letters it covers, and its cost at each letter that is said."""
    gap_costs, swap_costs = letter_costs()
    moves, origins, column = _fill_table(said, written, edges)
    is_covered = np.zeros(len(written), bool)
    costs = np.zeros(len(said))
    row = len(said) - 1
    while row >= 0:
        move = moves[row, column]
        if move == _PASSAGE:
            column = edges[origins[row, np.searchsorted(edges, column)]]
        elif move == _EXTRA_SAID:
            costs[row] += gap_costs[said[row]]
            row -= 1
        else:
            column -= 1
            is_covered[column] = True
            if move == _SWAP:
                costs[row] += swap_costs[said[row], written[column]]
                row -= 1
            else:
                costs[row] += gap_costs[written[column]]
    return is_covered, costs


def _fill_table(said: np.ndarray, written: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Compute an edit distance that starts, ends and leaves out passages at the `edges` of words.

    Return the move into each cell, the word at which a passage that ends at each word began, and the last column.
    """
    gap_costs, swap_costs = letter_costs()
    cost_of_skipping = np.concatenate([[0], np.cumsum(gap_costs[written])])
    moves = np.zeros((len(said), len(written) + 1), np.uint8)
    origins = np.zeros((len(said), len(edges)), np.int32)
    totals = np.full(len(written) + 1, np.inf)
    totals[edges] = 0
    for row, letter in enumerate(said):
        by_swap = np.concatenate([[np.inf], totals[:-1] + swap_costs[letter, written]])
        by_gap = totals + gap_costs[letter]
        arrived = np.minimum(by_swap, by_gap) - cost_of_skipping
        best = np.minimum.accumulate(arrived)
        moves[row] = np.where(best < arrived, _EXTRA_WRITTEN, np.where(by_swap <= by_gap, _SWAP, _EXTRA_SAID))
        totals = best + cost_of_skipping
        at_edges = totals[edges]
        cheapest = np.minimum.accumulate(at_edges)
        origins[row] = np.maximum.accumulate(np.where(at_edges == cheapest, np.arange(len(edges)), 0))
        moves[row, edges[cheapest + _PASSAGE_COST < at_edges]] = _PASSAGE
        totals[edges] = np.minimum(at_edges, cheapest + _PASSAGE_COST)
    return moves, origins, int(edges[totals[edges].argmin()])
