"""What Swara knows of a training task without loading torch. Presets, forecasts, lists and cards draw on this."""

from dataclasses import dataclass
from typing import Protocol

from engine.models.record import ModelRecord
from engine.models.registry import model_trained_by


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a run roughly takes, for the forecast before a launch."""

    num_parameters: int  # Those that are trained, and so saved.
    memory_gb: float  # With one clip in a batch.
    cache_bytes_per_s: int  # For each second of speech.
    min_speech_s: float = 0.0  # Less makes no good voice.
    advised_speech_s: float = 0.0  # Less is likely to be memorised.


class TaskOptions(Protocol):
    """A frozen dataclass of settings. They are the keys of the task's own table in a preset."""

    @property
    def batch_scale(self) -> float:
        """Return the factor by which the automatic batch is scaled."""

    def needs(self) -> Needs:
        """Estimate what a run takes."""


@dataclass(frozen=True, kw_only=True)
class TaskRecord:
    """One thing that can be trained. `building.make_task` builds it."""

    name: str  # What a preset gives as its `task`, and what its checkpoints store.
    options: type[TaskOptions]
    usage: str  # The command on a published checkpoint's card, with `{repo}` for the repository.
    pipeline_tag: str = "text-to-speech"  # The Hub's name for what its checkpoints do.
    own_settings: tuple[str, ...] = ()  # Fields of `TrainConfig` that are refused for tasks that do not list them.
    one_speaker: bool = False  # True if it learns one voice, from clips.
    whole_clips: bool = False  # True if it learns from whole clips and not crops, so that frames size its batches.
    min_steps: int = 0  # A time budget that comes to fewer has taught it too little to be of use.
    vocodes: bool = False  # True if its checkpoints say nothing but a recording, from its mels.
    transcribes: bool = False  # True if its checkpoints are recognisers, which can check a dataset.

    @property
    def model(self) -> ModelRecord | None:
        """Return the model that its checkpoints speak with, which names the task as `trained_by`."""
        return model_trained_by(self.name)

    @property
    def speaks(self) -> bool:
        """Return whether its checkpoints speak text."""
        return self.model is not None

    @property
    def makes_audio(self) -> bool:
        """Return whether its checkpoints can be listened to and scored."""
        return self.speaks or self.vocodes

    @property
    def languages(self) -> tuple[str, ...] | None:
        """Return the languages that it can learn from, or None for any."""
        model = self.model
        return model.languages if model and model.languages else None


def training_memory_gb(num_parameters: int) -> float:
    """Estimate the memory for a network that is trained whole: 1 GB, and 30 bytes for each parameter."""
    return 1 + 30 * num_parameters / 2**30
