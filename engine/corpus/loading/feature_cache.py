"""Features at 16 bits: one memory-mapped file for each feature, and a table of where each clip's frames lie."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from engine.audio.io.decode import decode
from engine.corpus.checks.pool import map_clips
from engine.corpus.dataset import Dataset
from engine.corpus.features import Feature, Frames, compute_features
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.database import discard_if_damaged, open_database

FORMAT_VERSION = 1
_IDS_PER_QUERY = 500
_TABLE = "places.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS places (
    feature TEXT, audio_hash TEXT, first INTEGER, count INTEGER, PRIMARY KEY (feature, audio_hash)
) WITHOUT ROWID"""


class _Missing(NamedTuple):
    """The features that one clip still needs."""

    audio_hash: str
    path: Path
    features: list[Feature]


class FeatureCache:
    """A dataset's computed features. It holds no open file, so loader workers can each be handed one.

    They share its pages through the system.
    """

    def __init__(self, dataset: Dataset, features: Sequence[Feature]) -> None:
        self.dataset = dataset
        self.features = tuple(features)
        self.folder = dataset.folder / f"features-{FORMAT_VERSION}"
        self.threads_only = not all(feature.is_light for feature in features)

    def fill(self, clip_ids: Sequence[int] | np.ndarray, progress: Progress = ignore_progress) -> int:
        """Compute what is missing, and return for how many clips that was needed."""
        with self.writing() as store:
            ids = np.asarray(clip_ids)
            total = sum(1 for _ in self._find_missing(ids))
            doing = "Preparing features: clip"
            work = map_clips(_compute, self._find_missing(ids), total, doing, progress, self.threads_only)
            with closing(work) as batches:
                for batch in batches:
                    store({clip.audio_hash: frames for clip, frames in batch})
        return total

    @contextmanager
    def writing(self) -> Iterator[Callable[[Mapping[str, Frames]], None]]:
        """Lock the cache, and yield a function that stores and commits clips' features, by the hash of their audio."""
        self.folder.mkdir(exist_ok=True)
        discard_if_damaged(self.folder / _TABLE)
        with FileLock(self.folder / "lock"), self._open_table() as table:
            table.execute(_SCHEMA)
            self._forget_lost_frames(table)

            def store(clips: Mapping[str, Frames]) -> None:
                for feature in self.features:
                    new = [key for key in clips if feature.key in clips[key] and not _find_frames(table, feature, key)]
                    self._append(table, feature, {key: clips[key][feature.key] for key in new})
                table.commit()

            yield store

    def read(self, audio_hashes: Sequence[str]) -> list[dict[str, np.ndarray]]:
        """Return, for each clip, float32 [frames, width] for each feature by name."""
        clips: list[dict[str, np.ndarray]] = [{} for _ in audio_hashes]
        with self._open_table() as table:
            for feature in self.features:
                spans = [_find_frames(table, feature, audio_hash) for audio_hash in audio_hashes]
                if None in spans:
                    raise SwaraError(f"A clip of {self.dataset.name} changed while it was being read. Start again.")
                shape = (self._count_frames(feature), feature.width)
                stored = np.asarray(np.memmap(self._file(feature), feature.dtype, "r", shape=shape))
                for values, span in zip(clips, spans, strict=True):
                    values[feature.name] = feature.to_float(stored[span])
        return clips

    def _open_table(self) -> AbstractContextManager[sqlite3.Connection]:
        return open_database(self.folder / _TABLE)

    def _file(self, feature: Feature) -> Path:
        return self.folder / f"{feature.key}.bin"

    def _count_frames(self, feature: Feature) -> int:
        return self._file(feature).stat().st_size // _frame_bytes(feature)

    def _forget_lost_frames(self, table: sqlite3.Connection) -> None:
        """Drop the rows whose frames are gone. A file may have been deleted to free space."""
        for feature in self.features:
            self._file(feature).touch()
            num_stored = self._count_frames(feature)
            table.execute("DELETE FROM places WHERE feature = ? AND first + count > ?", [feature.key, num_stored])
        table.commit()

    def _find_missing(self, clip_ids: np.ndarray) -> Iterator[_Missing]:
        """Yield the clips that lack some feature."""
        root = self.dataset.root
        with self.dataset.index() as index, self._open_table() as table:
            for start in range(0, len(clip_ids), _IDS_PER_QUERY):
                ids = clip_ids[start : start + _IDS_PER_QUERY].tolist()
                query = f"SELECT audio_hash, audio_file FROM clips WHERE id IN ({', '.join('?' * len(ids))})"
                for audio_hash, audio_file in index.execute(query, ids).fetchall():
                    features = [feature for feature in self.features if not _find_frames(table, feature, audio_hash)]
                    if features:
                        yield _Missing(audio_hash, root / audio_file, features)

    def _append(self, table: sqlite3.Connection, feature: Feature, clips: dict[str, np.ndarray]) -> None:
        """Store clips' frames. They reach the disk before their rows are committed, so a kill only wastes space."""
        if not clips:
            return
        try:
            with self._file(feature).open("rb+") as file:
                first = self._count_frames(feature)
                file.seek(first * _frame_bytes(feature))  # Over any frame that a kill cut short.
                for audio_hash, frames in clips.items():
                    file.write(frames.tobytes())
                    row = [feature.key, audio_hash, first, len(frames)]
                    table.execute("INSERT INTO places VALUES (?, ?, ?, ?)", row)
                    first += len(frames)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise SwaraError(f"Cannot write features in {self.folder}: {error.strerror}.") from error


def _find_frames(table: sqlite3.Connection, feature: Feature, audio_hash: str) -> slice | None:
    """Return where a clip lies in a feature's file, or None if it is not there."""
    query = "SELECT first, first + count FROM places WHERE feature = ? AND audio_hash = ?"
    found = table.execute(query, [feature.key, audio_hash]).fetchone()
    return slice(*found) if found else None


def _frame_bytes(feature: Feature) -> int:
    return 2 * feature.width


def _compute(missing: _Missing) -> Frames:
    return compute_features(decode(missing.path).samples, missing.features)
