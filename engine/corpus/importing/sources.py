"""Imports a dataset: from a path, a Hub name or an upload, through downloading and unpacking, to an updated index."""

import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from engine.corpus.dataset import (
    FETCHED,
    HUB_PREFIX,
    NAME_PREFIX,
    PARQUET_PREFIX,
    Dataset,
    archive_version,
    list_datasets,
    load_dataset,
    register,
)
from engine.corpus.importing.indexing import update_index
from engine.corpus.layouts.registry import metadata_files
from engine.corpus.readers.archives import check_room, names_in_zip, parquet_shards, unpack_parquet, unpack_zip
from engine.corpus.readers.labels import holds_labels
from engine.corpus.readers.rows import is_audio_name
from engine.errors import SwaraError
from engine.hub.downloads import download_file, hub_client
from engine.hub.errors import explaining_failure
from engine.hub.names import parse_dataset_id
from engine.runtime.progress import Progress, ignore_progress, progress_span
from engine.storage.atomic import write_bytes
from engine.storage.files import remove_file, remove_folder
from engine.storage.holds import holding
from engine.text.quoting import in_series

_UNPACKERS = {".zip": unpack_zip, ".parquet": unpack_parquet}
_UNPACKING = "unpacking"  # A file that is there while some Parquet files have become clips and others have not.


def name_dataset(given: str) -> Dataset:
    """Return the dataset for a folder, metadata file, zip, dataset name or Hub name. Nothing is read yet.

    Every way of naming the same files gives the same dataset, and so the same edits.
    """
    given = given.strip().strip('"')
    if not given:
        raise SwaraError("Give a folder, a metadata file, a zip or the name of a Hub dataset.")
    if given.startswith(NAME_PREFIX):
        return load_dataset(given.removeprefix(NAME_PREFIX))
    try:
        path = Path(given).expanduser()
        if path.is_file():
            return _register_path(path.parent.resolve() / path.name)  # A link's clips lie beside the link.
        if path.exists():
            return _register_path(path.resolve())
    except (OSError, ValueError, RuntimeError) as error:
        raise SwaraError(f"Cannot read {given[:200]}: {getattr(error, 'strerror', error)}.") from error
    if given in list_datasets():
        return load_dataset(given)
    on_hub = parse_dataset_id(given)
    if on_hub and not path.parent.is_dir():
        return register(on_hub.name, f"{HUB_PREFIX}{on_hub}")
    raise SwaraError(f"{given} does not exist. Give a folder, a metadata file, a zip or a Hub name such as owner/name.")


def _register_path(path: Path) -> Dataset:
    if path.suffix.lower() == ".zip" and holds_labels(path):
        raise SwaraError(f"{path.name} holds labels and no audio. Put it in the audio's folder, and give that folder.")
    if parquet_shards(path):
        return register(path.stem, f"{PARQUET_PREFIX}{path}")
    if path.is_dir():
        return register(path.name, str(path))
    if path.suffix.lower() == ".zip":
        names_in_zip(path)  # It refuses a bad one before that is a dataset.
        return register(path.stem, str(path))
    if is_audio_name(path.name):
        raise SwaraError(f"{path.name} is one recording. Give its folder, or slice it with `swara dataset slice`.")
    try:
        is_the_folders_own = metadata_files(path.parent) == [path.name]
    except SwaraError:
        is_the_folders_own = False
    if is_the_folders_own:
        return register(path.parent.name, str(path.parent))
    return register(f"{path.parent.name} {path.stem}", str(path))


def _check_holds_audio(files: Sequence[Path]) -> None:
    """Refuse a bad zip, or files with no audio among them, before they become a dataset."""
    names = [name for file in files for name in (names_in_zip(file) if file.suffix.lower() == ".zip" else [file.name])]
    if not any(is_audio_name(name) or name.lower().endswith(".parquet") for name in names):
        raise SwaraError(f"There is no audio in {in_series([file.name for file in files[:3]], 'or')}. Add the clips.")


def keep_uploads(uploads: Sequence[Path], subfolder: str) -> Dataset:
    """Start a dataset with copies of uploaded files, which would otherwise expire."""
    if not uploads:
        raise SwaraError("Choose some files first.")
    names = [upload.name.casefold() for upload in uploads]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise SwaraError(f"Two of the files are called {repeated[0]}. Upload their folders as a zip.")
    if any(upload.suffix.lower() == ".zip" for upload in uploads):
        _check_holds_audio(uploads)

    def copy_into(folder: Path) -> None:
        (folder / subfolder).mkdir()
        for upload in uploads:
            shutil.copyfile(upload, folder / subfolder / upload.name)

    return register(uploads[0].stem if len(uploads) == 1 else "upload", fill=copy_into)


def refresh(dataset: Dataset, progress: Progress = ignore_progress, measure: bool = True) -> None:
    """Fetch or unpack what is not here yet, then index and measure what is new or changed."""
    from engine.corpus.checking import check_clips

    lock = FileLock(dataset.folder / "refresh.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            progress(0.0, f"Waiting for other work on {dataset.name}")
    try:
        with holding(dataset.folder, "a check of its clips"):
            _fetch(dataset, progress_span(progress, 0.0, 0.1))
            update_index(dataset, progress_span(progress, 0.1, 0.2))
            if measure:
                check_clips(dataset, progress_span(progress, 0.2, 1.0))
    finally:
        lock.release()


def _fetch(dataset: Dataset, progress: Progress) -> None:
    if dataset.origin.startswith(HUB_PREFIX):
        if not (dataset.folder / FETCHED).exists():
            _download_dataset(dataset.origin.removeprefix(HUB_PREFIX), dataset.own_files, progress)
            (dataset.folder / FETCHED).touch()
    elif not dataset.origin:
        _unpack_uploads(dataset, progress)
    elif not dataset.is_read_in_place:
        _unpack_if_changed(dataset, progress)


def _unpack_uploads(dataset: Dataset, progress: Progress) -> None:
    """Replace the uploaded zips with their files. Zips of labels are read as they are."""
    zips = sorted(path for path in dataset.own_files.glob("*") if path.suffix.lower() == ".zip")
    archives = [path for path in zips if not holds_labels(path)]
    for archive in archives:
        folder = dataset.own_files if len(archives) == 1 else archive.with_suffix("")
        unpack_zip(archive, folder, progress)
    for archive in archives:
        remove_file(archive)
    _unpack_own_shards(dataset, progress)


def _unpack_own_shards(dataset: Dataset, progress: Progress) -> None:
    """Replace the Parquet files that were uploaded or were in a zip with their clips."""
    for shard in parquet_shards(dataset.own_files, beside_audio=(dataset.folder / _UNPACKING).exists()):
        (dataset.folder / _UNPACKING).touch()
        unpack_parquet(shard, shard.with_suffix(""), progress)
        remove_file(shard)
    remove_file(dataset.folder / _UNPACKING)


def _unpack_if_changed(dataset: Dataset, progress: Progress) -> None:
    """Unpack the dataset's zip or Parquet files, unless that is done and they are the same or have gone."""
    archive = Path(dataset.given_as)
    stamp = dataset.folder / FETCHED
    version = archive_version(archive)
    if stamp.exists():
        if version.encode() in (b"", stamp.read_bytes()):
            return
        if dataset.own_files.exists():
            remove_folder(dataset.own_files)
        stamp.unlink()
    if dataset.origin.startswith(PARQUET_PREFIX):
        shards = parquet_shards(archive)
        check_room(archive.name, sum(shard.stat().st_size for shard in shards), dataset.folder)
        for number, shard in enumerate(shards):
            folder = dataset.own_files / shard.relative_to(archive if archive.is_dir() else archive.parent)
            unpack_parquet(
                shard, folder.with_suffix(""), progress_span(progress, number / len(shards), (number + 1) / len(shards))
            )
    else:
        unpack_zip(archive, dataset.own_files, progress)
        _unpack_own_shards(dataset, progress)
    write_bytes(stamp, version.encode())


def _discard_if_empty(dataset: Dataset) -> None:
    """Forget a dataset whose first reading failed, so that a mistyped name leaves nothing behind."""
    with dataset.index() as index:
        used = index.execute("SELECT 1 FROM clips UNION ALL SELECT 1 FROM edits LIMIT 1").fetchone()
    if dataset.origin and not used and not any(dataset.own_files.glob("[!.]*")):
        remove_folder(dataset.folder)


def open_dataset(given: str, progress: Progress = ignore_progress, measure: bool = True) -> Dataset:
    """Return the dataset that `given` names, with its index up to date."""
    dataset = name_dataset(given)
    try:
        refresh(dataset, progress, measure)
    except SwaraError:
        _discard_if_empty(dataset)
        raise
    return dataset


def _download_dataset(name: str, folder: Path, progress: Progress) -> None:
    """Fetch what is missing of `owner/name` or `owner/name:folder`. Zip and Parquet files are unpacked and removed."""
    repo, _, part = name.partition(":")
    folder.mkdir(parents=True, exist_ok=True)
    failure = f"{name} is neither a path on this computer nor a Hub dataset that could be fetched"
    with explaining_failure(failure, passing=SwaraError):
        tree = hub_client().list_repo_tree(repo, part.strip("/") or None, recursive=True, repo_type="dataset")
        files = {entry.path: entry.size for entry in tree if hasattr(entry, "size") and not _is_hidden(entry.path)}
        missing = {path: size for path, size in files.items() if not _is_downloaded(folder / path)}
        total = sum(missing.values())
        done = 0
        check_room(name, total, folder)
        for path, size in missing.items():
            span = progress_span(progress, done / max(1, total), (done + size) / max(1, total))
            label = f"Downloading {path}"
            file = download_file(repo, path, progress_span(span, 0, 0.8), label, repo_type="dataset", local_dir=folder)
            if file.suffix in _UNPACKERS:
                _UNPACKERS[file.suffix](file, file.with_suffix(""), progress_span(span, 0.8, 1))
                _unpacked_marker(file).touch()
                remove_file(file)
            done += size


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in re.split(r"[/\\]", path))


def _unpacked_marker(path: Path) -> Path:
    """Return the file that stands for an archive once it has been unpacked and removed."""
    return path.with_name(f".{path.name}.unpacked")


def _is_downloaded(path: Path) -> bool:
    return _unpacked_marker(path).exists() if path.suffix in _UNPACKERS else path.exists()
