"""Transcript matching and forced alignment: which words are said, how well they fit, and when each is said.

wav2vec2 spells what it hears in English letters, whatever the language. Those are aligned with the transcript's own
spelling (other scripts through G2P) by a weighted edit distance that forgives like-sounding letters, and that may
leave out whole passages. Word times come from CTC forced alignment.
"""

import contextlib
import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torchaudio

from engine.audio.analysis.activity import Span
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.recognition.ctc import frames_needed
from engine.recognition.wav2vec2 import FIRST_FRAME_S, FRAME_S, LETTERS, load_wav2vec2
from engine.runtime.progress import Progress, ignore_progress
from engine.text.g2p import phonemize
from engine.text.languages.registry import get_language, scripts_with_rules
from engine.text.prepare import prepare_text
from engine.text.scripts import LATIN_SCRIPT

_ALPHABET = " abcdefghijklmnopqrstuvwxyz"
_ALIKE = ("aeiouy", "pb", "td", "kcgq", "szcx", "jgc", "mn", "vwfb", "rl", "rd")
_FAINT = " aeiouyh"  # Often missed or added, above all outside English.
_IPA_TO_LATIN = str.maketrans(
    {"ʧ": "ch", "c": "ch", "ʃ": "sh", "ʂ": "sh", "ʰ": "h", "j": "y", "\u0303": "n"}
    | dict(zip("əʌɐɑæɛɜɪɨʊɔɒAIOWYʈɖɟʤʒɡɣŋɳɲɾɽɹʋθðxχT", "aaaaaeeiiuooaiooitdjjjggnnnrrrvtdkkt", strict=True))
)
_PASSAGE_COST = 6.0  # Of leaving out a run of words, however long. About what two words cost letter by letter.
_WINDOW_LETTERS = 50  # About three seconds.
_MAX_ECHO_WORDS = 8
_ECHO_MARGIN = 12.0  # In nats. To cut a word that belongs is worse than to leave one that does not.
# How the best path reaches a cell of the table.
_SWAP, _EXTRA_SAID, _EXTRA_WRITTEN, _PASSAGE = range(4)


@dataclass(frozen=True)
class Transcription:
    """The letters that wav2vec2 writes for a recording."""

    letters: str
    times_s: np.ndarray  # When each letter was heard.


@dataclass(frozen=True)
class Match:
    """How a transcript agrees with a transcription."""

    text: str  # The words of the transcript that the recording says.
    fit: float  # 1 when every letter agrees; near 0.3 for unrelated speech.


def transcribe_letters(samples: Samples) -> Transcription:
    """Spell a recording in English letters, by greedy CTC decoding."""
    best = load_wav2vec2().letter_scores(samples).argmax(dim=1).numpy()
    changes = np.flatnonzero(np.diff(best, prepend=-1))
    frames = [frame for frame in changes if LETTERS[best[frame]].lower() in _ALPHABET]
    letters = "".join(LETTERS[best[frame]] for frame in frames).lower()
    return Transcription(letters, np.array(frames) * FRAME_S + FIRST_FRAME_S)


def match_transcript(
    transcription: Transcription, transcript: str, language: str | None = None, *, whole: bool
) -> Match:
    """Match all of the transcript, or with `whole=False` the run of its words that fits best."""
    words = transcript.split()
    spellings = [_romanise(word, language) + " " for word in words]
    written = _encode_letters("".join(spellings))
    said = _encode_letters(transcription.letters.strip() + " ")
    if not words or len(said) < 2:
        return Match("", 0.0)
    if not whole:
        _, start, end = _edit_distance(said, written, free_ends=True)
        lengths = np.array([len(spelling) for spelling in spellings])
        middles = np.cumsum(lengths) - 0.5 - lengths / 2
        inside = np.flatnonzero((middles >= start) & (middles <= end))
        return match_transcript(transcription, " ".join(words[index] for index in inside), language, whole=True)
    cost, _, _ = _edit_distance(said, written, free_ends=False)
    worst_cost = max(_GAP_COSTS[said].sum(), _GAP_COSTS[written].sum())
    return Match(" ".join(words), float(1 - cost / worst_cost))


def _romanise(word: str, language: str | None) -> str:
    """Return a word in the letters of `_ALPHABET`, roughly as it sounds."""
    if re.search(r"[\d%&+=@]", word):
        with contextlib.suppress(SwaraError):  # A lone symbol may have nothing to say.
            word = " ".join(chunk.spoken for chunk in prepare_text(word, language).chunks)
    if _holds_other_script(word):
        word = " ".join(part.phonemes for part in phonemize(word)).translate(_IPA_TO_LATIN)
    word = "".join(map(_romanise_syllable, word))
    return re.sub("[^a-z ]", "", unicodedata.normalize("NFKD", word).lower().replace("-", " "))


def _romanise_syllable(char: str) -> str:
    """Return a syllable as its Unicode name spells it (한 is HANGUL SYLLABLE HAN), and any other sign as it is."""
    return unicodedata.name(char, "").partition(" SYLLABLE ")[2] or char


def _holds_other_script(word: str) -> bool:
    """Return whether a word holds a letter, or even a sign, of a script that Swara reads and that is not Latin."""
    names = [unicodedata.name(char, "") for char in word]
    for script in scripts_with_rules():
        has_sign = any(name.startswith(script.name.upper()) for name in names)
        if script != LATIN_SCRIPT and (script.is_in(word) or has_sign):
            return True
    return False


def _encode_letters(letters: str) -> np.ndarray:
    """Return the place of each letter in `_ALPHABET`."""
    return np.array([_ALPHABET.index(letter) for letter in letters], dtype=int)


def _letter_costs() -> tuple[np.ndarray, np.ndarray]:
    """Return the cost of leaving out each letter, and of taking one letter for another."""
    gap_costs = np.array([0.4 if letter in _FAINT else 1.0 for letter in _ALPHABET])
    swap_costs = np.maximum.outer(gap_costs, gap_costs)
    for group in map(_encode_letters, _ALIKE):
        swap_costs[np.ix_(group, group)] = 0.25
    np.fill_diagonal(swap_costs, 0)
    return gap_costs, swap_costs


_GAP_COSTS, _SWAP_COSTS = _letter_costs()


def _edit_distance(said: np.ndarray, written: np.ndarray, free_ends: bool) -> tuple[float, int, int]:
    """Return the edit distance, and the span of `written` that it covers. One row of the table is kept at a time."""
    columns = np.arange(len(written) + 1)
    cost_of_skipping = np.concatenate([[0], np.cumsum(_GAP_COSTS[written])])  # All of `written` before each column.
    # For each column, the cost of the best path to it, and the column at which that path began.
    if free_ends:
        totals = np.zeros(len(columns))
        starts = columns
    else:
        totals = cost_of_skipping
        starts = np.zeros_like(columns)
    for letter in said:
        by_swap = np.concatenate([[np.inf], totals[:-1] + _SWAP_COSTS[letter, written]])
        by_gap = totals + _GAP_COSTS[letter]
        starts = np.where(by_swap <= by_gap, np.roll(starts, 1), starts)
        # Skips along the row are a running minimum, once their accumulated cost is taken out.
        arrived = np.minimum(by_swap, by_gap) - cost_of_skipping
        best = np.minimum.accumulate(arrived)
        best_columns = np.maximum.accumulate(np.where(arrived == best, columns, 0))
        totals = best + cost_of_skipping
        starts = starts[best_columns]
    end = int(totals.argmin()) if free_ends else len(written)
    return float(totals[end]), int(starts[end]), end


def says_all_of(samples: Samples, text: str, language: str) -> bool:
    """Return whether a recording seems to say the whole of a text."""
    fit = match_transcript(transcribe_letters(samples), text, language, whole=True).fit
    return fit >= get_language(language).recognition.min_fit


def align_words(
    samples: Samples, words: Sequence[str], language: str, progress: Progress = ignore_progress
) -> list[Span]:
    """Return each word's span, by CTC forced alignment. Audio too short for its words is shared by their lengths."""
    if not words:
        return []
    spellings = [_romanise(word, language).strip().upper() + " " for word in words]
    letters = "".join(spellings)
    edges = np.cumsum([0, *map(len, spellings)])
    duration_s = len(samples) / SAMPLE_RATE
    scores = load_wav2vec2(progress).letter_scores(samples)
    if len(scores) < frames_needed(letters):
        return list(itertools.pairwise((edges / edges[-1] * duration_s).tolist()))

    targets = torch.tensor([[LETTERS.index(letter) for letter in letters]])
    path, path_scores = torchaudio.functional.forced_align(scores[None], targets)
    timed_letters = torchaudio.functional.merge_tokens(path[0], path_scores[0])
    spans = []
    for start, end in itertools.pairwise(edges):
        last = max(start, end - 2)  # The space after a word is not part of it.
        spans.append((timed_letters[start].start * FRAME_S, min(timed_letters[last].end * FRAME_S, duration_s)))
    return spans


def echo_end_s(samples: Samples, earlier: Sequence[str], words: Sequence[str], language: str) -> float:
    """Return where `words` begin in a take that first says the last few `earlier` words, and else 0.

    Each guess at how many it repeats is scored by its CTC likelihood.
    """
    scores = load_wav2vec2().letter_scores(samples)

    def cost(said: Sequence[str]) -> float:
        letters = " ".join(" ".join(_romanise(word, language) for word in said).split()).upper()
        targets = torch.tensor([LETTERS.index(letter) for letter in letters], dtype=torch.long)
        lengths = torch.tensor(len(scores)), torch.tensor(len(targets))
        return float(torch.nn.functional.ctc_loss(scores, targets, *lengths, reduction="sum"))

    counts = range(min(_MAX_ECHO_WORDS, len(earlier)) + 1)
    costs = [cost([*earlier[len(earlier) - count :], *words]) + _ECHO_MARGIN * bool(count) for count in counts]
    count = int(np.argmin(costs))
    if not count or not words:
        return 0.0
    spans = align_words(samples, [*earlier[-count:], *words], language)
    return (spans[count - 1][1] + spans[count][0]) / 2


@dataclass(frozen=True)
class Excerpt:
    text: str  # The words that are said, in order.
    local_fit: float  # How well they fit the few seconds that they fit worst, on the scale of `Match.fit`.


def find_excerpt(transcription: Transcription, transcript: str, language: str | None) -> Excerpt:
    """Align the letters that were heard with the transcript, and keep the words that they cover."""
    words = transcript.split()
    spellings = [_romanise(word, language) + " " for word in words]
    said = _encode_letters(transcription.letters.strip() + " ")
    if not words or len(said) < 2:
        return Excerpt("", 0.0)
    written = _encode_letters("".join(spellings))
    edges = np.cumsum([0, *map(len, spellings)])
    is_covered, costs = _backtrace(said, written, edges)
    kept = [word for word, first in zip(words, edges, strict=False) if is_covered[first]]
    window = np.ones(min(_WINDOW_LETTERS, len(said)))
    worst_costs = _GAP_COSTS[said]
    local_fits = 1 - np.convolve(costs, window, "valid") / np.convolve(worst_costs, window, "valid")
    return Excerpt(" ".join(kept), float(local_fits.min()))


def _backtrace(said: np.ndarray, written: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow the best path back. Return which written letters it covers, and its cost at each letter that is said."""
    moves, origins, column = _fill_table(said, written, edges)
    is_covered = np.zeros(len(written), bool)
    costs = np.zeros(len(said))
    row = len(said) - 1
    while row >= 0:
        move = moves[row, column]
        if move == _PASSAGE:
            column = edges[origins[row, np.searchsorted(edges, column)]]
        elif move == _EXTRA_SAID:
            costs[row] += _GAP_COSTS[said[row]]
            row -= 1
        else:
            column -= 1
            is_covered[column] = True
            if move == _SWAP:
                costs[row] += _SWAP_COSTS[said[row], written[column]]
                row -= 1
            else:
                costs[row] += _GAP_COSTS[written[column]]
    return is_covered, costs


def _fill_table(said: np.ndarray, written: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Compute an edit distance that starts, ends and leaves out passages at the `edges` of words.

    Return the move into each cell, the word at which a passage that ends at each word began, and the last column.
    """
    cost_of_skipping = np.concatenate([[0], np.cumsum(_GAP_COSTS[written])])
    moves = np.zeros((len(said), len(written) + 1), np.uint8)
    origins = np.zeros((len(said), len(edges)), np.int32)
    totals = np.full(len(written) + 1, np.inf)
    totals[edges] = 0
    for row, letter in enumerate(said):
        by_swap = np.concatenate([[np.inf], totals[:-1] + _SWAP_COSTS[letter, written]])
        by_gap = totals + _GAP_COSTS[letter]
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
