"""The tables and small models that ship with Swara for reading text. Each is JSON, compressed."""

import functools
import gzip
import json
from typing import Any

from engine.storage.atomic import write_bytes
from engine.storage.workspace import shipped


@functools.cache
def load_table(name: str) -> Any:
    """Return a shipped table, reading it on first use."""
    return json.loads(gzip.decompress((shipped("assets") / f"{name}.json.gz").read_bytes()))


def save_table(name: str, table: Any) -> None:
    """Write a table into the checkout's assets. The same table gives the same bytes."""
    text = json.dumps(table, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    write_bytes(shipped("assets") / f"{name}.json.gz", gzip.compress(text.encode(), mtime=0))
