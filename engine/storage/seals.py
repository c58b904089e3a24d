"""Finds damage in a large cached file without reading all of it at each start.

A seal is a sidecar file. It has the file's checksum, which is compared when the file's time has changed, and a
checksum of pages spread over it, which is compared every time.
"""

import json
import zlib
from contextlib import suppress
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.atomic import write_bytes
from engine.storage.integrity import file_checksum

_NUM_PAGES = 256
_PAGE_BYTES = 1024


def seal(path: Path) -> None:
    """Store the checksums of a file that has just been written."""
    _write(path, file_checksum(path))


def is_sealed(path: Path, read_all: bool = False) -> bool:
    """Return whether a file matches its stored checksums. `read_all` compares all of it, whatever its time."""
    try:
        checksum, sampled, modified_ns = json.loads(_seal_of(path).read_bytes())
        if sampled != _checksum_of_pages(path):
            return False
        if modified_ns == path.stat().st_mtime_ns and not read_all:
            return True
        if checksum != file_checksum(path):
            _seal_of(path).unlink()
            return False
    except (OSError, ValueError, TypeError):
        return False
    with suppress(SwaraError):
        _write(path, checksum)
    return True


def _write(path: Path, checksum: str) -> None:
    write_bytes(_seal_of(path), json.dumps([checksum, _checksum_of_pages(path), path.stat().st_mtime_ns]).encode())


def _checksum_of_pages(path: Path) -> int:
    size = path.stat().st_size
    checksum = size & 0xFFFFFFFF
    with path.open("rb", buffering=0) as file:
        for page in range(_NUM_PAGES):
            file.seek(size * page // _NUM_PAGES)
            checksum = zlib.crc32(file.read(_PAGE_BYTES), checksum)
    return checksum


def _seal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.seal")
