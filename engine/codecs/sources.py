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

from engine.audio.io.decode import Recording, decode, decode_file
from engine.audio.spec import resample
from engine.codecs.journal import Entry, Journal
from engine.codecs.options import TokenOptions
from engine.corpus.dataset import list_datasets
from engine.corpus.importing.hub import HUB_NAME
from engine.corpus.importing.sources import name_dataset, open_dataset
from engine.corpus.readers.layouts import tables_in
from engine.corpus.readers.rows import BadRow, fields_named, tidy_fields
from engine.errors import SwaraError
from engine.hub.errors import describe_failure
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks

_DATASET_ERRORS = ("DatasetNotFoundError", "DataFilesNotFoundError", "EmptyDatasetError")


@dataclass(frozen=True, eq=False)
class Clip:
    entry: Entry
    read: Callable[[int, float], Recording] | None = None  # Takes a sample rate and the most seconds to decode.
    ends_shard: bool = False


class IndexedSource:
    """Edits and exclusions hold. The clips need not have been checked."""

    def __init__(self, given: str, progress: Progress, ranks: Ranks) -> None:
        ranks.decide(lambda: open_dataset(given, progress, measure=False).name)
        self.dataset = name_dataset(given)
        self.name = self.dataset.origin or self.dataset.name
        with self.dataset.index() as index:
            self.num_bad_rows = index.execute("SELECT count(*) FROM rejected").fetchone()[0]
            self._count = index.execute("SELECT count(*) FROM clips").fetchone()[0]

    def share_done(self, entry: Entry) -> float:
        return entry.position / max(1, self._count)

    def clips(self, ranks: Ranks, journal: Journal) -> Iterator[Clip]:
        with self.dataset.index() as index:
            rows = enumerate(index.execute("SELECT * FROM clips ORDER BY source, line"))
            for position, row in itertools.islice(rows, ranks.rank, None, ranks.world_size):
                about = (row["text"], row["speaker"], row["language"], "excluded" if row["excluded"] else "")
                entry = Entry(row["audio_file"], 0, position, f"{row['size']} {row['modified_ns']}", *about)
                yield Clip(entry, functools.partial(decode, self.dataset.root / row["audio_file"]))


class StreamedSource:
    num_bad_rows = 0

    def __init__(self, given: str, options: TokenOptions) -> None:
        self.given = given
        self.folder: Path | None = None
        try:
            splits = self._open(options)
            wanted = options.split or ("train" if "train" in splits else "")
            if wanted and wanted not in splits:
                raise SwaraError(f"{given} has no split called {wanted!r}. It has: {', '.join(splits)}.")
            chosen = [split.decode(False) for name, split in splits.items() if wanted in ("", name)]
            self.shards = [split.shard(split.num_shards, n) for split in chosen for n in range(split.num_shards)]
        except SwaraError:
            raise
        except Exception as error:  # The library raises its own, its transport's and the file system's errors.
            raise self._failure(error) from error
        self.name = f"{self.folder or given} in {len(self.shards)} shards"

    def _open(self, options: TokenOptions) -> Any:
        import datasets

        datasets.disable_progress_bars()
        if files := parquet_files(self.given):
            self.folder = Path(self.given).expanduser().resolve()
            splits = {"train": [glob.escape(str(file)) for file in files]}
            return datasets.load_dataset("parquet", data_files=splits, streaming=True)
        match = HUB_NAME.fullmatch(self.given)
        assert match
        return datasets.load_dataset(match[1], options.subset or None, data_dir=match[2], streaming=True)

    def share_done(self, entry: Entry) -> float:
        return entry.shard / len(self.shards)

    def clips(self, ranks: Ranks, journal: Journal) -> Iterator[Clip]:
        """Ranks take whole shards, so that nothing is downloaded twice, unless there are fewer shards than ranks."""
        by_shard = len(self.shards) >= ranks.world_size
        for number in range(ranks.rank, len(self.shards), ranks.world_size) if by_shard else range(len(self.shards)):
            done = journal.finished_shard(number)
            clips = self._read_shard(number) if done is None else map(Clip, done)
            if not by_shard:
                yield from itertools.islice(clips, ranks.rank, None, ranks.world_size)
                continue
            for clip, following in itertools.pairwise(itertools.chain(clips, [None])):
                assert clip
                yield Clip(clip.entry, clip.read, ends_shard=following is None)

    def _read_shard(self, number: int) -> Iterator[Clip]:
        try:
            labels = {key: x.names for key, x in (self.shards[number].features or {}).items() if hasattr(x, "names")}
            for position, row in enumerate(self.shards[number]):
                named = {key: names[row[key]] for key, names in labels.items() if row[key] in range(len(names))}
                yield self._clip(Entry(f"{number}/{position}", number, position, ""), row | named)
        except SwaraError:
            raise
        except Exception as error:
            raise self._failure(error) from error

    def _clip(self, entry: Entry, row: dict[str, Any]) -> Clip:
        sounds = [value for value in row.values() if isinstance(value, dict) and value.keys() & {"bytes", "array"}]
        values, named = list(row.values()), fields_named(list(row))
        if not sounds and not any(values[index] is None for index in named.get("audio", ())):
            raise SwaraError(f"{self.given} has no column of audio. Its columns are: {', '.join(row)}.")
        fields = {
            field: str(next((values[i] for i in found if isinstance(values[i], str | int) and values[i] != ""), ""))
            for field, found in named.items()
        }
        try:
            text, speaker, language, _ = tidy_fields(fields)
        except BadRow:
            return Clip(entry._replace(cause="bad row"))
        sound = sounds[0] if sounds else {}
        if sound.get("array") is not None:
            samples = np.asarray(sound["array"], np.float32)
            data, read = samples.tobytes(), functools.partial(_from_array, samples, sound.get("sampling_rate") or 0)
        else:
            data = sound.get("bytes") or self._fetch(sound.get("path") or "")
            read = functools.partial(decode_file, io.BytesIO(data), "A streamed clip")
        stamp = hashlib.blake2b(data, digest_size=12).hexdigest()
        return Clip(entry._replace(stamp=stamp, text=text, speaker=speaker, language=language), read)

    def _fetch(self, path: str) -> bytes:
        """A row may name a file of its own dataset, and nothing else."""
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


def _from_array(samples: np.ndarray, own_rate: int, sample_rate: int, max_duration_s: float) -> Recording:
    if samples.ndim != 1 or own_rate < 4000 or not np.isfinite(samples).all():
        raise SwaraError("The row's audio is not one channel of numbers with a sample rate.")
    return Recording(resample(samples, own_rate, sample_rate), sample_rate, 0.0, False)


def parquet_files(given: str) -> list[Path]:
    path = Path(given).expanduser()
    if path.is_dir():
        files = [] if tables_in(path) else path.resolve().rglob("*.parquet")
        return sorted(file for file in files if not file.name.startswith("."))
    return [path.resolve()] if path.suffix.lower() == ".parquet" and path.is_file() else []


def open_source(given: str, options: TokenOptions, progress: Progress, ranks: Ranks) -> IndexedSource | StreamedSource:
    given = given.strip().strip('"')
    is_on_hub = HUB_NAME.fullmatch(given) and not Path(given).parent.is_dir() and given not in list_datasets()
    return (
        StreamedSource(given, options)
        if given and (is_on_hub or parquet_files(given))
        else IndexedSource(given, progress, ranks)
    )
