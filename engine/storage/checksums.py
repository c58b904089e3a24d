"""Checksums of files."""

import hashlib
from pathlib import Path


def file_checksum(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal. Voices, checkpoints and slicing journals store it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
