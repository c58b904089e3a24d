"""Names a database file in the form that lets SQLite open it without creating it."""

import os
from pathlib import PurePath
from urllib.parse import quote


def sqlite_uri(path: PurePath, mode: str) -> str:
    """Return the URI of an absolute path. `mode` is `ro` or `rw`.

    `Path.as_uri` makes the server of a UNC path the URI's host, and SQLite refuses a host.
    """
    posix = path.as_posix()
    if not posix.startswith("/"):  # It starts with a drive.
        posix = f"/{posix}"
    return f"file://{quote(os.fsencode(posix), safe='/:')}?mode={mode}"
