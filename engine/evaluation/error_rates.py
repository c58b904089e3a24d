"""Word and character errors between what was to be said and what a recogniser heard."""

import functools
import json
import unicodedata
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Levenshtein

from engine.storage.catalogue import WHISPER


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


def word_error_rate(expected: Sequence[str], heard: Sequence[str], language: str) -> float:
    return _error_rate(*([normalise(text, language).split() for text in texts] for texts in (expected, heard)))


def character_error_rate(expected: Sequence[str], heard: Sequence[str], language: str) -> float:
    return _error_rate(*([normalise(text, language) for text in texts] for texts in (expected, heard)))


def _error_rate(expected: Sequence[Sequence[str]], heard: Sequence[Sequence[str]]) -> float:
    errors = sum(Levenshtein.distance(truth, guess) for truth, guess in zip(expected, heard, strict=True))
    return errors / max(1, sum(map(len, expected)))
