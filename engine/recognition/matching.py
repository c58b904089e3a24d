"""Finds which words of a transcript a recording says, and how well they fit.

wav2vec2 spells what it hears in English letters, whatever the language. Those are aligned with the transcript's own
spelling (other scripts through their phonemes) by an edit distance that forgives like-sounding letters.
"""

import contextlib
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.recognition.wav2vec2 import FIRST_FRAME_S, FRAME_S, LETTERS, load_wav2vec2
from engine.text.languages.registry import scripts_with_rules
from engine.text.phonemes.words import phonemize
from engine.text.prepare import prepare_text
from engine.text.scripts import LATIN_SCRIPT

_ALPHABET = " abcdefghijklmnopqrstuvwxyz"
_ALIKE = ("aeiouy", "pb", "td", "kcgq", "szcx", "jgc", "mn", "vwfb", "rl", "rd")
_FAINT = " aeiouyh"  # Often missed or added, above all outside English.
_IPA_TO_LATIN = str.maketrans(
    {"ʧ": "ch", "c": "ch", "ʃ": "sh", "ʂ": "sh", "ʰ": "h", "j": "y", "\u0303": "n"}
    | dict(zip("əʌɐɑæɛɜɪɨʊɔɒAIOWYʈɖɟʤʒɡɣŋɳɲɾɽɹʋθðxχT", "aaaaaeeiiuooaiooitdjjjggnnnrrrvtdkkt", strict=True))
)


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
    spellings = [spell(word, language) + " " for word in words]
    written = encode_letters("".join(spellings))
    said = encode_letters(transcription.letters.strip() + " ")
    if not words or len(said) < 2:
        return Match("", 0.0)
    if not whole:
        _, start, end = _align(said, written, free_ends=True)
        lengths = np.array([len(spelling) for spelling in spellings])
        middles = np.cumsum(lengths) - 0.5 - lengths / 2
        inside = np.flatnonzero((middles >= start) & (middles <= end))
        return match_transcript(transcription, " ".join(words[index] for index in inside), language, whole=True)
    gap_costs, _ = letter_costs()
    cost, _, _ = _align(said, written, free_ends=False)
    worst_cost = max(gap_costs[said].sum(), gap_costs[written].sum())
    return Match(" ".join(words), float(1 - cost / worst_cost))


def spell(word: str, language: str | None) -> str:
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


def encode_letters(letters: str) -> np.ndarray:
    """Return the place of each letter in `_ALPHABET`."""
    return np.array([_ALPHABET.index(letter) for letter in letters], dtype=int)


def letter_costs() -> tuple[np.ndarray, np.ndarray]:
    """Return the cost of leaving out each letter, and of taking one letter for another."""
    gap_costs = np.array([0.4 if letter in _FAINT else 1.0 for letter in _ALPHABET])
    swap_costs = np.maximum.outer(gap_costs, gap_costs)
    for group in map(encode_letters, _ALIKE):
        swap_costs[np.ix_(group, group)] = 0.25
    np.fill_diagonal(swap_costs, 0)
    return gap_costs, swap_costs


def _align(said: np.ndarray, written: np.ndarray, free_ends: bool) -> tuple[float, int, int]:
    """Return the edit distance, and the span of `written` that it covers. One row of the table is kept at a time."""
    gap_costs, swap_costs = letter_costs()
    columns = np.arange(len(written) + 1)
    cost_of_skipping = np.concatenate([[0], np.cumsum(gap_costs[written])])  # All of `written` before each column.
    # For each column, the cost of the best path to it, and the column at which that path began.
    if free_ends:
        totals = np.zeros(len(columns))
        starts = columns
    else:
        totals = cost_of_skipping
        starts = np.zeros_like(columns)
    for letter in said:
        by_swap = np.concatenate([[np.inf], totals[:-1] + swap_costs[letter, written]])
        by_gap = totals + gap_costs[letter]
        starts = np.where(by_swap <= by_gap, np.roll(starts, 1), starts)
        # Skips along the row are a running minimum, once their accumulated cost is taken out.
        arrived = np.minimum(by_swap, by_gap) - cost_of_skipping
        best = np.minimum.accumulate(arrived)
        best_columns = np.maximum.accumulate(np.where(arrived == best, columns, 0))
        totals = best + cost_of_skipping
        starts = starts[best_columns]
    end = int(totals.argmin()) if free_ends else len(written)
    return float(totals[end]), int(starts[end]), end
