"""Each clip's transcript as a model's symbols. Spelling a large corpus is slow, so the dataset keeps the results."""

import sqlite3
from collections.abc import Collection

from engine.corpus.loading.batches import Reader
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.storage.database import discard_if_damaged, open_database
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters, spoken_form
from engine.text.tokenizer import spell

_CACHE = "spelled-1.sqlite"
LETTERS = "letters"  # The spelling of a recogniser's labels.


def spell_clips(
    reader: Reader, clip_ids: Collection[int], spelling: str, progress: Progress
) -> dict[int, tuple[str, str]]:
    """Return each clip's language and symbols, with spaces between words. A clip that cannot be read has none."""
    spelled: dict[int, tuple[str, str]] = {}
    discard_if_damaged(reader.folder / _CACHE)
    remedy = "It is only a cache: delete it, and try again."
    with open_database(reader.folder / _CACHE, timeout_s=600, remedy=remedy) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS spelled (key TEXT PRIMARY KEY, symbols TEXT) WITHOUT ROWID")
        for clip_id, text, language in reader.texts():
            if clip_id not in clip_ids:
                continue
            if len(spelled) % 500 == 0:
                cache.commit()
                progress(len(spelled) / len(clip_ids), f"Spelling transcript {len(spelled) + 1:,} of {len(clip_ids):,}")
            spelled[clip_id] = (language, _cached_symbols(cache, text, language, spelling))
    return spelled


def _cached_symbols(cache: sqlite3.Connection, text: str, language: str, spelling: str) -> str:
    key = f"{spelling} {language} {text}"
    row = cache.execute("SELECT symbols FROM spelled WHERE key = ?", [key]).fetchone()
    if row is not None:
        return row[0]
    symbols = _symbols(text, language, spelling)
    cache.execute("INSERT OR REPLACE INTO spelled VALUES (?, ?)", [key, symbols])
    return symbols


def _symbols(text: str, language: str, spelling: str) -> str:
    try:
        spoken = spoken_form(text, language)
        if spelling == LETTERS:
            return bare_letters(spoken)
        if spelling == "phonemes" and not get_language(language).has_phonemes:
            return ""
        return " ".join(symbols for _, symbols in spell(spoken, spelling, language))
    except SwaraError:
        return ""
