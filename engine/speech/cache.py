"""Chunks that were spoken before, so that an edited text renders only what changed."""

import hashlib
import tempfile
import threading
from typing import IO

import numpy as np

from engine.models.protocol import Rendered, TimedWord
from engine.models.voice import Voice

_MAX_BYTES = 2**30  # Three hours of speech.


def fingerprint(voice: Voice) -> bytes:
    """It is the same for voices that sound the same, whatever their names."""
    digest = hashlib.sha256(repr((voice.base.kind, voice.base.weights_hash)).encode())
    for name, value in sorted(voice.fitted.items()):
        digest.update(repr((name, value.dtype, value.shape)).encode() + value.tobytes())
    return digest.digest()


class Recall:
    """The audio is in a file with no name, so it takes no memory and goes with the process. When full, it restarts."""

    def __init__(self, max_bytes: int = _MAX_BYTES) -> None:
        self._max_bytes, self._end, self._lock = max_bytes, 0, threading.Lock()
        self._file: IO[bytes] | None = None
        self._places: dict[object, tuple[int, int, tuple[TimedWord, ...]]] = {}

    def get(self, key: object) -> Rendered | None:
        with self._lock:
            if self._file is None or key not in self._places:
                return None
            start, size, words = self._places[key]
            self._file.seek(start)
            return Rendered(np.frombuffer(self._file.read(size), np.float32).copy(), words)

    def put(self, key: object, rendered: Rendered) -> None:
        data = rendered.samples.astype(np.float32).tobytes()
        with self._lock:
            if self._end + len(data) > self._max_bytes:
                self._end, self._places = 0, {}
            try:
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                self._file.seek(self._end)
                if self._file.write(data) != len(data):
                    return
            except OSError:  # A full disk costs time, and no speech.
                return
            self._places[key] = self._end, len(data), rendered.words
            self._end += len(data)
