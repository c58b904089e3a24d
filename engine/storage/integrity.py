"""Integrity checks: checksums of files and values, and a quick test for a file that was truncated."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors

if TYPE_CHECKING:
    import numpy as np


_PNG_END = b"IEND\xaeB`\x82"


def is_whole(path: Path) -> bool:
    """Return whether a WAV, PNG or safetensors file of Swara's own is there, and not truncated.

    It reads only the file's first and last bytes.
    """
    try:
        if path.suffix == ".safetensors":
            with safetensors.safe_open(path, "np"):
                return True
        with path.open("rb") as file:
            start = file.read(8)
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - len(_PNG_END)))
            end = file.read()
    except (OSError, safetensors.SafetensorError):
        return False
    if path.suffix == ".wav":
        return start[:4] == b"RIFF" and size >= 8 + int.from_bytes(start[4:], "little")
    if path.suffix == ".png":
        return end == _PNG_END
    return size > 0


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
