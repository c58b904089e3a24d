"""Checksums of files and of values."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


def file_checksum(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal. Voices, checkpoints and slicing journals store it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_checksum(value: object, num_digits: int) -> str:
    """Return the start of the SHA-256 of a value's `repr`. Takes, books and batches are found again by it."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:num_digits]


def arrays_checksum(arrays: Mapping[str, "np.ndarray"]) -> str:
    """Return a checksum of named arrays, for the header of the file that holds them."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:16]
