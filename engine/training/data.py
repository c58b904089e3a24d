"""A run's data: its dataset, the clips that its task can use, their features, and their transcripts as symbols.

Features and symbols (G2P) are slow to make for a large corpus, so both are cached in the dataset's folder.
"""

import sqlite3
from collections.abc import Callable, Collection, Sequence

import numpy as np

from engine.corpus.dataset import Dataset, by_name
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.batches import BatchReader, Reader
from engine.corpus.loading.features import Feature
from engine.corpus.loading.selection import Selection, select_clips, speaker_seconds
from engine.corpus.long_recordings.recordings import manifests_of, open_recordings
from engine.corpus.long_recordings.windows import SpanReader
from engine.errors import SwaraError
from engine.runtime.progress import Progress, progress_span
from engine.storage.database import discard_if_damaged, open_database
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters, spoken_form
from engine.text.tokenizer import spell
from engine.training.config import TrainConfig
from engine.training.runs.known_data import speaker_of
from engine.training.tasks.registry import TASKS

_SPELLING_CACHE = "spelled-1.sqlite"
LETTERS = "letters"  # The spelling of a recogniser's labels.


def open_data(config: TrainConfig, progress: Progress, say: Callable[[str], None]) -> tuple[Dataset, Selection]:
    """Open the run's dataset of clips, and choose those to train on and to hold out."""
    if not config.data_dir.strip():
        raise SwaraError("A new run needs a dataset. Choose one, or give --data_dir.")
    dataset = open_dataset(_source_of(config), progress)
    task = TASKS[config.task]
    speaker = speaker_of(dataset, config)
    if speaker and not config.speaker and not config.known_clips:
        num_speakers = len(speaker_seconds(dataset))
        if num_speakers > 1:
            say(
                f"{config.task} learns one voice, and {dataset.name} has {num_speakers:,} speakers. {speaker!r} has "
                "the most speech and is used. The speaker setting chooses another."
            )
    selection = select_clips(dataset, config.max_clip_s, speaker=speaker, languages=task.languages)
    say(selection.describe())
    return dataset, selection


def select_data(config: TrainConfig, progress: Progress, say: Callable[[str], None]) -> Selection:
    """Choose the run's clips, or its windows of long recordings, without computing any feature."""
    if not manifests_of(_source_of(config)):
        return open_data(config, progress, say)[1]
    reader = _open_spans(config, (), progress)
    selection = reader.select()
    say(" ".join(["These are windows of long recordings.", selection.describe(), *reader.recordings.left_out()[:5]]))
    return selection


def open_features(config: TrainConfig, features: Sequence[Feature], progress: Progress) -> tuple[Reader, Selection]:
    """Choose the run's clips, fill the cache with their features, and return a reader of batches."""
    if manifests_of(_source_of(config)):
        spans = _open_spans(config, features, progress)
        return spans, spans.select()
    dataset, selection = open_data(config, progress_span(progress, 0.0, 0.1), lambda message: None)
    reader = BatchReader(dataset, features)
    clip_ids = np.concatenate([selection.train["id"], selection.validation["id"]])
    reader.cache.fill(clip_ids, progress_span(progress, 0.1, 1.0))
    return reader, selection


def _open_spans(config: TrainConfig, features: Sequence[Feature], progress: Progress) -> SpanReader:
    if TASKS[config.task].one_speaker:
        raise SwaraError(f"{config.task} needs clips, and this is a list of long recordings. Slice them first.")
    recordings = open_recordings(_source_of(config), progress)
    return SpanReader(recordings, features, config.max_clip_s, config.speaker)


def _source_of(config: TrainConfig) -> str:
    """Return what to open. A run stores a folder by its full path, so a bare name is a dataset's wherever it runs."""
    return by_name(config.data_dir)


def spell_clips(
    reader: Reader, clip_ids: Collection[int], spelling: str, progress: Progress
) -> dict[int, tuple[str, str]]:
    """Return each clip's language and symbols, with spaces between words. A clip that cannot be read has none."""
    spelled: dict[int, tuple[str, str]] = {}
    discard_if_damaged(reader.folder / _SPELLING_CACHE)
    remedy = "It is only a cache: delete it, and try again."
    with open_database(reader.folder / _SPELLING_CACHE, timeout_s=600, remedy=remedy) as cache:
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
