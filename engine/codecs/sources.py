"""Where clips to tokenise come from: a dataset's index, or a stream of Parquet or Hub shards."""

import functools
import glob
import hashlib
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.audio.io.decode import decode, decode_file
from engine.audio.spec import Recording, resample
from engine.codecs.manifest import Entry, Journal
from engine.codecs.options import TokenOptions
from engine.corpus.dataset import list_datasets
from engine.corpus.importing.sources import name_dataset, open_dataset
from engine.corpus.layouts.registry import metadata_files
from engine.corpus.readers.rows import BadRow, fields_named, tidy_fields
from engine.errors import SwaraError
from engine.hub.errors import describe_failure
from engine.hub.names import parse_dataset_id
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks

_DATASET_ERRORS = ("DatasetNotFoundError", "DataFilesNotFoundError", "EmptyDatasetError")


@dataclass(frozen=True, eq=False)
class Clip:
    """A clip to tokenise. It has no `read` where an earlier pass has dealt with it, or its row is bad."""

    entry: Entry
    read: Callable[[int, float], Recording] | None = None  # Takes a sample rate and the most seconds to decode.
    ends_shard: bool = False


class IndexedSource:
    """A dataset, read through its index, so that edits and exclusions hold. Its clips need not have been checked."""

    def __init__(self, given: str, progress: Progress, ranks: Ranks) -> None:
        ranks.decide(lambda: open_dataset(given, progress, measure=False).name)
        self.dataset = name_dataset(given)
        self.name = self.dataset.origin or self.dataset.name
        with self.dataset.index() as index:
            self.num_bad_rows = index.execute("SELECT count(*) FROM rejected").fetchone()[0]
            self._count = index.execute("SELECT count(*) FROM clips").fetchone()[0]

    def share_done(self, entry: Entry) -> float:
        """Return how far through the source an entry is, from 0 to 1."""
        return entry.position / max(1, self._count)

    def clips(self, ranks: Ranks, journal: Journal) -> Iterator[Clip]:
        """Yield this rank's clips."""
        with self.dataset.index() as index:
            rows = enumerate(index.execute("SELECT * FROM clips ORDER BY source, line"))
            for position, row in itertools.islice(rows, ranks.rank, None, ranks.world_size):
                entry = Entry(
                    key=row["audio_file"],
                    shard=0,
                    position=position,
                    stamp=f"{row['size']} {row['modified_ns']}",
                    text=row["text"],
                    speaker=row["speaker"],
                    language=row["language"],
                    cause="excluded" if row["excluded"] else "",
                )
                yield Clip(entry, functools.partial(decode, self.dataset.root / row["audio_file"]))


class StreamedSource:
    """Parquet files or a Hub dataset, read a shard at a time."""

    num_bad_rows = 0

    def __init__(self, given: str, options: TokenOptions) -> None:
        self.given = given
        self.folder: Path | None = None  # None for a dataset on the Hub.
        self.shards: list[Any] = []
        try:
            splits = self._open(options)
            wanted = options.split or ("train" if "train" in splits else "")
            if wanted and wanted not in splits:
                raise SwaraError(f"{given} has no split called {wanted!r}. It has: {', '.join(splits)}.")
            for name in [wanted] if wanted else splits:
                split = splits[name].decode(False)  # The audio stays as bytes, for our own decoder.
                self.shards += [split.shard(split.num_shards, number) for number in range(split.num_shards)]
        except SwaraError:
            raise
        except Exception as error:  # The library raises its own, its transport's and the file system's errors.
            raise self._failure(error) from error
        self.name = f"{self.folder or given} in {len(self.shards)} shards"

    def _open(self, options: TokenOptions) -> Any:
        import datasets

        datasets.disable_progress_bars()
        if files := _parquet_files(self.given):
            self.folder = Path(self.given).expanduser().resolve()
            splits = {"train": [glob.escape(str(file)) for file in files]}
            return datasets.load_dataset("parquet", data_files=splits, streaming=True)
        on_hub = parse_dataset_id(self.given)
        assert on_hub
        return datasets.load_dataset(on_hub.repo, options.subset or None, data_dir=on_hub.folder, streaming=True)

    def share_done(self, entry: Entry) -> float:
        """Return how far through the source an entry is, from 0 to 1."""
        return entry.shard / len(self.shards)

    def clips(self, ranks: Ranks, journal: Journal) -> Iterator[Clip]:
        """Yield this rank's clips. Ranks take whole shards if there are enough, so that none is downloaded twice."""
        if len(self.shards) < ranks.world_size:
            for number in range(len(self.shards)):
                yield from itertools.islice(self._clips_of(number, journal), ranks.rank, None, ranks.world_size)
            return
        for number in range(ranks.rank, len(self.shards), ranks.world_size):
            clips = self._clips_of(number, journal)
            clip = next(clips, None)
            while clip:
                following = next(clips, None)
                yield Clip(clip.entry, clip.read, ends_shard=following is None)
                clip = following

    def _clips_of(self, number: int, journal: Journal) -> Iterator[Clip]:
        finished = journal.finished_shard(number)
        return self._read_shard(number) if finished is None else map(Clip, finished)

    def _read_shard(self, number: int) -> Iterator[Clip]:
        try:
            features = self.shards[number].features or {}
            class_labels = {key: feature.names for key, feature in features.items() if hasattr(feature, "names")}
            for position, row in enumerate(self.shards[number]):
                named = {key: names[row[key]] for key, names in class_labels.items() if row[key] in range(len(names))}
                yield self._clip(Entry(f"{number}/{position}", number, position, stamp=""), row | named)
        except SwaraError:
            raise
        except Exception as error:
            raise self._failure(error) from error

    def _clip(self, entry: Entry, row: dict[str, Any]) -> Clip:
        audio = self._audio_of(row)
        try:
            text, speaker, language, _ = tidy_fields(_fields_of(row))
        except BadRow:
            return Clip(entry._replace(cause="bad row"))
        if audio.get("array") is not None:
            samples = np.asarray(audio["array"], np.float32)
            data = samples.tobytes()
            read = functools.partial(_from_array, samples, audio.get("sampling_rate") or 0)
        else:
            data = audio.get("bytes") or self._fetch(audio.get("path") or "")
            read = functools.partial(decode_file, io.BytesIO(data), "A streamed clip")
        stamp = hashlib.blake2b(data, digest_size=12).hexdigest()
        return Clip(entry._replace(stamp=stamp, text=text, speaker=speaker, language=language), read)

    def _audio_of(self, row: dict[str, Any]) -> dict[str, Any]:
        """Return a row's first cell of audio. It is empty where the column is there and this row has none."""
        values = list(row.values())
        for value in values:
            if isinstance(value, dict) and ("bytes" in value or "array" in value):
                return value
        if any(values[position] is None for position in fields_named(list(row)).get("audio", ())):
            return {}
        raise SwaraError(f"{self.given} has no column of audio. Its columns are: {', '.join(row)}.")

    def _fetch(self, path: str) -> bytes:
        """Return the file that a row names, or nothing if it lies outside the row's own dataset."""
        if self.folder:
            root = self.folder if self.folder.is_dir() else self.folder.parent
            file = (root / path).resolve()
            return file.read_bytes() if file.is_relative_to(root) and file.is_file() else b""
        import fsspec

        if not re.fullmatch(r"(zip://[^:]*::)?hf://datasets/[^:]*", path):
            return b""
        with fsspec.open(path, "rb", expand=False) as remote:
            return remote.read()

    def _failure(self, error: Exception) -> SwaraError:
        # A transport's error can quote a request's headers, and so the token. These kinds name only the data.
        is_of_the_data = type(error) is ValueError or type(error).__name__ in _DATASET_ERRORS or self.folder
        detail = str(error)[:300].removesuffix(".") if is_of_the_data else describe_failure(error)
        return SwaraError(
            f"{self.given} could not be streamed: {detail}. The same command goes on from where it stopped."
        )


def _fields_of(row: dict[str, Any]) -> dict[str, str]:
    """Take each field from the first of its columns that has text or a number."""
    values = list(row.values())
    fields = {}
    for field, positions in fields_named(list(row)).items():
        candidates = [values[position] for position in positions]
        given = [value for value in candidates if isinstance(value, str | int) and value != ""]
        fields[field] = str(given[0]) if given else ""
    return fields


def _from_array(samples: np.ndarray, own_rate: int, sample_rate: int, max_duration_s: float) -> Recording:
    if samples.ndim != 1 or own_rate < 4000 or not np.isfinite(samples).all():
        raise SwaraError("The row's audio is not one channel of numbers with a sample rate.")
    return Recording(resample(samples, own_rate, sample_rate), sample_rate, 0.0, False)


def _parquet_files(given: str) -> list[Path]:
    """Return a Parquet file, or those under a folder that has no list of clips."""
    path = Path(given).expanduser()
    if path.is_dir():
        files = [] if metadata_files(path) else path.resolve().rglob("*.parquet")
        return sorted(file for file in files if not file.name.startswith("."))
    return [path.resolve()] if path.suffix.lower() == ".parquet" and path.is_file() else []


def open_source(given: str, options: TokenOptions, progress: Progress, ranks: Ranks) -> IndexedSource | StreamedSource:
    """Stream Parquet files and Hub datasets, and read anything else through its index."""
    given = given.strip().strip('"')
    is_on_hub = parse_dataset_id(given) and not Path(given).parent.is_dir() and given not in list_datasets()
    if given and (is_on_hub or _parquet_files(given)):
        return StreamedSource(given, options)
    return IndexedSource(given, progress, ranks)
