"""The dataset that a run names, and the clips of it that its task can use."""

from collections.abc import Callable, Sequence

import numpy as np

from engine.corpus.dataset import Dataset, by_name
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.batches import BatchReader, Reader
from engine.corpus.loading.features import Feature
from engine.corpus.loading.selection import Selection, select_clips, speaker_seconds
from engine.corpus.long_recordings.manifest import manifests_of
from engine.corpus.long_recordings.recordings import open_recordings
from engine.corpus.long_recordings.spans import SpanReader
from engine.errors import SwaraError
from engine.runtime.progress import Progress, progress_span
from engine.training.config import TrainConfig
from engine.training.runs.known_data import speaker_of
from engine.training.tasks.registry import TASKS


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
