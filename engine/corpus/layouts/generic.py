"""The layouts that belong to no one corpus.

- `NATIVE`: Swara's own, and Hugging Face's audiofolder: a `metadata.csv` whose header names its columns.
- `JSON_LINES`: a manifest with one JSON object on each line, as NeMo and unpacked Parquet shards have.
- `ANY_TABLE`: a list of clips under any name. Without a header, its columns are guessed.
- `CLIPS`: no list. Each clip may have a text file beside it, and each subfolder of the dataset is a speaker.
"""

import functools
import json
from typing import Any

from engine.corpus.layouts.folder import Folder, Layout, Rows, is_json_name
from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.rows import AUDIO_FOLDERS, MAX_TEXT_CHARS, BadRow, Locator, Rejected, Row, fields_named
from engine.corpus.readers.tables import read_table
from engine.errors import SwaraError
from engine.storage.text_files import read_text

_TEXT_SUFFIXES = (".normalized.txt", ".txt", ".lab")
_NO_NAMES = (*AUDIO_FOLDERS, "data", "train", "dev", "val", "valid", "validation", "eval", "test")  # Of folders.
_fields_named = functools.lru_cache(maxsize=64)(fields_named)  # Most lines of a file have the same keys.


def _read_clips(locator: Locator, folder: Folder, name: str) -> Rows:
    speaker = next((part for part in folder.relative.split("/") if part.casefold() not in _NO_NAMES), "")
    yield row_with_sidecar(locator, folder.source(name), {"audio": name, "speaker": speaker}, folder, name)


def row_with_sidecar(locator: Locator, source: str, fields: dict[str, str], texts: Folder, name: str) -> Row | Rejected:
    """Return a clip's row, with the text that the folder `texts` has for the audio file `name`."""
    try:
        text = _read_sidecar(texts, name)
    except SwaraError as error:
        return Rejected(source, 1, str(error))
    return locator.row(source, 1, fields | {"text": text})


def _read_sidecar(folder: Folder, audio_name: str) -> str:
    """Return the text of `a.txt` or `a.wav.txt` for `a.wav`, or "" if it has no text file."""
    for stem in (audio_name.rpartition(".")[0], audio_name):
        for suffix in _TEXT_SUFFIXES:
            name = folder.files_by_folded_name.get(stem.casefold() + suffix)
            if name:
                return read_text(folder.path / name, 4 * MAX_TEXT_CHARS)
    return ""


def _read_json_lines(locator: Locator, folder: Folder, name: str) -> Rows:
    source = folder.source(name)
    for index, (number, line) in enumerate(numbered_lines(folder.path / name)):
        if index == 0 and (line.lstrip().startswith("[") or line.strip() == "{"):
            raise SwaraError(f"{source} is one JSON document. Save it as JSON Lines: one object on each line.")
        try:
            record = _parse_json_line(line)
            if "text_aligned" in record:
                raise SwaraError(
                    f"{source} lists long recordings, which are read in windows and not as clips. Give it to a run "
                    "that trains from scratch in the Train tab, or to the loader benchmark."
                )
            yield locator.row(source, number, _fields(record))
        except BadRow as error:
            yield Rejected(source, number, str(error))


def _parse_json_line(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line.strip().removesuffix(","))
    except (ValueError, RecursionError) as error:
        raise BadRow(f"The line is not valid JSON ({error}).") from error
    if not isinstance(record, dict):
        raise BadRow("The line is not a JSON object.")
    return record


def _fields(record: dict[str, Any]) -> dict[str, str]:
    """Take each field from the first of its keys that has a value. The keys differ from one manifest to the next."""
    if record.get("offset"):
        raise BadRow("The row is a part of a longer file (it has an offset). Slice that file first.")
    values = [value.get("path") if isinstance(value, dict) else value for value in record.values()]
    fields = {}
    for field, positions in _fields_named(tuple(record)).items():
        given = [values[position] for position in positions if values[position] not in (None, "")]
        fields[field] = _as_text(field, given[0]) if given else ""
    return fields


def _as_text(field: str, value: Any) -> str:
    if isinstance(value, list | dict | bool):
        raise BadRow(f"The {field} is {json.dumps(value)[:40]}, where text was expected.")
    if isinstance(value, float) and value.is_integer():  # pandas writes speaker 7 as 7.0.
        return str(int(value))
    return str(value)


def read_any_table(locator: Locator, folder: Folder, name: str) -> Rows:
    """Read JSON Lines, or a table whose columns are named by its header or else guessed."""
    if is_json_name(name):
        return _read_json_lines(locator, folder, name)
    return read_table(locator, folder.source(name))


NATIVE = Layout("metadata.csv with a header", lambda folder: folder.usual_tables_if(folder.header), read_any_table)
JSON_LINES = Layout("JSON Lines", lambda folder: folder.usual_tables_if(is_json_name), read_any_table)
ANY_TABLE = Layout("any other table", lambda folder: folder.tables, read_any_table)
CLIPS = Layout(
    "clips with or without text files", lambda folder: folder.audio_files, _read_clips, covers_subfolders=False
)
