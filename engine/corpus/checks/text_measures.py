"""What is measured on a transcript: how much there is to say, what cannot be said, and how well the speech fits."""

import sqlite3
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from engine.errors import SwaraError
from engine.text.languages.registry import codes_with_rules
from engine.text.plain import bare_letters, spoken_form
from engine.text.prepare import prepare_text

Row = sqlite3.Row | Mapping[str, Any]

_UNSPEAKABLE_CATEGORIES = ("So", "Co", "Cn", "Cc")  # Symbols, and private, unassigned and control characters.


def _measure_text(text: str, language: str) -> tuple[int, str]:
    """Return the number of letters in the spoken form, and the symbols that cannot be spoken."""
    if language not in codes_with_rules():
        symbols = [char for char in text if unicodedata.category(char) in _UNSPEAKABLE_CATEGORIES]
        return _count_letters(unicodedata.normalize("NFD", text)), " ".join(dict.fromkeys(symbols))
    try:
        prepared = prepare_text(text, language)
    except SwaraError:
        return 0, ""
    return sum(_count_letters(chunk.spoken) for chunk in prepared.chunks), " ".join(prepared.unspeakable)


def measure_texts(index: sqlite3.Connection, rows: Iterable[Row]) -> None:
    """Measure the transcripts of rows, and store the results."""
    # All are measured before any is stored, so that the index is locked only briefly.
    store_text_measures(index, [measure_transcript(row) for row in rows])


def measure_transcript(row: Row) -> tuple[object, ...]:
    """Return what `store_text_measures` takes, for a row with `id`, `text`, `language`, `heard` and `heard_by`."""
    return *_measure_text(row["text"], row["language"]), _fit(row), row["id"], row["text"]


def store_text_measures(index: sqlite3.Connection, values: Iterable[tuple[object, ...]]) -> None:
    """Store the measures of transcripts, but for any that was edited meanwhile."""
    index.executemany(
        "UPDATE clips SET num_letters = ?, unknown_symbols = ?, fit = ? WHERE id = ? AND text = ?", values
    )


def recogniser_fit(transcription: str, text: str, language: str) -> float | None:
    """Return the share of letters that a `ctc` checkpoint and a transcript agree on."""
    try:
        written = bare_letters(spoken_form(text, language))
    except SwaraError:
        return None
    recognised = bare_letters(transcription)
    return Levenshtein.normalized_similarity(recognised.replace(" ", ""), written.replace(" ", ""))


def _fit(row: Row) -> float | None:
    """Return how well a clip's text fits its transcription: `heard`, by the checkpoint `heard_by` or wav2vec2."""
    if row["heard_by"] and row["text"]:
        return recogniser_fit(row["heard"], row["text"], row["language"])
    if row["heard"] is None or not row["text"] or row["language"] not in codes_with_rules():
        return None
    from engine.recognition.matching import Transcription, match_transcript

    transcription = Transcription(row["heard"], np.zeros(0))
    return match_transcript(transcription, row["text"], row["language"], whole=True).fit


def _count_letters(text: str) -> int:
    return sum(unicodedata.category(char)[0] in "LMN" for char in text)
