"""Each clip's transcript as a model's symbols. Spelling a large corpus is slow, so the dataset keeps the results."""

import contextlib
import sqlite3
from collections.abc import Collection

from engine.corpus.loading.batches import Reader
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.text.plain import READ_LANGUAGES, bare_letters, spoken_form
from engine.text.tokenizer import spell

_CACHE = "spelled-1.sqlite"
LETTERS = "letters"  # The spelling of a recogniser's labels.


def spell_clips(
    reader: Reader, clip_ids: Collection[int], spelling: str, progress: Progress
) -> dict[int, tuple[str, str]]:
    """Return each clip's language and symbols, with spaces between words. A clip that cannot be read has none."""
    spelled: dict[int, tuple[str, str]] = {}
    with contextlib.closing(sqlite3.connect(reader.folder / _CACHE, timeout=600)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS spelled (key TEXT PRIMARY KEY, symbols TEXT) WITHOUT ROWID")
        for clip_id, text, language in reader.texts():
            if clip_id not in clip_ids:
                continue
            if len(spelled) % 500 == 0:
                cache.commit()
                progress(len(spelled) / len(clip_ids), f"Spelling transcript {len(spelled) + 1:,} of {len(clip_ids):,}")
            key = f"{spelling} {language} {text}"
            if (found := cache.execute("SELECT symbols FROM spelled WHERE key = ?", [key]).fetchone()) is None:
                found = (_symbols(text, language, spelling),)
                cache.execute("INSERT OR REPLACE INTO spelled VALUES (?, ?)", [key, *found])
            spelled[clip_id] = language, found[0]
        cache.commit()
    return spelled


def _symbols(text: str, language: str, spelling: str) -> str:
    try:
        spoken = spoken_form(text, language)
        if spelling == LETTERS:
            return bare_letters(spoken)
        if spelling == "phonemes" and language not in READ_LANGUAGES:
            return ""
        return " ".join(symbols for _, symbols in spell(spoken, spelling))
    except SwaraError:
        return ""
