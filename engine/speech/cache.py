"""Chunks that were spoken before, so that an edited text renders only what changed."""

import tempfile
import threading
from dataclasses import dataclass
from typing import IO

import numpy as np

from engine.models.protocol import Rendered, TimedWord

_MAX_BYTES = 2**30  # Three hours of speech.


@dataclass(frozen=True)
class _Entry:
    offset: int
    num_bytes: int
    words: tuple[TimedWord, ...]
    doubt: str


class ChunkCache:
    """Keeps rendered chunks in a file with no name, which takes no memory and goes with the process.

    When the file is full, the cache starts again empty.
    """

    def __init__(self, max_bytes: int = _MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._num_bytes = 0
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._entries: dict[object, _Entry] = {}

    def get(self, key: object) -> Rendered | None:
        with self._lock:
            entry = self._entries.get(key)
            if self._file is None or entry is None:
                return None
            self._file.seek(entry.offset)
            samples = np.frombuffer(self._file.read(entry.num_bytes), np.float32)
            return Rendered(samples.copy(), entry.words, entry.doubt)

    def put(self, key: object, rendered: Rendered) -> None:
        data = rendered.samples.astype(np.float32).tobytes()
        with self._lock:
            if self._num_bytes + len(data) > self._max_bytes:
                self._num_bytes = 0
                self._entries = {}
            try:
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                self._file.seek(self._num_bytes)
                if self._file.write(data) != len(data):
                    return
            except OSError:  # A full disk costs time, and no speech.
                return
            self._entries[key] = _Entry(self._num_bytes, len(data), rendered.words, rendered.doubt)
            self._num_bytes += len(data)
