"""A list of clips that is in no named layout. It may have any name, and without a header its columns are guessed."""

from collections.abc import Iterable

from engine.corpus.layouts.folder import JSON_SUFFIXES, Folder
from engine.corpus.layouts.json_lines import JSON_LINES
from engine.corpus.layouts.record import Layout
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row
from engine.corpus.readers.tables import read_table


def _recognise(folder: Folder) -> list[str]:
    return folder.tables


def _read(locator: Locator, folder: Folder, name: str) -> Iterable[Row | Rejected]:
    if name.lower().endswith(JSON_SUFFIXES):
        return JSON_LINES.read(locator, folder, name)
    return read_table(locator, folder.source(name))


ANY_TABLE = Layout("any other table", _recognise, _read, is_guess=True)
