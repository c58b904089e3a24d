"""Word error rate (WER) and character error rate (CER) between a text and an ASR transcript of its speech."""

import functools
import unicodedata
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Levenshtein

from engine.hub.catalogue import WHISPER
from engine.storage.stored_json import read_json
from engine.text.languages.registry import get_language

ErrorCount = tuple[int, int]
"""The number of errors, and the number of words or characters expected, which is at least 1."""


@functools.cache
def _english_normaliser() -> Callable[[str], str]:
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

    path = WHISPER["base"].fetch() / "normalizer.json"
    return EnglishTextNormalizer(read_json(dict[str, str], path, None, "Delete it and download it again."))


def normalise(text: str, language: str) -> str:
    """Normalise a text for scoring, so that differences of spelling and form are not errors.

    English goes through Whisper's normaliser. Other text loses case and punctuation, and keeps its vowel signs.
    """
    if language == "en":
        return _english_normaliser()(text).strip()
    letters = (char if unicodedata.category(char)[0] in "LMN" else " " for char in unicodedata.normalize("NFC", text))
    return " ".join("".join(letters).lower().split())


def count_word_errors(expected: str, transcript: str, language: str) -> ErrorCount:
    """Count wrong words. In a language whose spacing is loose, characters are counted instead."""
    if get_language(language).recognition.has_loose_spacing:
        return count_character_errors(expected, transcript, language)
    return _count_edits(normalise(expected, language).split(), normalise(transcript, language).split())


def count_character_errors(expected: str, transcript: str, language: str) -> ErrorCount:
    """Count wrong characters. Spaces count too, unless the language's spacing is loose."""
    expected = normalise(expected, language)
    transcript = normalise(transcript, language)
    if get_language(language).recognition.has_loose_spacing:
        return _count_edits(expected.replace(" ", ""), transcript.replace(" ", ""))
    return _count_edits(expected, transcript)


def word_error_rate(expected: Sequence[str], transcripts: Sequence[str], language: str) -> float:
    """Return the corpus-level WER: the edit distance of all the transcripts, over all the words expected."""
    pairs = zip(expected, transcripts, strict=True)
    return _pooled_rate([count_word_errors(text, transcript, language) for text, transcript in pairs])


def character_error_rate(expected: Sequence[str], transcripts: Sequence[str], language: str) -> float:
    """Return the corpus-level CER: the edit distance of all the transcripts, over all the characters expected."""
    pairs = zip(expected, transcripts, strict=True)
    return _pooled_rate([count_character_errors(text, transcript, language) for text, transcript in pairs])


def _count_edits(expected: Sequence[str], found: Sequence[str]) -> ErrorCount:
    return Levenshtein.distance(expected, found), max(1, len(expected))


def _pooled_rate(counts: Sequence[ErrorCount]) -> float:
    num_errors = sum(errors for errors, _ in counts)
    num_expected = sum(total for _, total in counts)
    return num_errors / max(1, num_expected)
