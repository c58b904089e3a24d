"""The record of the vocoder task, which learns to turn mels into a waveform."""

from dataclasses import dataclass

from engine.runtime.settings import setting
from engine.training.tasks.record import Needs, TaskRecord, training_memory_gb


@dataclass(frozen=True)
class VocoderOptions:
    """The keys of a preset's [vocoder] table."""

    width: int = setting(256, "channels", low=8, high=4096)
    depth: int = setting(6, "blocks", low=1, high=64)
    plain_steps: int = setting(1000, "steps on the spectral loss alone, before the discriminator joins")
    batch_scale = 4.0

    def needs(self) -> Needs:
        num_parameters = self.width**2 * (6 * self.depth + 4) + 3600 * self.width
        return Needs(
            num_parameters=num_parameters,
            memory_gb=training_memory_gb(num_parameters),
            cache_bytes_per_s=64_000,
        )


VOCODER = TaskRecord(
    name="vocoder",
    options=VocoderOptions,
    usage="swara train --preset flow-tiny --data_dir PATH --run NAME --vocoder_from {repo}",
    vocodes=True,
)
