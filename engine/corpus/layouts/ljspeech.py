"""LJSpeech: a `metadata.csv` of `id|raw text|normalised text` with no header, beside `wavs/ID.wav`."""

from collections.abc import Iterator

from engine.corpus.layouts.folder import Folder
from engine.corpus.layouts.record import Layout
from engine.corpus.readers.columns import Columns
from engine.corpus.readers.lines import split_cells
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row
from engine.corpus.readers.tables import SAMPLE_LINES, read_table

_COLUMNS = Columns("|", 3, {"audio": [0], "text": [2, 1]})  # The raw text serves where the normalised one is blank.


def _recognise(folder: Folder) -> list[str]:
    if all(_is_ljspeech(folder, name) for name in folder.usual_tables):
        return folder.usual_tables
    return []


def _is_ljspeech(folder: Folder, name: str) -> bool:
    """Look for rows of three cells that say their text twice, as normalising leaves most texts unchanged."""
    rows = [split_cells(line, "|") for line in folder.lines(name, SAMPLE_LINES)]
    if not rows or any(len(row) != _COLUMNS.count for row in rows) or folder.header(name):
        return False
    num_unchanged = sum(raw == normalised and " " in raw.strip() for _, raw, normalised in rows)
    return num_unchanged >= len(rows) / 2


def _read(locator: Locator, folder: Folder, name: str) -> Iterator[Row | Rejected]:
    return read_table(locator, folder.source(name), _COLUMNS)


LJSPEECH = Layout("LJSpeech", _recognise, _read)
