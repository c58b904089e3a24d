"""Features at 16 bits: one memory-mapped file for each feature, and a table of where each clip's frames lie."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from engine.audio.io.decode import decode
from engine.corpus.dataset import Dataset
from engine.corpus.loading.features import Feature
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.database import discard_if_damaged, open_database

FORMAT_VERSION = 1
_NUM_THREADS = min(8, os.cpu_count() or 1)
_BATCH_SIZE = 4 * _NUM_THREADS
_TABLE = "places.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS places (
    feature TEXT, audio_hash TEXT, first INTEGER, count INTEGER, PRIMARY KEY (feature, audio_hash)
) WITHOUT ROWID"""


class _Missing(NamedTuple):
    """The features that one clip still needs."""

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

    def fill(self, clip_ids: Sequence[int] | np.ndarray, progress: Progress = ignore_progress) -> int:
        """Compute what is missing, and return for how many clips that was needed."""
        self.folder.mkdir(exist_ok=True)
        discard_if_damaged(self.folder / _TABLE)
        num_computed = 0
        with FileLock(self.folder / "lock"), self._open_table() as table, ThreadPoolExecutor(_NUM_THREADS) as pool:
            table.execute(_SCHEMA)
            self._forget_lost_frames(table)
            for start in range(0, len(clip_ids), _BATCH_SIZE):
                progress(start / len(clip_ids), f"Preparing features: clip {start + 1:,} of {len(clip_ids):,}")
                missing = self._find_missing(table, clip_ids[start : start + _BATCH_SIZE])
                computed = dict(zip(missing, pool.map(_compute, missing.values()), strict=True))
                for feature in self.features:
                    frames = {key: values[feature] for key, values in computed.items() if feature in values}
                    self._append(table, feature, frames)
                table.commit()
                num_computed += len(missing)
        return num_computed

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

    def _find_missing(self, table: sqlite3.Connection, clip_ids: Iterable[int]) -> dict[str, _Missing]:
        """Return what the cache lacks for these clips, by the hash of their audio."""
        ids = [int(clip_id) for clip_id in clip_ids]
        with self.dataset.index() as index:
            query = f"SELECT audio_hash, audio_file FROM clips WHERE id IN ({', '.join('?' * len(ids))})"
            clips = index.execute(query, ids).fetchall()
        missing = {}
        for audio_hash, audio_file in clips:
            features = [feature for feature in self.features if _find_frames(table, feature, audio_hash) is None]
            if features:
                missing[audio_hash] = _Missing(self.dataset.root / audio_file, features)
        return missing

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


def _compute(missing: _Missing) -> dict[Feature, np.ndarray]:
    samples = decode(missing.path).samples
    values = {}
    for feature in missing.features:
        values[feature] = feature.compute(samples).astype(feature.dtype).reshape(-1, feature.width)
    return values
