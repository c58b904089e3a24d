"""Finds which words of a transcript a recording says, and how well they fit, in English or Hindi.

wav2vec2 spells what it hears in English letters, whatever the language. Those are aligned with the transcript's own
spelling (Devanagari through its phonemes) by an edit distance that forgives like-sounding letters.
"""

import contextlib
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.recognition.wav2vec2 import FIRST_FRAME_S, FRAME_S, LETTERS, load_wav2vec2
from engine.text.phonemes.words import phonemize
from engine.text.prepare import prepare_text

_ALPHABET = " abcdefghijklmnopqrstuvwxyz"
_ALIKE = ("aeiouy", "pb", "td", "kcgq", "szcx", "jgc", "mn", "vwfb", "rl", "rd")
_FAINT = " aeiouyh"  # Often missed or added, above all in Hindi.
_IPA_TO_LATIN = str.maketrans(
    {"ʧ": "ch", "c": "ch", "ʃ": "sh", "ʂ": "sh", "ʰ": "h", "j": "y", "\u0303": "n"}
    | dict(zip("əʌɐɑæɛɜɪɨʊɔɒAIOWYʈɖɟʤʒɡɣŋɳɲɾɽɹʋθðxχT", "aaaaaeeiiuooaiooitdjjjggnnnrrrvtdkkt", strict=True))
)


@dataclass(frozen=True)
class Heard:
    letters: str
    times_s: np.ndarray  # When each letter was heard.


@dataclass(frozen=True)
class Match:
    text: str  # The words of the transcript that the recording says.
    fit: float  # 1 when every letter agrees; near 0.3 for unrelated speech.


def hear_letters(samples: Samples) -> Heard:
    best = load_wav2vec2().letter_scores(samples).argmax(dim=1).numpy()
    frames = [frame for frame in np.flatnonzero(np.diff(best, prepend=-1)) if LETTERS[best[frame]].lower() in _ALPHABET]
    return Heard("".join(LETTERS[best[frame]] for frame in frames).lower(), np.array(frames) * FRAME_S + FIRST_FRAME_S)


def match_transcript(heard: Heard, transcript: str, language: str | None = None, *, whole: bool) -> Match:
    """Match all of the transcript, or with `whole=False` the run of its words that fits best."""
    words = transcript.split()
    spellings = [_spell(word, language) + " " for word in words]
    written, said = _encode("".join(spellings)), _encode(heard.letters.strip() + " ")
    if not words or len(said) < 2:
        return Match("", 0.0)
    if not whole:
        _, start, end = _align(said, written, free_ends=True)
        ends = np.cumsum([len(spelling) for spelling in spellings])
        middles = ends - 0.5 - np.diff(ends, prepend=0) / 2
        inside = np.flatnonzero((middles >= start) & (middles <= end))
        return match_transcript(heard, " ".join(words[index] for index in inside), language, whole=True)
    gaps, _ = _costs()
    cost, _, _ = _align(said, written, free_ends=False)
    return Match(" ".join(words), float(1 - cost / max(gaps[said].sum(), gaps[written].sum())))


def _spell(word: str, language: str | None) -> str:
    if re.search(r"[\d%&+=@]", word):
        with contextlib.suppress(SwaraError):  # A lone symbol may have nothing to say.
            word = " ".join(chunk.spoken for chunk in prepare_text(word, language).chunks)
    if re.search("[\u0900-\u097f]", word):
        word = " ".join(part.phonemes for part in phonemize(word)).translate(_IPA_TO_LATIN)
    return re.sub("[^a-z ]", "", unicodedata.normalize("NFKD", word).lower().replace("-", " "))


def _encode(letters: str) -> np.ndarray:
    return np.array([_ALPHABET.index(letter) for letter in letters], dtype=int)


def _costs() -> tuple[np.ndarray, np.ndarray]:
    """Return the cost of leaving out each letter, and of taking one letter for another."""
    gaps = np.array([0.4 if letter in _FAINT else 1.0 for letter in _ALPHABET])
    swaps = np.maximum.outer(gaps, gaps)
    for group in map(_encode, _ALIKE):
        swaps[np.ix_(group, group)] = 0.25
    np.fill_diagonal(swaps, 0)
    return gaps, swaps


def _align(said: np.ndarray, written: np.ndarray, free_ends: bool) -> tuple[float, int, int]:
    """Return the edit distance, and the span of `written` that it covers. One row of the table is kept at a time."""
    gaps, swaps = _costs()
    columns = np.arange(len(written) + 1)
    skipped = np.concatenate([[0], np.cumsum(gaps[written])])
    total, starts = (np.zeros(len(columns)), columns) if free_ends else (skipped, np.zeros_like(columns))
    for letter in said:
        swapped = np.concatenate([[np.inf], total[:-1] + swaps[letter, written]])
        starts = np.where(swapped <= total + gaps[letter], np.roll(starts, 1), starts)
        arrived = np.minimum(swapped, total + gaps[letter]) - skipped
        best = np.minimum.accumulate(arrived)
        total, starts = best + skipped, starts[np.maximum.accumulate(np.where(arrived == best, columns, 0))]
    end = int(total.argmin()) if free_ends else len(written)
    return float(total[end]), int(starts[end]), end
