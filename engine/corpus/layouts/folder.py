"""`Layout`, which says how to recognise and read one format of dataset, and `Folder`, which it is shown."""

import dataclasses
import functools
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.corpus.readers.columns import MAX_TITLE_LINES, Columns, find_header
from engine.corpus.readers.labels import Labels
from engine.corpus.readers.lines import NumberedLine, first_lines
from engine.corpus.readers.rows import Locator, Rejected, Row, is_audio_name
from engine.errors import SwaraError

# The first pattern that any file of a folder matches chooses that folder's tables.
_USUAL_TABLE_NAMES = (
    r"metadata\.csv",
    r"metadata\.(tsv|txt|csv\.txt)",
    r"(metadata|manifest)\.jsonl",
    r"validated\.tsv",  # Common Voice's train, dev and test are parts of it.
    r"((metadata|manifest)[-_.])?(train|dev|val|valid|validation|eval|test)([-_.]manifest)?\.(csv|tsv|jsonl)"
    r"|(?=.*manifest)(manifest[-_.])?(train|dev|val|valid|validation|eval|test)([-_.]manifest)?\.json",  # NeMo's.
)
_SKIPPED_FOLDERS = {"__MACOSX", "__pycache__"}

Rows = Iterator[Row | Rejected]


@dataclass(frozen=True)
class Folder:
    """A folder and its files. Each listing is made when it is first asked for, as there may be millions of clips."""

    root: Path  # The dataset's own folder.
    relative: str = ""  # This folder's path from there, with forward slashes.
    chosen_file: str = ""  # Where the user named one file of the folder, layouts see no other.
    labels: Labels | None = None  # The transcripts from the dataset's label archives, if it has any.

    @property
    def path(self) -> Path:
        return self.root / self.relative

    def source(self, name: str) -> str:
        """Return the path of one of this folder's files from the dataset's folder, as a row holds it."""
        return posixpath.join(self.relative, name)

    def child(self, name: str) -> "Folder":
        """Return a subfolder, or this folder for an empty name."""
        return dataclasses.replace(self, relative=self.source(name).rstrip("/"))

    @functools.cached_property
    def files(self) -> list[str]:
        """The names of the files that are neither audio nor hidden, sorted."""
        if self.chosen_file:
            return [self.chosen_file]
        with os.scandir(self.path) as entries:
            names = [entry.name for entry in entries if not is_audio_name(entry.name) and not entry.is_dir()]
        return _visible(names)

    @functools.cached_property
    def audio_files(self) -> list[str]:
        """The names of the audio files that are not hidden, sorted."""
        with os.scandir(self.path) as entries:
            return _visible([entry.name for entry in entries if is_audio_name(entry.name) and not entry.is_dir()])

    @functools.cached_property
    def subfolders(self) -> list[str]:
        with os.scandir(self.path) as entries:
            return _visible([entry.name for entry in entries if entry.is_dir() and entry.name not in _SKIPPED_FOLDERS])

    @functools.cached_property
    def files_by_folded_name(self) -> dict[str, str]:
        """`files`, to be looked up in any letter case."""
        return {name.casefold(): name for name in self.files}

    @functools.cached_property
    def usual_tables(self) -> list[str]:
        """The lists of clips that have a usual name, such as `metadata.csv`, or else the file that the user chose."""
        if self.chosen_file:
            return [self.chosen_file]
        for pattern in _USUAL_TABLE_NAMES:
            names = [name for name in self.files if re.fullmatch(pattern, name, re.IGNORECASE)]
            if names:
                return names
        return []

    @functools.cached_property
    def tables(self) -> list[str]:
        """`usual_tables`, or else the one file that looks like a list of clips. Several of those are an error."""
        if self.usual_tables:
            return self.usual_tables
        names = [name for name in self.files if _looks_like_table(self.path / name)]
        if len(names) > 1:
            listed = ", ".join(names[:8])
            raise SwaraError(f"{self.path} has several tables ({listed}). Give the path of the one to read.")
        return names

    def usual_tables_if(self, is_in_layout: Callable[[str], object]) -> list[str]:
        """Return `usual_tables` if every one of them passes a test, and otherwise none."""
        return self.usual_tables if all(map(is_in_layout, self.usual_tables)) else []

    def lines(self, name: str, count: int) -> list[str]:
        """Return the first lines of a file that are not blank, or none if it cannot be read as text."""
        return [line for _, line in _first_lines_if_text(self.path / name, count)]

    def header(self, name: str) -> Columns | None:
        """Return the columns that a table's header names, if it has one."""
        return None if is_json_name(name) else find_header(_first_lines_if_text(self.path / name, MAX_TITLE_LINES))


@dataclass(frozen=True)
class Layout:
    """One layout. `registry.py` lists them all."""

    name: str  # As help and messages show it.
    # Returns the names of the files in a folder that list its clips, or none if the folder is not in this layout.
    recognise: Callable[[Folder], list[str]]
    # Yields the rows of one of those files. `Locator.row` makes each.
    read: Callable[[Locator, Folder, str], Iterable[Row | Rejected]]
    # Whether those files also list the clips in subfolders. If not, each subfolder is recognised by itself.
    covers_subfolders: bool = True


def is_json_name(name: str) -> bool:
    return name.lower().endswith((".jsonl", ".json", ".ndjson"))


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def _first_lines_if_text(path: Path, count: int) -> list[NumberedLine]:
    try:
        return first_lines(path, count)
    except SwaraError:
        return []


def _looks_like_table(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".jsonl") and path.name.lower() != "manifest.json":
        return False
    sample = _first_lines_if_text(path, MAX_TITLE_LINES)
    cells = re.split('[|\t;,"\n]', "\n".join(line for _, line in sample))
    return find_header(sample) is not None or any(is_audio_name(cell.strip()) for cell in cells)
