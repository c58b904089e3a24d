"""What every kind of speech model offers. Nothing above this layer asks which kind it holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from engine.audio.spec import Samples
from engine.models.controls import Controls
from engine.models.voice import BaseModel, Reference, Voice
from engine.runtime.progress import Progress
from engine.text.prepare import Chunk


@dataclass(frozen=True)
class TimedWord:
    text: str
    start_s: float
    end_s: float


@dataclass(frozen=True, eq=False)
class Rendered:
    """One chunk's speech, with little silence at either end."""

    samples: Samples
    words: tuple[TimedWord, ...]  # Empty if the model does not know their times.
    doubt: str = ""  # Why it may not say its text, as a clause.


class SpeechModel(Protocol):
    """A loaded model. What can be said of it without loading it is in its `ModelRecord`."""

    base: BaseModel
    languages: tuple[str, ...]
    max_chunk_chars: int
    batch_size: int  # How many chunks it gains from being given at once.

    def enrol(self, reference: Reference, progress: Progress, start: Voice | None = None) -> Mapping[str, np.ndarray]:
        """Return what a `Voice` must hold to sound like `reference`. What training gave to `start` is kept."""

    def render(self, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> list[Rendered]:
        """Speak each chunk in `voice`."""


@runtime_checkable
class ActingModel(Protocol):
    """A speech model that can also follow a performance."""

    def act(self, performance: Samples, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> Rendered:
        """Say the chunks in `voice` with a recording's timing, melody and stress. The result is as long as it."""
