"""Each task's own settings and rough needs. They are apart from the tasks, so that reading them loads no torch."""

from dataclasses import dataclass
from typing import Any

from engine.training.settings import setting


@dataclass(frozen=True)
class Needs:
    """For the forecast before a launch."""

    num_parameters: int  # Those that are trained, and so saved.
    memory_gb: float  # With one clip in a batch.
    gflop_per_clip: float  # In the time that a large matrix product would take.
    cache_bytes_per_s: int  # For each second of speech.


@dataclass(frozen=True)
class FinetuneOptions:
    rank: int = setting(16, "the rank of each layer's change", low=1, high=64)
    crop_s: float = setting(1.8, "how much of a clip the waveform generator hears in a step", low=0.3, high=6)
    speech_minutes: float = setting(60.0, "the most speech to learn from", low=0.05, high=240)
    prosody: bool = setting(True, "also learn timing and intonation, which takes a minute or more of speech")
    timbre_filter: bool = setting(True, "fit the timbre filter to each checkpoint")
    batch_scale = 0.25

    def needs(self, clip_s: float) -> Needs:
        return Needs(85_000 * self.rank + 100_000, 3.0, 40 + 90 * self.crop_s, 1_000)


@dataclass(frozen=True)
class TaskEntry:
    options: Any  # A dataclass of settings, with `needs(clip_s)`, and `batch_scale` for `Hardware.batch_size`.
    builder: str  # module:function, which takes a `Setup`.
    languages: tuple[str, ...] | None = None  # None for any.
    one_speaker: bool = False


TASKS = {
    "finetune": TaskEntry(FinetuneOptions, "engine.training.tasks.finetune:from_dataset", ("en", "hi"), True),
}
