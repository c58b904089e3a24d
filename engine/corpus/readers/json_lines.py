"""Reads a manifest with one JSON object on each line."""

import functools
import json
from collections.abc import Iterator
from typing import Any

from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row, fields_named
from engine.errors import SwaraError


def read_json_lines(locator: Locator, source: str) -> Iterator[Row | Rejected]:
    for index, (number, line) in enumerate(numbered_lines(locator.root / source)):
        if index == 0 and (line.lstrip().startswith("[") or line.strip() == "{"):
            raise SwaraError(f"{source} is one JSON document. Save it as JSON Lines: one object on each line.")
        try:
            record = json.loads(line.strip().removesuffix(","))
        except (ValueError, RecursionError) as error:
            yield Rejected(source, number, f"The line is not valid JSON ({error}).")
            continue
        if isinstance(record, dict):
            yield _row(locator, source, number, record)
        else:
            yield Rejected(source, number, "The line is not a JSON object.")


def _row(locator: Locator, source: str, number: int, record: dict[str, Any]) -> Row | Rejected:
    if "text_aligned" in record:
        raise SwaraError(
            f"{source} lists long recordings, which are read in windows and not as clips. Give it to a flow, vocoder "
            "or ctc run in the Train tab, or to the loader benchmark."
        )
    if record.get("offset"):
        return Rejected(source, number, "The row is a part of a longer file (it has an offset). Slice that file first.")
    values = [value.get("path") if isinstance(value, dict) else value for value in record.values()]
    fields = {}
    for field, positions in _fields_named(tuple(record)).items():
        value = next((values[position] for position in positions if values[position] not in (None, "")), "")
        if isinstance(value, list | dict | bool):
            return Rejected(source, number, f"The {field} is {json.dumps(value)[:40]}, where text was expected.")
        fields[field] = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return locator.row(source, number, fields)


@functools.lru_cache(maxsize=64)
def _fields_named(keys: tuple[str, ...]) -> dict[str, list[int]]:
    return fields_named(list(keys))
