"""Swara's own layout, and Hugging Face's audiofolder: a `metadata.csv` whose header names its columns."""

from collections.abc import Iterator

from engine.corpus.layouts.folder import Folder
from engine.corpus.layouts.record import Layout
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row
from engine.corpus.readers.tables import read_table


def _recognise(folder: Folder) -> list[str]:
    if all(folder.header(name) for name in folder.usual_tables):
        return folder.usual_tables
    return []


def _read(locator: Locator, folder: Folder, name: str) -> Iterator[Row | Rejected]:
    return read_table(locator, folder.source(name))


NATIVE = Layout("metadata.csv with a header", _recognise, _read)
