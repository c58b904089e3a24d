"""The record of the CTC task, which trains a small recogniser."""

from dataclasses import dataclass

from engine.runtime.settings import setting
from engine.training.tasks.record import Needs, TaskRecord, training_memory_gb


@dataclass(frozen=True)
class CtcOptions:
    """The keys of a preset's [ctc] table."""

    encoder: str = setting("base", "mel, or the Whisper model whose encoder is used: a size, a folder or a Hub name")
    width: int = setting(256, "channels", low=8, high=4096)
    depth: int = setting(4, "blocks", low=1, high=64)
    dropout: float = setting(0.15, "of the input and in each block", high=0.9)
    batch_scale = 4.0

    def needs(self) -> Needs:
        num_parameters = self.width**2 * 4 * self.depth + 600 * self.width
        return Needs(
            num_parameters=num_parameters,
            memory_gb=training_memory_gb(num_parameters),
            cache_bytes_per_s=52_000,
        )


CTC = TaskRecord(
    name="ctc",
    options=CtcOptions,
    whole_clips=True,
    usage="swara dataset check PATH --recogniser {repo}",
    pipeline_tag="automatic-speech-recognition",
    transcribes=True,
)
