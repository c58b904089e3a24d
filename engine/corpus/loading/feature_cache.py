"""Features at 16 bits: one memory-mapped file for each feature, and a table of where each clip's frames lie."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from filelock import FileLock

from engine.audio.io.decode import decode
from engine.corpus.dataset import Dataset
from engine.corpus.loading.features import Feature
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress

FORMAT_VERSION = 1
_NUM_THREADS = min(8, os.cpu_count() or 1)


class FeatureCache:
    """It holds no open file, so loader workers can each be handed one. They share its pages through the system."""

    def __init__(self, dataset: Dataset, features: Sequence[Feature]) -> None:
        self.dataset, self.features = dataset, tuple(features)
        self.folder = dataset.folder / f"features-{FORMAT_VERSION}"

    def fill(self, clip_ids: Sequence[int] | np.ndarray, progress: Progress = ignore_progress) -> int:
        """Compute what is missing, and return for how many clips that was needed."""
        self.folder.mkdir(exist_ok=True)
        computed = 0
        with (
            FileLock(self.folder / "lock"),
            closing(self._places()) as places,
            ThreadPoolExecutor(_NUM_THREADS) as pool,
        ):
            places.execute(
                "CREATE TABLE IF NOT EXISTS places (feature TEXT, audio_hash TEXT, first INTEGER, count INTEGER, "
                "PRIMARY KEY (feature, audio_hash)) WITHOUT ROWID"
            )
            self._forget_lost_frames(places)
            for start in range(0, len(clip_ids), 4 * _NUM_THREADS):
                progress(start / len(clip_ids), f"Preparing features: clip {start + 1:,} of {len(clip_ids):,}")
                wanted = dict(self._missing(places, clip_ids[start : start + 4 * _NUM_THREADS]))
                self._append(places, zip(wanted, pool.map(_compute, wanted.values()), strict=True))
                computed += len(wanted)
        return computed

    def read(self, audio_hashes: Sequence[str]) -> list[dict[str, np.ndarray]]:
        """Return, for each clip, float32 [frames, width] for each feature by name."""
        clips: list[dict[str, np.ndarray]] = [{} for _ in audio_hashes]
        with closing(self._places()) as places:
            for feature in self.features:
                found = [self._place(places, feature, audio_hash) for audio_hash in audio_hashes]
                if None in found:
                    raise SwaraError(f"A clip of {self.dataset.name} changed while it was being read. Start again.")
                stored = np.asarray(np.memmap(self._file(feature), feature.dtype, "r", shape=self._shape(feature)))
                for values, (first, count) in zip(clips, filter(None, found), strict=True):
                    frames = stored[first : first + count].astype(np.float32)
                    values[feature.name] = frames / 32767 if feature.dtype == "int16" else frames
        return clips

    def _shape(self, feature: Feature) -> tuple[int, int]:
        return self._file(feature).stat().st_size // _frame_bytes(feature), feature.width

    def _places(self) -> sqlite3.Connection:
        return sqlite3.connect(self.folder / "places.sqlite", timeout=60)

    def _file(self, feature: Feature) -> Path:
        return self.folder / f"{feature.key}.bin"

    def _place(self, places: sqlite3.Connection, feature: Feature, audio_hash: str) -> tuple[int, int] | None:
        query = "SELECT first, count FROM places WHERE feature = ? AND audio_hash = ?"
        return places.execute(query, [feature.key, audio_hash]).fetchone()

    def _forget_lost_frames(self, places: sqlite3.Connection) -> None:
        """A file may have been deleted to free space."""
        for feature in self.features:
            self._file(feature).touch()
            stored, _ = self._shape(feature)
            places.execute("DELETE FROM places WHERE feature = ? AND first + count > ?", [feature.key, stored])
        places.commit()

    def _missing(
        self, places: sqlite3.Connection, clip_ids: Iterable[int]
    ) -> Iterable[tuple[str, tuple[Path, list[Feature]]]]:
        ids = [int(clip_id) for clip_id in clip_ids]
        with self.dataset.index() as index:
            query = f"SELECT audio_hash, audio_file FROM clips WHERE id IN ({', '.join('?' * len(ids))})"
            for audio_hash, audio_file in index.execute(query, ids).fetchall():
                if lacking := [feature for feature in self.features if not self._place(places, feature, audio_hash)]:
                    yield audio_hash, (self.dataset.root / audio_file, lacking)

    def _append(self, places: sqlite3.Connection, clips: Iterable[tuple[str, dict[Feature, np.ndarray]]]) -> None:
        """Frames reach the disk before their place is committed, so a kill can only leave frames that nothing uses."""
        computed = list(clips)
        for feature in self.features if computed else ():
            try:
                with self._file(feature).open("rb+") as file:
                    first = file.seek(0, os.SEEK_END) // _frame_bytes(feature)
                    file.seek(first * _frame_bytes(feature))
                    for audio_hash, frames in ((key, values[feature]) for key, values in computed if feature in values):
                        file.write(frames.tobytes())
                        places.execute(
                            "INSERT INTO places VALUES (?, ?, ?, ?)", [feature.key, audio_hash, first, len(frames)]
                        )
                        first += len(frames)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise SwaraError(f"Cannot write features in {self.folder}: {error.strerror}.") from error
        places.commit()


def _frame_bytes(feature: Feature) -> int:
    return 2 * feature.width


def _compute(wanted: tuple[Path, list[Feature]]) -> dict[Feature, np.ndarray]:
    path, features = wanted
    samples = decode(path).samples
    return {feature: feature.compute(samples).astype(feature.dtype).reshape(-1, feature.width) for feature in features}
