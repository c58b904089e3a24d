"""What one visitor is looking at in the Dataset tab."""

import sqlite3
from dataclasses import dataclass, field

from engine.audio.io.decode import decode
from engine.audio.spec import Samples, to_samples
from engine.corpus.dataset import Dataset, load_dataset
from engine.corpus.queries import Filter, read_clip
from engine.errors import SwaraError


@dataclass(frozen=True)
class Selection:
    """The chosen dataset, the filter and page of its table, and the clip that was clicked."""

    dataset_name: str | None = None
    filter: Filter = field(default_factory=Filter)
    page: int = 0
    clip_id: int | None = None

    def dataset(self) -> Dataset:
        if self.dataset_name is None:
            raise SwaraError("Choose a dataset first.")
        return load_dataset(self.dataset_name)

    def clip(self) -> sqlite3.Row:
        if self.clip_id is None:
            raise SwaraError("Click a clip in the table first.")
        return read_clip(self.dataset(), self.clip_id)

    def clip_samples(self, max_duration_s: float) -> Samples:
        """Return the start of the clip's audio."""
        path = self.dataset().root / self.clip()["audio_file"]
        return decode(path).samples[: to_samples(max_duration_s)]
