"""Keeps one large model in memory at a time."""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress

if TYPE_CHECKING:
    import numpy as np

    from engine.models.controls import Controls
    from engine.models.protocol import Rendered, SpeechModel
    from engine.models.record import ModelRecord
    from engine.models.voice import Reference, Voice
    from engine.text.prepare import Chunk

_resident: dict[LargeModel, SpeechModel] = {}  # It has at most one entry.
_in_use = threading.RLock()


class LargeModel:
    """Stands for a large model, and loads it again if another has taken its place. Holding this holds no weights."""

    def __init__(self, record: ModelRecord, progress: Progress) -> None:
        self._record = record
        with self._loaded(progress) as model:
            self.base = model.base
            self.languages = model.languages
            self.max_chunk_chars = model.max_chunk_chars
            self.batch_size = model.batch_size

    def enrol(self, reference: Reference, progress: Progress, start: Voice | None = None) -> Mapping[str, np.ndarray]:
        with self._loaded(progress) as model:
            return model.enrol(reference, progress, start)

    def render(self, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> list[Rendered]:
        with self._loaded(ignore_progress) as model:
            if voice.base.weights_hash not in ("", model.base.weights_hash):
                raise SwaraError(
                    f"The voice {voice.name!r} was cloned with other weights of {self._record.title} than these. "
                    "Use those weights, or clone it again."
                )
            return model.render(chunks, voice, controls)

    @contextmanager
    def _loaded(self, progress: Progress) -> Iterator[SpeechModel]:
        """Give one thread the model, and turn a failure in its maker's code into a SwaraError."""
        from engine.runtime.device import is_out_of_memory

        title = self._record.title
        with _in_use:
            try:
                if self not in _resident:
                    free_large_model()
                    progress(0.0, f"Loading {title}")
                    _resident[self] = self._record.load(None, progress)
                yield _resident[self]
            except SwaraError:
                raise
            except Exception as error:  # Another project's code may raise anything.
                if is_out_of_memory(error):
                    raise SwaraError(f"{title} ran out of memory. Close other programs, or use another.") from error
                cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
                raise SwaraError(f"{title} failed ({cause}). Its files or the voice may be damaged.") from error


def free_large_model() -> None:
    """Free the memory of the large model that is loaded, if one is."""
    with _in_use:
        if not _resident:
            return
        import torch

        from engine.runtime.device import return_freed_memory

        _resident.clear()
        gc.collect()
        torch.cuda.empty_cache()
        if torch.backends.mps.is_available():
            torch.mps.empty_cache()
        return_freed_memory()
