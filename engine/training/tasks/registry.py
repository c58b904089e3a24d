"""The training tasks, with the settings of each. Presets, plans, lists and cards read this without loading torch."""

from dataclasses import dataclass
from typing import Any, Protocol

from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.summary import FINETUNE_S
from engine.errors import SwaraError
from engine.models.f5.catalogue import TASK as F5_TASK
from engine.models.f5.sizes import F5Sizes
from engine.models.flow.sizes import FlowSizes
from engine.models.record import ModelRecord
from engine.models.registry import model_trained_by
from engine.runtime.settings import setting
from engine.text.quoting import counted

_VOCOS_PARAMETERS = 14_000_000
_ZERO_SHOT_SETTINGS = ("hold_out_speakers", "judged_takes", "prompts", "gradient_checkpointing")


@dataclass(frozen=True)
class Start:
    """What a run begins with, as far as its size depends on that."""

    origin: dict[str, Any] | None = None  # The `model` of the checkpoint that it goes on from or starts from.
    resumes: bool = False
    method: str = "auto"
    card_gb: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a run roughly takes, for the forecast before a launch."""

    num_parameters: int  # Those that are trained, and so saved.
    cache_bytes_per_s: int  # For each second of speech.
    frozen_gb: float = 0.0  # Memory for the pretrained models that it trains through.
    frozen_bytes: int = 0  # Of the pretrained weights that each checkpoint carries.
    min_speech_s: float = 0.0  # Less makes no good voice.
    advised_speech_s: float = 0.0  # Less is likely to be memorised.

    @property
    def memory_gb(self) -> float:
        """Return the memory with one clip in a batch: 1 GB, the frozen models, and 30 bytes for each parameter."""
        return 1 + self.frozen_gb + 30 * self.num_parameters / 2**30


class TaskOptions(Protocol):
    """A frozen dataclass of settings. They are the keys of the task's own table in a preset."""

    @property
    def batch_scale(self) -> float:
        """Return the factor by which the automatic batch is scaled."""

    def needs(self, start: Start) -> Needs:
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
    is_zero_shot: bool = False  # True if it learns to clone anyone, and so is judged on speakers whom it has not heard.
    is_pretrained: bool = False  # True if it can only start from a checkpoint.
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


@dataclass(frozen=True)
class FinetuneOptions:
    """The keys of a preset's [finetune] table."""

    rank: int = setting(16, "the rank of the LoRA adapters", low=1, high=64)
    crop_s: float = setting(1.8, "how much of a clip the waveform generator trains on in a step", low=0.3, high=6)
    speech_minutes: float = setting(60.0, "the most speech to learn from", low=0.05, high=240)
    prosody: bool = setting(True, "also learn timing and intonation")
    whole_generator: bool = setting(
        True, "also adapt the generator's costliest layers, which a short clip has no use for"
    )
    feature_loss: bool = setting(False, "add a wav2vec2 feature loss, which is slower and gives a closer voice")
    timbre_filter: bool = setting(True, "fit the timbre filter to each checkpoint")
    batch_scale = 0.25

    def needs(self, start: Start) -> Needs:
        return Needs(
            num_parameters=85_000 * self.rank + 100_000,
            frozen_gb=2.0,
            cache_bytes_per_s=1_000,
            min_speech_s=min(FINETUNE_S, 60 * self.speech_minutes),
        )


FINETUNE = TaskRecord(
    name="finetune",
    options=FinetuneOptions,
    usage='swara speak --voice {repo} --text "Hello." --out hello.wav',
    one_speaker=True,
    min_steps=30,
)


@dataclass(frozen=True)
class FlowOptions(FlowSizes):
    """The keys of a preset's [flow] table."""

    guided_steps: int = setting(300, "steps for which the alignment is drawn towards an even pace")
    vocos: bool = setting(False, "speak through Vocos, unless the run or its starting checkpoint has another vocoder")
    vocoder_width: int = setting(256, "of the vocoder that train_vocoder makes", low=8, high=4096)
    vocoder_depth: int = setting(6, "blocks in that vocoder", low=1, high=64)

    @property
    def batch_scale(self) -> float:
        """Return 1 at the full size, and up to 4 for a smaller transformer."""
        return min(4.0, (1024 * 14 / (self.width * self.depth)) ** 0.5)

    def needs(self, start: Start) -> Needs:
        in_transformer = self.width**2 * (self.depth * (4 + 2 * self.expansion) + 6)
        in_text_blocks = self.text_width**2 * (4 * (self.text_depth + self.sketch_depth) + 30)
        num_parameters = in_transformer + in_text_blocks + 1_400 * (self.width + self.text_width)
        return Needs(
            num_parameters=num_parameters,
            cache_bytes_per_s=16_000,
            advised_speech_s=1000 * num_parameters / 1e6,  # About 50 hours for the full size.
        )


FLOW = TaskRecord(
    name="flow",
    options=FlowOptions,
    whole_clips=True,
    usage='swara speak --checkpoint {repo} --reference clip.wav --consent --text "Hello." --out a.wav',
    own_settings=("train_vocoder", "vocoder_from", *_ZERO_SHOT_SETTINGS),
    is_zero_shot=True,
)


@dataclass(frozen=True)
class F5Options:
    """The keys of a preset's [f5] table."""

    rank: int = setting(32, "the rank of LoRA, if that is the method", low=1, high=256)
    batch_scale = 0.375  # On a large card, that is the 38,400 frames of F5-TTS's own recipe.

    def lora_rank(self, start: Start) -> int:
        """Return the rank of the LoRA that a run trains, or 0 if it trains every weight."""
        assert start.origin is not None
        stored_rank = int(start.origin.get("lora_rank", 0))
        if start.method == "auto" and start.resumes:
            return stored_rank
        whole_gb = Needs(num_parameters=F5Sizes(**start.origin["sizes"]).num_parameters, cache_bytes_per_s=0).memory_gb
        is_whole = start.method == "whole" or (start.method == "auto" and start.card_gb >= 2 * whole_gb)
        return 0 if is_whole else self.rank

    def needs(self, start: Start) -> Needs:
        assert start.origin is not None
        sizes = F5Sizes(**start.origin["sizes"])
        rank = self.lora_rank(start)
        num_trained = sizes.num_lora_parameters(rank) + sizes.num_text_parameters if rank else sizes.num_parameters
        frozen_bytes = 4 * (sizes.num_parameters * bool(rank) + _VOCOS_PARAMETERS)
        return Needs(
            num_parameters=num_trained,
            cache_bytes_per_s=19_000,
            frozen_gb=3 * frozen_bytes / 2**30,  # With their copies in half precision, and to speak samples with.
            frozen_bytes=frozen_bytes,
        )


F5 = TaskRecord(
    name=F5_TASK,
    options=F5Options,
    whole_clips=True,
    usage=FLOW.usage,
    own_settings=("method", *_ZERO_SHOT_SETTINGS),
    is_zero_shot=True,
    is_pretrained=True,
)


@dataclass(frozen=True)
class VocoderOptions:
    """The keys of a preset's [vocoder] table."""

    width: int = setting(256, "channels", low=8, high=4096)
    depth: int = setting(6, "blocks", low=1, high=64)
    plain_steps: int = setting(1000, "steps on the spectral loss alone, before the discriminator joins")
    batch_scale = 4.0

    def needs(self, start: Start) -> Needs:
        num_parameters = self.width**2 * (6 * self.depth + 4) + 3600 * self.width
        return Needs(num_parameters=num_parameters, cache_bytes_per_s=64_000)


VOCODER = TaskRecord(
    name="vocoder",
    options=VocoderOptions,
    usage="swara train --preset flow-tiny --data_dir PATH --run NAME --vocoder_from {repo}",
    vocodes=True,
)


@dataclass(frozen=True)
class CtcOptions:
    """The keys of a preset's [ctc] table."""

    encoder: str = setting("base", "mel, or the Whisper model whose encoder is used: a size, a folder or a Hub name")
    width: int = setting(256, "channels", low=8, high=4096)
    depth: int = setting(4, "blocks", low=1, high=64)
    dropout: float = setting(0.15, "of the input and in each block", high=0.9)
    batch_scale = 4.0

    def needs(self, start: Start) -> Needs:
        num_parameters = self.width**2 * 4 * self.depth + 600 * self.width
        return Needs(num_parameters=num_parameters, cache_bytes_per_s=52_000)


CTC = TaskRecord(
    name="ctc",
    options=CtcOptions,
    whole_clips=True,
    usage="swara dataset check PATH --recogniser {repo}",
    pipeline_tag="automatic-speech-recognition",
    transcribes=True,
)


TASKS: dict[str, TaskRecord] = {record.name: record for record in (FINETUNE, FLOW, F5, VOCODER, CTC)}


def task_of(checkpoint: Checkpoint) -> TaskRecord:
    """Return the record of the task that made a checkpoint, or refuse one that this Swara does not know."""
    name = checkpoint.manifest.task
    if name not in TASKS:
        raise SwaraError(f"{checkpoint.label} is of the task {name!r}, which this Swara lacks. Update Swara.")
    return TASKS[name]


def speaks(checkpoint: Checkpoint) -> bool:
    """Return whether a checkpoint speaks text. One of an unknown task does not."""
    record = TASKS.get(checkpoint.manifest.task)
    return record is not None and record.speaks


def transcribes(checkpoint: Checkpoint) -> bool:
    """Return whether a checkpoint is a recogniser. One of an unknown task is not."""
    record = TASKS.get(checkpoint.manifest.task)
    return record is not None and record.transcribes


def too_little_learned(task: str, budget_steps: int) -> str | None:
    """Return a sentence that says so, if a run's time ran out before it could learn anything of use."""
    min_steps = TASKS[task].min_steps if task in TASKS else 0
    if not 0 < budget_steps < min_steps:
        return None
    return (
        f"Too little was learned: the time allowed only {counted(budget_steps, 'step')}, "
        f"and it takes at least {min_steps}. Run it again with more minutes, when the computer is less busy."
    )
