"""Detects how a dataset is laid out, folder by folder, and reads all of it."""

import itertools
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from engine.corpus.readers.columns import find_header
from engine.corpus.readers.folders import read_clips, read_librispeech
from engine.corpus.readers.json_lines import read_json_lines
from engine.corpus.readers.labels import Labels
from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.locating import Locator, is_audio_name
from engine.corpus.readers.rows import Rejected, Row
from engine.corpus.readers.tables import read_table
from engine.corpus.slicing.journal import machine_transcripts
from engine.errors import SwaraError

# The first pattern that any file of a folder matches chooses that folder's tables.
_TABLE_NAMES = (
    r"metadata\.csv",
    r"metadata\.(tsv|txt|csv\.txt)",
    r"(metadata|manifest)\.jsonl",
    r"validated\.tsv",  # Common Voice's train, dev and test are parts of it.
    r"((metadata|manifest)[-_.])?(train|dev|val|valid|validation|eval|test)([-_.]manifest)?\.(csv|tsv|jsonl)",
)
_SKIPPED_FOLDERS = {"__MACOSX", "__pycache__"}


def read_dataset(source: Path, confined: bool = False, labels: Labels | None = None) -> Iterator[Row | Rejected]:
    """Yield every row of a folder, or of one metadata file."""
    root = source if source.is_dir() else source.parent
    with closing(Locator(root, confined)) as locator:
        yield from _read_folder(locator, "", set(), labels) if source.is_dir() else _read_file(locator, source.name)
    if labels is not None:
        yield from labels.broken()


def tables_in(folder: Path) -> list[str]:
    """Return the names of the metadata files that describe the folder, if it has any."""
    with os.scandir(folder) as entries:
        names = sorted(e.name for e in entries if not e.name.startswith(".") and not is_audio_name(e.name))
    for pattern in _TABLE_NAMES:
        if found := [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]:
            return found
    found = [name for name in names if _is_table(folder / name)]
    if len(found) > 1:
        raise SwaraError(f"{folder} has several tables ({', '.join(found[:8])}). Give the path of the one to read.")
    return found


def _is_table(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".jsonl") and path.name.lower() != "manifest.json":
        return False
    try:
        sample = list(itertools.islice(numbered_lines(path), 30))
    except SwaraError:
        return False
    cells = (cell for _, line in sample for cell in re.split('[|\t;,"]', line))
    return find_header(sample) is not None or any(is_audio_name(cell.strip()) for cell in cells)


def _read_folder(locator: Locator, folder: str, seen: set[Path], labels: Labels | None) -> Iterator[Row | Rejected]:
    path = locator.root / folder
    if path.resolve() in seen:  # A link leads back to it.
        return
    seen.add(path.resolve())
    try:
        tables = tables_in(path)
        entries = [] if tables else sorted((entry.name, entry.is_dir()) for entry in os.scandir(path))
    except OSError as error:
        raise SwaraError(f"Cannot read the folder {path}: {error.strerror}.") from error
    names = [name for name, is_folder in entries if not is_folder and not name.startswith(".")]
    chapters = [name for name in names if name.lower().endswith(".trans.txt")]
    for name in tables or chapters:
        yield from _read_file(locator, posixpath.join(folder, name))
    if not chapters:
        yield from read_clips(locator, folder, names, labels)
    for name, is_folder in entries:
        if is_folder and not name.startswith(".") and name not in _SKIPPED_FOLDERS:
            yield from _read_folder(locator, posixpath.join(folder, name), seen, labels)


def _read_file(locator: Locator, source: str) -> Iterator[Row | Rejected]:
    if source.lower().endswith(".trans.txt"):
        return read_librispeech(locator, source)
    if source.lower().endswith((".jsonl", ".json", ".ndjson")):
        return read_json_lines(locator, source)
    unreviewed = machine_transcripts((locator.root / source).parent)
    rows = read_table(locator, source)
    return (_marked(row, unreviewed) for row in rows) if unreviewed else rows


def _marked(row: Row | Rejected, unreviewed: dict[str, str]) -> Row | Rejected:
    if isinstance(row, Row) and row.text and unreviewed.get(posixpath.basename(row.audio_file)) == row.text:
        return row._replace(machine_made=True)
    return row
