"""Checksums of files and of values."""

import hashlib
from pathlib import Path


def file_checksum(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal. Voices, checkpoints and slicing journals store it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_checksum(value: object, num_digits: int) -> str:
    """Return the start of the SHA-256 of a value's `repr`. Takes, books and batches are found again by it."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:num_digits]
