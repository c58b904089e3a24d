"""A run's data: its dataset, the clips that its task can use, their features, and their transcripts as symbols.

Features and symbols (G2P) are slow to make for a large corpus, so both are cached in the dataset's folder.
"""

import functools
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from engine.audio.spec import SAMPLE_RATE
from engine.corpus.checking import check_clips
from engine.corpus.checks.pool import map_clips
from engine.corpus.dataset import Dataset, by_name
from engine.corpus.features import SETTINGS, Feature
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.batches import BatchReader, Reader
from engine.corpus.loading.selection import NO_STRANGERS, Selection, hold_out_speakers, select_clips, speaker_seconds
from engine.corpus.long_recordings.recordings import manifests_of, open_recordings
from engine.corpus.long_recordings.windows import SpanReader
from engine.errors import SwaraError
from engine.runtime.progress import Progress, progress_span
from engine.storage.database import discard_if_damaged, open_database
from engine.storage.holds import holding
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters, spoken_form
from engine.text.tokenizer import spell
from engine.training.config import TrainConfig
from engine.training.runs.known_data import speaker_of
from engine.training.tasks.registry import TASKS

_SPELLING_CACHE = "spelled-1.sqlite"
LETTERS = "letters"  # The spelling of a recogniser's labels.
SPOKEN = "spoken"  # The spoken form, with its capitals and marks.


@dataclass(frozen=True)
class PreparedData:
    """What `prepare_data` has made ready.

    To train on another machine, copy `folder` into the `datasets` folder of its workspace, and `corpus` to any place.
    """

    name: str  # The dataset's.
    num_clips: int  # To train on and to hold out.
    hours: float
    elapsed_s: float
    folder: Path  # With the index, the features and the spelled transcripts.
    corpus: Path | None  # The user's own files. None if `folder` holds the audio, as for a zip or a download.


def prepare_data(
    config: TrainConfig, progress: Progress, features: Sequence[Feature] = (), spelling: str | None = None
) -> PreparedData:
    """Check a config's dataset, and cache its features and spelled transcripts, with no GPU and no run."""
    started_at = time.monotonic()
    if manifests_of(_source_of(config)):
        raise SwaraError(
            f"{config.data_dir} is a list of long recordings, whose features are computed during training. "
            "There is nothing to prepare, unless you slice them into clips."
        )
    reader, selection = _open_clips(config, features, progress_span(progress, 0.0, 0.95), check_share=0.95)
    clips = np.concatenate([selection.train, selection.validation])
    if spelling:
        spell_clips(reader, set(clips["id"].tolist()), spelling, progress_span(progress, 0.95, 1.0))
    dataset = reader.dataset
    hours = int(clips["frames"].sum(dtype=np.int64)) * SETTINGS.hop / SAMPLE_RATE / 3600
    corpus = dataset.root if dataset.is_read_in_place else None
    return PreparedData(dataset.name, len(clips), hours, time.monotonic() - started_at, dataset.folder, corpus)


def open_data(
    config: TrainConfig, progress: Progress, say: Callable[[str], None], features: Sequence[Feature] = ()
) -> tuple[Dataset, Selection]:
    """Open the run's dataset of clips, and choose those to train on and to hold out.

    Clips that have to be checked get their `features` in the same pass, unless the run takes only a part of them.
    """
    if not config.data_dir.strip():
        raise SwaraError("A new run needs a dataset. Choose one, or give --data_dir.")
    task = TASKS[config.task]
    if features and not (config.speaker or task.one_speaker or task.languages):
        dataset = open_dataset(_source_of(config), progress_span(progress, 0.0, 0.05), measure=False)
        with holding(dataset.folder, "a check of its clips"):
            check_clips(dataset, progress_span(progress, 0.05, 1.0), features, config.max_clip_s)
    else:
        dataset = open_dataset(_source_of(config), progress)
    speaker = speaker_of(dataset, config)
    if speaker and not config.speaker and not config.known_clips:
        num_speakers = len(speaker_seconds(dataset))
        if num_speakers > 1:
            say(
                f"{config.task} learns one voice, and {dataset.name} has {num_speakers:,} speakers. {speaker!r} has "
                "the most speech and is used. The speaker setting chooses another."
            )
    selection = select_clips(dataset, config.max_clip_s, speaker=speaker, languages=task.languages)
    selection = _without_strangers(selection, config)
    say(selection.describe())
    return dataset, selection


def select_data(
    config: TrainConfig, progress: Progress, say: Callable[[str], None], features: Sequence[Feature] = ()
) -> Selection:
    """Choose the run's clips, or its windows of long recordings. `features` is as for `open_data`."""
    if not manifests_of(_source_of(config)):
        return open_data(config, progress, say, features)[1]
    reader = _open_spans(config, (), progress)
    selection = _without_strangers(reader.select(), config)
    say(" ".join(["These are windows of long recordings.", selection.describe(), *reader.recordings.left_out()[:5]]))
    return selection


def open_features(config: TrainConfig, features: Sequence[Feature], progress: Progress) -> tuple[Reader, Selection]:
    """Choose the run's clips, fill the cache with their features, and return a reader of batches."""
    if manifests_of(_source_of(config)):
        spans = _open_spans(config, features, progress)
        return spans, _without_strangers(spans.select(), config)
    return _open_clips(config, features, progress, check_share=0.1)  # A run has checked its clips before it starts.


def _without_strangers(selection: Selection, config: TrainConfig) -> Selection:
    if not (TASKS[config.task].is_zero_shot and config.hold_out_speakers) or config.strangers == NO_STRANGERS:
        return selection
    return hold_out_speakers(selection, config.strangers)


def _open_clips(
    config: TrainConfig, features: Sequence[Feature], progress: Progress, check_share: float
) -> tuple[BatchReader, Selection]:
    dataset, selection = open_data(config, progress_span(progress, 0.0, check_share), lambda message: None, features)
    reader = BatchReader(dataset, features)
    if features:
        clip_ids = np.concatenate([selection.train["id"], selection.validation["id"]])
        reader.cache.fill(clip_ids, progress_span(progress, check_share, 1.0))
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
    clips = {clip_id: (language, text) for clip_id, text, language in reader.texts() if clip_id in clip_ids}
    path = reader.folder / _SPELLING_CACHE
    remedy = "It is only a cache: delete it, and try again."
    with FileLock(reader.folder / "spelling.lock"):  # The other ranks then find it done.
        discard_if_damaged(path)
        with open_database(path, timeout_s=600, remedy=remedy) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS spelled (key TEXT PRIMARY KEY, symbols TEXT) WITHOUT ROWID")
            symbols = {}
            for transcript in clips.values():
                query = "SELECT symbols FROM spelled WHERE key = ?"
                if row := cache.execute(query, [" ".join((spelling, *transcript))]).fetchone():
                    symbols[transcript] = row[0]
            missing = [transcript for transcript in dict.fromkeys(clips.values()) if transcript not in symbols]
            work = functools.partial(_symbols, spelling)
            with closing(map_clips(work, missing, len(missing), "Spelling transcript", progress)) as batches:
                for batch in batches:
                    rows = [(" ".join((spelling, *transcript)), spelled) for transcript, spelled in batch]
                    cache.executemany("INSERT OR REPLACE INTO spelled VALUES (?, ?)", rows)
                    cache.commit()
                    symbols.update(batch)
    return {clip_id: (transcript[0], symbols[transcript]) for clip_id, transcript in clips.items()}


def _symbols(spelling: str, transcript: tuple[str, str]) -> str:
    language, text = transcript
    try:
        spoken = spoken_form(text, language)
        if spelling == SPOKEN:
            return spoken
        if spelling == LETTERS:
            return bare_letters(spoken)
        if spelling == "phonemes" and not get_language(language).has_phonemes:
            return ""
        return " ".join(symbols for _, symbols in spell(spoken, spelling, language))
    except SwaraError:
        return ""
