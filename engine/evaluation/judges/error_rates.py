"""Word and character errors between what was to be said and what a recogniser heard."""

import functools
import json
import unicodedata
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Levenshtein

from engine.hub.catalogue import WHISPER


@functools.cache
def _english_normaliser() -> Callable[[str], str]:
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

    return EnglishTextNormalizer(json.loads((WHISPER["base"].fetch() / "normalizer.json").read_bytes()))


def normalise(text: str, language: str) -> str:
    """English goes through Whisper's normaliser. Other text loses case and punctuation, and keeps its vowel signs."""
    if language == "en":
        return _english_normaliser()(text).strip()
    letters = (char if unicodedata.category(char)[0] in "LMN" else " " for char in unicodedata.normalize("NFC", text))
    return " ".join("".join(letters).lower().split())


def count_errors(expected: str, heard: str, language: str, by_word: bool) -> tuple[int, int]:
    """Return the number of errors, and of words or characters expected."""
    truth, guess = (
        normalise(text, language).split() if by_word else normalise(text, language) for text in (expected, heard)
    )
    return Levenshtein.distance(truth, guess), max(1, len(truth))


def word_error_rate(expected: Sequence[str], heard: Sequence[str], language: str) -> float:
    return _error_rate(expected, heard, language, by_word=True)


def character_error_rate(expected: Sequence[str], heard: Sequence[str], language: str) -> float:
    return _error_rate(expected, heard, language, by_word=False)


def _error_rate(expected: Sequence[str], heard: Sequence[str], language: str, by_word: bool) -> float:
    counts = [count_errors(truth, guess, language, by_word) for truth, guess in zip(expected, heard, strict=True)]
    return sum(errors for errors, _ in counts) / max(1, sum(total for _, total in counts))
