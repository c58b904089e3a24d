"""Writes out the clips that are fit to train on, with their edits: as a list, or with their audio."""

import re
import shutil
import sqlite3
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from engine.corpus.checks.faults import USABLE
from engine.corpus.dataset import Dataset
from engine.corpus.metadata_file import COLUMNS, NAME, write_metadata
from engine.corpus.queries import left_out
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.storage.atomic import creating_folder, replacing
from engine.storage.files import temporary_folder
from engine.storage.holds import holding
from engine.storage.outputs import check_outputs
from engine.storage.text_files import write_table
from engine.storage.workspace import name_key

_ENCODING = "utf-8-sig"  # Without a byte-order mark, Excel misreads any script but Latin.
_AUDIO_FOLDER = "audio"


def export_metadata(dataset: Dataset, path: Path) -> int:
    """Write the list alone, with paths from the dataset's root. Return the number of clips."""
    return write_metadata(path, _usable_clips(dataset), encoding=_ENCODING)


def export_left_out(dataset: Dataset, path: Path) -> None:
    write_table(path, ["file", "line", "reason"], left_out(dataset))


def export_dataset(dataset: Dataset, out: Path, progress: Progress) -> int:
    """Write the list and a copy of each clip, as a zip or else as a new folder. Return the number of clips."""
    if out.suffix.lower() == ".zip":
        if str(out.resolve()) == dataset.origin:
            raise SwaraError(f"That would overwrite {out}, which {dataset.name} came from. Choose another name.")
        check_outputs([out])
        with replacing(out) as partial, zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
            return _export(dataset, archive.write, progress)
    if out.is_file() or any(out.glob("*")):
        raise SwaraError(f"{out} is there already. Give a new folder, or a name that ends in .zip.")
    with creating_folder(out.absolute()) as folder:

        def copy(source: Path, name: str) -> None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)

        num_clips = _export(dataset, copy, progress)
        if out.is_dir():
            out.rmdir()
    return num_clips


def _export(dataset: Dataset, add_file: Callable[[Path, str], None], progress: Progress) -> int:
    with dataset.index() as index:
        (total,) = index.execute(f"SELECT count(*) FROM clips WHERE {USABLE}").fetchone()
    if not total:
        raise SwaraError(f"{dataset.name} has no clip that is fit to train on. Check it first.")

    def copied_rows() -> Iterator[list[str]]:
        taken: set[str] = set()
        for number, (audio_file, *others) in enumerate(_usable_clips(dataset)):
            progress(number / total, f"Copying clip {number + 1:,} of {total:,}")
            source = dataset.root / audio_file
            if not source.is_file():
                raise SwaraError(f"{source} is gone. Check {dataset.name} again, and then export it.")
            name = _inside_name(audio_file, taken)
            add_file(source, name)
            yield [name, *others]

    with holding(dataset.folder, "an export"), temporary_folder() as folder:
        num_clips = write_metadata(folder / NAME, copied_rows(), encoding=_ENCODING)
        add_file(folder / NAME, NAME)
    return num_clips


def _usable_clips(dataset: Dataset) -> Iterator[sqlite3.Row]:
    with dataset.index() as index:
        yield from index.execute(f"SELECT {', '.join(COLUMNS)} FROM clips WHERE {USABLE} ORDER BY source, line")


def _inside_name(audio_file: str, taken: set[str]) -> str:
    """Return a clip's path in the export. One that lay outside the dataset's folder goes by its file name."""
    path = Path(audio_file)
    if path.is_absolute() or ".." in re.split(r"[/\\]", audio_file):
        path = Path(_AUDIO_FOLDER, path.name.replace("\\", "_"))
    name = path.as_posix()
    number = 1
    while name_key(name) in taken:
        number += 1
        name = path.with_stem(f"{path.stem}-{number}").as_posix()
    taken.add(name_key(name))
    return name
