"""The record of the flow task, which trains a speech model from nothing."""

from dataclasses import dataclass

from engine.models.flow.sizes import FlowSizes
from engine.runtime.settings import setting
from engine.training.tasks.record import Needs, TaskRecord, training_memory_gb


@dataclass(frozen=True)
class FlowOptions(FlowSizes):
    """The keys of a preset's [flow] table."""

    guided_steps: int = setting(300, "steps for which the alignment is drawn towards an even pace")
    vocoder_width: int = setting(256, "of the vocoder that train_vocoder makes", low=8, high=4096)
    vocoder_depth: int = setting(6, "blocks in that vocoder", low=1, high=64)

    @property
    def batch_scale(self) -> float:
        """Return 1 at the full size, and up to 4 for a smaller transformer."""
        return min(4.0, (1024 * 14 / (self.width * self.depth)) ** 0.5)

    def needs(self) -> Needs:
        in_transformer = self.width**2 * (self.depth * (4 + 2 * self.expansion) + 6)
        in_text_blocks = self.text_width**2 * (4 * (self.text_depth + self.sketch_depth) + 14)
        num_parameters = in_transformer + in_text_blocks + 100_000
        return Needs(
            num_parameters=num_parameters,
            memory_gb=training_memory_gb(num_parameters),
            cache_bytes_per_s=16_000,
            advised_speech_s=1000 * num_parameters / 1e6,  # About 50 hours for the full size.
        )


FLOW = TaskRecord(
    name="flow",
    options=FlowOptions,
    whole_clips=True,
    usage='swara speak --checkpoint {repo} --reference clip.wav --consent --text "Hello." --out a.wav',
    own_settings=("train_vocoder", "vocoder_from", "gradient_checkpointing"),
)
