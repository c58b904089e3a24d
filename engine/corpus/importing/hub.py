"""Downloads a dataset from the Hub."""

import re
from pathlib import Path

from engine.corpus.importing.archives import check_room, unpack_parquet, unpack_zip
from engine.errors import SwaraError
from engine.hub.errors import describe_failure
from engine.hub.transfer import download_file, hub_client
from engine.runtime.progress import Progress, progress_span
from engine.storage.files import remove_file

_UNPACKERS = {".zip": unpack_zip, ".parquet": unpack_parquet}


def download_dataset(name: str, folder: Path, progress: Progress) -> None:
    """Fetch what is missing of `owner/name` or `owner/name:folder`. Zip and Parquet files are unpacked and removed."""
    repo, _, part = name.partition(":")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        tree = hub_client().list_repo_tree(repo, part.strip("/") or None, recursive=True, repo_type="dataset")
        files = {entry.path: entry.size for entry in tree if hasattr(entry, "size") and not _is_hidden(entry.path)}
        missing = {path: size for path, size in files.items() if not _is_here(folder / path)}
        total = sum(missing.values())
        done = 0
        check_room(name, total, folder)
        for path, size in missing.items():
            span = progress_span(progress, done / max(1, total), (done + size) / max(1, total))
            label = f"Downloading {path}"
            file = download_file(repo, path, progress_span(span, 0, 0.8), label, repo_type="dataset", local_dir=folder)
            _unpack(file, progress_span(span, 0.8, 1))
            done += size
    except SwaraError:
        raise
    except Exception as error:  # The client raises its own, its transport's and the file system's errors.
        raise SwaraError(
            f"{name} is neither a path on this computer nor a Hub dataset that could be fetched: "
            f"{describe_failure(error)}."
        ) from None


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in re.split(r"[/\\]", path))


def _marker(path: Path) -> Path:
    """Return the file that stands for an archive once it has been unpacked and removed."""
    return path.with_name(f".{path.name}.unpacked")


def _is_here(path: Path) -> bool:
    return _marker(path).exists() if path.suffix in _UNPACKERS else path.exists()


def _unpack(path: Path, progress: Progress) -> None:
    if path.suffix in _UNPACKERS:
        _UNPACKERS[path.suffix](path, path.with_suffix(""), progress)
        _marker(path).touch()
        remove_file(path)
