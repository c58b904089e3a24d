"""A dataset's place in the workspace, and its SQLite index."""

import dataclasses
import re
import sqlite3
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from engine.corpus.index import INDEX, MEASURED, create_index, open_index, read_origin, recover_index, rewrite
from engine.errors import SwaraError
from engine.storage.atomic import creating_folder
from engine.storage.bin import put_in_bin
from engine.storage.database import DamagedDatabase
from engine.storage.integrity import file_checksum, value_checksum
from engine.storage.workspace import MAX_NAME_CHARS, check_name, name_key, unused_name, workspace_root

NAME_PREFIX = "dataset:"  # Before a dataset's name, it keeps that from being taken for a folder's.
HUB_PREFIX = "hub:"
FETCHED = "fetched"  # A file that is written once a download or an archive is all here.
PARQUET_PREFIX = "parquet:"
_NUM_COMPARED = 20  # Clips, to tell whether a folder is one that has moved.


@dataclass(frozen=True)
class Dataset:
    """A dataset in the workspace. It holds only paths, so any process can be handed one."""

    folder: Path
    # A folder, metadata file or zip by its full path; `parquet:PATH`; `hub:NAME`; or empty for what
    # was made or uploaded here.
    origin: str
    synthetic: bool = False

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def given_as(self) -> str:
        """The path or the Hub name by which the user named it, if any."""
        return self.origin.removeprefix(HUB_PREFIX).removeprefix(PARQUET_PREFIX)

    @property
    def own_files(self) -> Path:
        """Where files that were unpacked, downloaded, uploaded or made are kept."""
        return self.folder / "files"

    @property
    def is_read_in_place(self) -> bool:
        """Whether the files are the user's own, outside the workspace."""
        return Path(self.origin).is_absolute() and not self.origin.lower().endswith(".zip")

    @property
    def source(self) -> Path:
        """The folder or metadata file to read."""
        return Path(self.origin) if self.is_read_in_place else self.own_files

    @property
    def root(self) -> Path:
        """The folder that audio paths start from."""
        return self.source.parent if self.source.is_file() else self.source

    @contextmanager
    def index(self) -> Iterator[sqlite3.Connection]:
        """Open the index. What the block changes is committed when it ends well."""
        try:
            with open_index(self.folder) as connection:
                yield connection
        except DamagedDatabase as error:
            if recover_index(self.folder):
                raise SwaraError(f"The index of {self.name} was damaged, and is made again. Try once more.") from error
            raise


def datasets_folder() -> Path:
    return workspace_root() / "datasets"


def list_datasets() -> list[str]:
    """Return the names of the workspace's datasets, in order."""
    return sorted((path.parent.name for path in datasets_folder().glob(f"[!.]*/{INDEX}")), key=str.casefold)


def dataset_folder(name: str) -> Path:
    """Return the folder of the dataset that has this name, in any letter case. It may be damaged."""
    found = next((known for known in list_datasets() if name_key(known) == name_key(name)), None)
    if found is None:
        raise SwaraError(f"There is no dataset called {name!r}.")
    return datasets_folder() / found


def load_dataset(name: str) -> Dataset:
    """Return the dataset that has this name, in any letter case."""
    folder = dataset_folder(name)
    origin = read_origin(folder)
    return Dataset(folder, origin.origin, origin.synthetic)


def by_name(given: str) -> str:
    """Return a dataset's name in the form that no folder is mistaken for. Anything else is returned as it is."""
    return NAME_PREFIX + given if given in list_datasets() else given


def register(
    wanted_name: str, origin: str = "", synthetic: bool = False, fill: Callable[[Path], None] | None = None
) -> Dataset:
    """Return the dataset that has this origin, or else a new one under a name that is free.

    `fill` may put files in the new one's folder, which appears whole or not at all.
    """
    try:
        datasets_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(datasets_folder() / ".lock"):
            if origin and (known := _find_dataset(origin) or _follow_move(origin)):
                return known
            name = _free_name(wanted_name)
            with creating_folder(datasets_folder() / name) as partial:
                create_index(partial / INDEX, origin, synthetic)
                if fill:
                    fill(partial)
    except OSError as error:
        raise SwaraError(f"Cannot write in {datasets_folder()}: {error.strerror}. Check SWARA_HOME.") from error
    return load_dataset(name)


def _find_dataset(origin: str) -> Dataset | None:
    """Find the dataset that came from `origin`, or whose own files are there."""
    problems = []
    for name in list_datasets():
        try:
            dataset = load_dataset(name)
        except SwaraError as error:  # One that is damaged must not stand in the way of the others.
            problems.append(f"The dataset {name} cannot be opened, so its edits are not used. {error}")
            continue
        if origin in (dataset.origin, str(dataset.own_files.resolve())):
            return dataset
    for problem in problems:  # It may be the one.
        warnings.warn(problem, stacklevel=2)
    return None


def names_dataset(data_dir: str, dataset: Dataset) -> bool:
    """Return whether a `data_dir` is a dataset, by whichever of its names."""
    spellings = {dataset.name, NAME_PREFIX + dataset.name, dataset.given_as} - {""}
    path = Path(data_dir)
    is_its_list = path.suffix.lower() != ".zip" and path.is_file() and str(path.parent) in spellings
    return data_dir in spellings or is_its_list or path.is_relative_to(dataset.folder.resolve())


def _follow_move(origin: str) -> Dataset | None:
    """Find a dataset whose files are now at `origin`, and point it there.

    Either they have gone from their place, or the dataset's folder was copied from another workspace.
    """
    for name in list_datasets():
        with suppress(SwaraError, OSError):
            old = load_dataset(name)
            new = dataclasses.replace(old, origin=origin)
            is_gone = Path(old.given_as).is_absolute() and not Path(old.given_as).exists()
            if (is_gone or _is_from_other_workspace(old)) and _has_same_files(old, new):
                with old.index() as index:
                    index.execute("UPDATE about SET value = ? WHERE key = 'origin'", [origin])
                    rewrite(index, old.folder)
                return new
    return None


def note_workspace(index: sqlite3.Connection) -> None:
    """Record in an index that its dataset has been checked in this workspace."""
    index.execute("INSERT OR REPLACE INTO about VALUES ('workspace', ?)", [_workspace_key()])


def _is_from_other_workspace(dataset: Dataset) -> bool:
    with dataset.index() as index:
        query = "SELECT 1 FROM about WHERE key = 'workspace' AND value != ?"
        return index.execute(query, [_workspace_key()]).fetchone() is not None


def _workspace_key() -> str:
    return value_checksum(str(workspace_root().resolve()), 16)


def _has_same_files(old: Dataset, new: Dataset) -> bool:
    """Return whether most of a sample of a dataset's clips, as they were measured, are at its new origin."""
    # `old.is_read_in_place` is false for a path of another operating system.
    if old.own_files.exists() or not new.is_read_in_place:  # A zip or Parquet files, of which a copy is unpacked.
        stamp = old.folder / FETCHED
        return stamp.exists() and stamp.read_bytes() == archive_version(Path(new.given_as)).encode() != b""
    from engine.corpus.checks.audio_measures import measure_audio

    with old.index() as index:
        first = index.execute("SELECT source FROM clips").fetchone()
        if first is None or _is_other_list(old, new, first["source"]):
            return False
        query = "SELECT audio_file, size, audio_hash FROM clips ORDER BY audio_hash IS NULL, audio_hash LIMIT ?"
        clips = [clip for clip in index.execute(query, [_NUM_COMPARED]) if not Path(clip[0]).is_absolute()]
        checksums = {}  # Another processor may decode a file to other bits, so these are tried first.
        if index.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [MEASURED]).fetchone():
            query = f"SELECT audio_file, checksum FROM {MEASURED} WHERE audio_file IN ({', '.join('?' * len(clips))})"
            checksums = dict(index.execute(query, [clip[0] for clip in clips]))
    num_same = 0
    for audio_file, size, audio_hash in clips:
        path = new.root / audio_file
        if path.is_file() and path.stat().st_size == size:
            is_same = audio_hash is None or checksums.get(audio_file) == file_checksum(path)
            num_same += is_same or measure_audio(path)[0].get("audio_hash") == audio_hash
    return 2 * num_same > len(clips)


def _is_other_list(old: Dataset, new: Dataset, source: str) -> bool:
    """Return whether `source`, which lists the old clips, lies beside the new ones and is not what lists those."""
    is_either_one_list = old.origin.endswith(source) or new.source.is_file()
    return is_either_one_list and (new.root / source).is_file() and new.root / source != new.source


def archive_version(path: Path) -> str:
    """Return what changes when a zip or a folder of Parquet files does, or "" if it is not there."""
    files = sorted(path.rglob("*.parquet")) if path.is_dir() else [path] if path.exists() else []
    return " ".join(f"{file.stat().st_size} {file.stat().st_mtime_ns}" for file in files)


def delete_dataset(name: str) -> None:
    """Move the index, the edits and any files that the workspace holds to the bin. Files read in place stay."""
    put_in_bin("dataset", dataset_folder(name))


def _free_name(wanted: str) -> str:
    """Return a safe form of `wanted`, with a number after it if it is taken."""
    plain = re.sub(r"[^\w\u0900-\u097f -]+", " ", wanted)  # `\w` lacks Devanagari's vowel signs.
    try:
        stem = check_name(plain[: MAX_NAME_CHARS - 5].strip(" -"), "dataset")
    except SwaraError:
        stem = "dataset"
    return unused_name(stem, (path.name for path in datasets_folder().iterdir()))
