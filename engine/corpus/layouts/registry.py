"""The layouts that Swara reads, and the walk that finds each folder's layout and reads all of a dataset."""

import itertools
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from engine.corpus.layouts.folder import Folder, Layout
from engine.corpus.layouts.generic import ANY_TABLE, CLIPS, JSON_LINES, NATIVE
from engine.corpus.layouts.published import AI_HUB, PUBLISHED
from engine.corpus.readers.labels import Labels
from engine.corpus.readers.rows import Locator, Rejected, Row
from engine.errors import SwaraError

# In the order that they are tried. A layout comes before any more general one that would take its files.
LAYOUTS = (*PUBLISHED, NATIVE, JSON_LINES, AI_HUB, ANY_TABLE, CLIPS)

_LIKE_TRANSCRIPTS = re.compile(
    r"(?i)(?!readme|licen[cs]e|copying|changelog|speaker|chapters|books)"
    r"(?:text|.*\.(?:txt|lab|csv|tsv|jsonl?|list|data|scp|trn|stm|xml|xlsx?|ods|docx?|srt|vtt|textgrid|parquet|arrow|tar))"
)
_MAX_NAMED = 20  # Of files that were not read.
_UNREAD = "It looks like transcripts, and was not read. Write them as metadata.csv, with rows of audio_file|text."


def layout_names() -> str:
    """Return the names of the layouts, for help and messages."""
    return ", ".join(layout.name for layout in LAYOUTS)


class _Found(NamedTuple):
    """A folder and its layout."""

    folder: Folder
    layout: Layout | None
    names: list[str]  # To read with the layout, unless that is `CLIPS`, of which there may be millions.


def read_dataset(source: Path, confined: bool = False, labels: Labels | None = None) -> Iterator[Row | Rejected]:
    """Yield every row of a folder, or of one metadata file. With `confined`, no row may point outside the folder."""
    top = Folder(source, labels=labels) if source.is_dir() else Folder(source.parent, chosen_file=source.name)
    with closing(Locator(top.root, confined)) as locator:
        yield from _read_all(locator, list(_walk(top, seen=set())))
    if labels is not None:
        yield from labels.broken()


def find_layout(folder: Folder) -> tuple[Layout | None, list[str]]:
    """Return the first layout that recognises a folder, and the files to read with it."""
    for layout in LAYOUTS:
        if names := layout.recognise(folder):
            return layout, names
    return None, []


def metadata_files(path: Path) -> list[str]:
    """Return the names of the files that list all the clips of a folder and its subfolders, if it has such files."""
    layout, names = find_layout(Folder(path))
    return names if layout and layout.covers_subfolders else []


def _walk(folder: Folder, seen: set[Path]) -> Iterator[_Found]:
    if folder.path.resolve() in seen:  # A link leads back to it.
        return
    seen.add(folder.path.resolve())
    try:
        layout, names = find_layout(folder)
        is_covered = folder.chosen_file or (layout and layout.covers_subfolders)
        subfolders = [] if is_covered else folder.subfolders
    except OSError as error:
        raise SwaraError(f"Cannot read the folder {folder.path}: {error.strerror}.") from error
    yield _Found(folder.child(""), layout, [] if layout is CLIPS else names)
    for name in subfolders:
        yield from _walk(folder.child(name), seen)


def _read_all(locator: Locator, found: list[_Found]) -> Iterator[Row | Rejected]:
    """Read the lists, and then the clips that none of them names, since a list may lie in a folder beside its audio."""
    bare = [folder for folder, layout, _ in found if layout is CLIPS]
    listed: set[str] = set()
    num_rows = 0
    for folder, layout, names in found:
        own = folder.child("")  # Its listings go once it is read.
        for row in (row for name in names if layout for row in layout.read(locator, own, name)):
            num_rows += 1
            if bare and isinstance(row, Row):
                listed.add(row.audio_file)
            yield row
    lacks_text = not num_rows and not bare
    for folder in (folder.child("") for folder in bare):
        for name in (name for name in folder.audio_files if folder.source(name) not in listed):
            for row in CLIPS.read(locator, folder, name):
                lacks_text = lacks_text or (isinstance(row, Row) and not row.text)
                yield row
    if lacks_text:
        unread = (name for folder, layout, _ in found if layout in (None, CLIPS) for name in _unread_texts(folder))
        named = list(itertools.islice(unread, _MAX_NAMED))
        if named and not num_rows and not bare:
            raise SwaraError(f"No clips were found in {locator.root}. These were not read: {', '.join(named)}.")
        yield from (Rejected(name, 1, _UNREAD) for name in named)


def _unread_texts(folder: Folder) -> Iterator[str]:
    """Yield the files of a folder that may hold transcripts, and lie beside no clip of their name."""
    stems = {name.partition(".")[0].casefold() for name in folder.audio_files}
    for name in folder.files:
        is_sidecar = name.lower().endswith((".txt", ".lab")) and name.partition(".")[0].casefold() in stems
        if _LIKE_TRANSCRIPTS.fullmatch(name) and not is_sidecar:
            yield folder.source(name)
