"""Mozilla's Common Voice: `validated.tsv`, or else the tables of its splits, beside a folder of clips."""

from collections.abc import Iterator

from engine.corpus.layouts.folder import Folder
from engine.corpus.layouts.record import Layout
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row
from engine.corpus.readers.tables import read_table

_COLUMNS = {"client_id", "path", "sentence"}  # Every release has these. The others, and their order, have changed.


def _recognise(folder: Folder) -> list[str]:
    for name in folder.usual_tables:
        columns = folder.header(name)
        if columns is None or not _COLUMNS.issubset(columns.header):
            return []
    return folder.usual_tables


def _read(locator: Locator, folder: Folder, name: str) -> Iterator[Row | Rejected]:
    return read_table(locator, folder.source(name))


COMMON_VOICE = Layout("Common Voice", _recognise, _read)
