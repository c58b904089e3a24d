"""A manifest with one JSON object on each line, as NeMo and unpacked Parquet shards have."""

import functools
import json
from collections.abc import Iterator
from typing import Any

from engine.corpus.layouts.folder import JSON_SUFFIXES, Folder
from engine.corpus.layouts.record import Layout
from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import BadRow, Rejected, Row, fields_named
from engine.errors import SwaraError

_fields_named = functools.lru_cache(maxsize=64)(fields_named)  # Most lines of a file have the same keys.


def _recognise(folder: Folder) -> list[str]:
    if all(name.lower().endswith(JSON_SUFFIXES) for name in folder.usual_tables):
        return folder.usual_tables
    return []


def _read(locator: Locator, folder: Folder, name: str) -> Iterator[Row | Rejected]:
    source = folder.source(name)
    for index, (number, line) in enumerate(numbered_lines(folder.path / name)):
        if index == 0 and (line.lstrip().startswith("[") or line.strip() == "{"):
            raise SwaraError(f"{source} is one JSON document. Save it as JSON Lines: one object on each line.")
        try:
            record = _parse_line(line)
            if "text_aligned" in record:
                raise SwaraError(
                    f"{source} lists long recordings, which are read in windows and not as clips. Give it to a run "
                    "that trains from scratch in the Train tab, or to the loader benchmark."
                )
            yield locator.row(source, number, _fields(record))
        except BadRow as error:
            yield Rejected(source, number, str(error))


def _parse_line(line: str) -> dict[str, Any]:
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


JSON_LINES = Layout("JSON Lines", _recognise, _read)
