"""Each task's own settings and rough needs. They are apart from the tasks, so that reading them loads no torch."""

from dataclasses import dataclass
from typing import Any

from engine.models.flow.sizes import FlowSizes
from engine.runtime.settings import setting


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
class FlowOptions(FlowSizes):
    guided_steps: int = setting(300, "steps for which the alignment is drawn towards an even pace")
    vocoder_width: int = setting(256, "of the vocoder that train_vocoder makes", low=8, high=4096)
    vocoder_depth: int = setting(6, "blocks in that vocoder", low=1, high=64)

    @property
    def batch_scale(self) -> float:
        return min(4.0, (1024 * 14 / (self.width * self.depth)) ** 0.5)

    def needs(self, clip_s: float) -> Needs:
        transformer = self.width**2 * (self.depth * (4 + 2 * self.expansion) + 6)
        count = transformer + self.text_width**2 * (4 * (self.text_depth + self.sketch_depth) + 14) + 100_000
        num_tokens = 47 * clip_s + 328 / self.reference_frames
        return Needs(count, 1 + 30 * count / 2**30, 0.4 + 10 * count * num_tokens / 1e9, 16_000)


@dataclass(frozen=True)
class VocoderOptions:
    width: int = setting(256, "channels", low=8, high=4096)
    depth: int = setting(6, "blocks", low=1, high=64)
    plain_steps: int = setting(1000, "steps on the spectral loss alone, before the critic joins")
    batch_scale = 4.0

    def needs(self, clip_s: float) -> Needs:
        count = self.width**2 * (6 * self.depth + 4) + 3600 * self.width
        return Needs(count, 1 + 30 * count / 2**30, 0.5 + 500 * count / 1e9, 64_000)


@dataclass(frozen=True)
class CtcOptions:
    encoder: str = setting("base", "mel, or the Whisper model whose encoder is used: a size, a folder or a Hub name")
    width: int = setting(256, "channels", low=8, high=4096)
    depth: int = setting(4, "blocks", low=1, high=64)
    dropout: float = setting(0.15, "of the input and in each block", high=0.9)
    batch_scale = 4.0

    def needs(self, clip_s: float) -> Needs:
        count = self.width**2 * 4 * self.depth + 600 * self.width
        return Needs(count, 1 + 30 * count / 2**30, 0.1 + 600 * count * clip_s / 1e9, 52_000)


@dataclass(frozen=True)
class TaskEntry:
    options: Any  # A dataclass of settings, with `needs(clip_s)`, and `batch_scale` for `Hardware.batch_size`.
    builder: str  # module:function, which takes a `Setup`.
    languages: tuple[str, ...] | None = None  # None for any.
    one_speaker: bool = False


TASKS = {
    "finetune": TaskEntry(FinetuneOptions, "engine.training.tasks.finetune.task:from_dataset", ("en", "hi"), True),
    "flow": TaskEntry(FlowOptions, "engine.training.tasks.flow.task:FlowTask"),
    "vocoder": TaskEntry(VocoderOptions, "engine.training.tasks.vocoder.task:VocoderTask"),
    "ctc": TaskEntry(CtcOptions, "engine.training.tasks.ctc.task:CtcTask"),
}
