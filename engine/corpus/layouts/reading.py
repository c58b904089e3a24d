"""Finds how a dataset is laid out, folder by folder, and reads all of it."""

import dataclasses
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from engine.corpus.layouts.folder import Folder
from engine.corpus.layouts.record import Layout
from engine.corpus.layouts.registry import layouts_in_order
from engine.corpus.readers.labels import Labels
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row
from engine.errors import SwaraError


def read_dataset(source: Path, confined: bool = False, labels: Labels | None = None) -> Iterator[Row | Rejected]:
    """Yield every row of a folder, or of one metadata file. With `confined`, no row may point outside the folder."""
    top = Folder(source, labels=labels) if source.is_dir() else Folder(source.parent, chosen_file=source.name)
    with closing(Locator(top.root, confined)) as locator:
        yield from _read_folder(locator, top, seen=set())
    if labels is not None:
        yield from labels.broken()


def find_layout(folder: Folder) -> tuple[Layout | None, list[str]]:
    """Return the first layout that recognises a folder, and the files to read with it."""
    for layout in layouts_in_order():
        names = layout.recognise(folder)
        if names:
            return layout, names
    return None, []


def metadata_files(path: Path) -> list[str]:
    """Return the names of the files that list all the clips of a folder and its subfolders, if it has such files."""
    layout, names = find_layout(Folder(path))
    return names if layout and layout.covers_subfolders else []


def _read_folder(locator: Locator, folder: Folder, seen: set[Path]) -> Iterator[Row | Rejected]:
    if folder.path.resolve() in seen:  # A link leads back to it.
        return
    seen.add(folder.path.resolve())
    try:
        layout, names = find_layout(folder)
        is_covered = folder.chosen_file or (layout and layout.covers_subfolders)
        subfolders = [] if is_covered else folder.subfolders
    except OSError as error:
        raise SwaraError(f"Cannot read the folder {folder.path}: {error.strerror}.") from error
    if layout:
        for name in names:
            yield from layout.read(locator, folder, name)
    for name in subfolders:
        yield from _read_folder(locator, dataclasses.replace(folder, relative=folder.source(name)), seen)
