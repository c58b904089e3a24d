"""The record of fine-tuning, which adapts Kokoro to one speaker."""

from dataclasses import dataclass

from engine.corpus.summary import FINETUNE_S
from engine.runtime.settings import setting
from engine.training.tasks.record import Needs, TaskRecord


@dataclass(frozen=True)
class FinetuneOptions:
    """The keys of a preset's [finetune] table."""

    rank: int = setting(16, "the rank of the LoRA adapters", low=1, high=64)
    crop_s: float = setting(1.8, "how much of a clip the waveform generator trains on in a step", low=0.3, high=6)
    speech_minutes: float = setting(60.0, "the most speech to learn from", low=0.05, high=240)
    prosody: bool = setting(True, "also learn timing and intonation, which takes a minute or more of speech")
    whole_generator: bool = setting(
        True, "also adapt the generator's costliest layers, which a short clip has no use for"
    )
    feature_loss: bool = setting(False, "add a wav2vec2 feature loss, which is slower and gives a closer voice")
    timbre_filter: bool = setting(True, "fit the timbre filter to each checkpoint")
    batch_scale = 0.25

    def needs(self) -> Needs:
        return Needs(
            num_parameters=85_000 * self.rank + 100_000,
            memory_gb=3.0,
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
