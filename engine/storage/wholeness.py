"""Tells a file that was cut short or emptied, from its first and last bytes alone."""

import os
from pathlib import Path

import safetensors

_PNG_END = b"IEND\xaeB`\x82"


def is_whole(path: Path) -> bool:
    """Return whether a WAV, PNG or safetensors file of Swara's own is there, and as long as it says."""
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
