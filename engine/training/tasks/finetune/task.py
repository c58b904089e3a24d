"""The `finetune` task: Kokoro adapted to one speaker."""

import dataclasses
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.loading.sampler import Item
from engine.corpus.loading.selection import CLIP
from engine.errors import SwaraError
from engine.models.kokoro.cloning.enrolment import enrol
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.speaker import Speaker
from engine.models.registry import checkpoint_voice
from engine.runtime.device import to_device
from engine.runtime.progress import ignore_progress
from engine.text.languages.registry import get_language
from engine.training.previews import write_sample
from engine.training.task import Phase, Setup, Task
from engine.training.tasks.finetune.examples import Material, gather_material, load_kokoro
from engine.training.tasks.finetune.objective import Adaptation, EncodedExample

_FULL_FILTER_STEPS = 220
_LEAST_FILTER_STRENGTH = 0.6


class Finetune(Task):
    """Adapts Kokoro to the speaker of `material`. A checkpoint holds only the adapter, and the timbre filter."""

    save_cost = 3.0

    def __init__(self, setup: Setup, kokoro: KokoroModel, material: Material) -> None:
        self.kokoro = kokoro
        self.material = material
        self.options = setup.config.task_options()
        self.objective = Adaptation(kokoro.network, material.start, self.options, setup.config.seed)
        self.phases = [Phase("kokoro", self.objective, self.objective.groups())]
        self.examples = [*material.train, *material.held_out]
        clips = np.zeros(len(self.examples), CLIP)
        clips["id"] = range(len(clips))
        clips["frames"] = [len(example.scored) for example in self.examples]
        self.train_clips, self.held_out_clips = np.split(clips, [len(material.train)])
        self.model = {
            "base": dataclasses.asdict(kokoro.base),
            "rank": self.options.rank,
            "start_hz": material.start.pitch_hz,
            "language": material.language,
        }
        if not setup.origin or "accent" in setup.origin:  # A checkpoint of version 1 names none.
            self.model["accent"] = material.start.accent
        self._encoded: dict[int, tuple[Tensor, Tensor]] = {}
        self._last_enrolled = material.start

    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[list[EncodedExample]]:
        """Yield each batch's examples. They are in memory, so no worker is needed."""
        for items in batches:
            yield [self._encode(item) for item in items]

    def audio_s(self, batch: list[EncodedExample]) -> float:
        return sum(min(item.example.duration_s, self.options.crop_s) for item in batch)

    def train_s(self) -> float:
        return sum(example.duration_s for example in self.examples[: len(self.train_clips)])

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        trained = self.objective.speaker()
        if losses is not None and self.options.timbre_filter:
            kokoro = self.kokoro
            enrolled = enrol(kokoro.network, kokoro.symbols, self.material.reference, ignore_progress, trained)
            self._last_enrolled = with_gentler_filter(enrolled, self.objective.last_step)
        speaker = dataclasses.replace(self._last_enrolled, styles=trained.styles, adapter=trained.adapter)
        return {name: torch.from_numpy(value) for name, value in speaker.to_fitted().items()}

    def start_from(self, exported: dict[str, Tensor]) -> None:
        earlier = Speaker.parse(exported)
        if _shapes(earlier.adapter) != _shapes(self.objective.adapter):
            raise SwaraError(f"That checkpoint's changes are not of rank {self.options.rank}. Use its own preset.")
        self.objective.start_from(earlier, self.kokoro.network)

    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        for language, gender in self.material.previews:
            text = get_language(language).sentences.golden_prompt
            write_sample(checkpoint_voice(checkpoint), text, language, gender, folder)

    @torch.no_grad()
    def _encode(self, item: Item) -> EncodedExample:
        """Return an item's example with the outputs of the frozen encoders, which are computed once."""
        example = self.examples[item.clip_id]
        if item.clip_id not in self._encoded:
            network = self.kokoro.network
            tokens = to_device(example.utterance[None], network.device)
            context = network.albert(tokens, None)[0, example.span]
            phonemes = network.phoneme_encoder(tokens, None)[0, example.span]
            self._encoded[item.clip_id] = (context, phonemes)
        context, phonemes = self._encoded[item.clip_id]
        return EncodedExample(example, context, phonemes, item.seed)


def with_gentler_filter(speaker: Speaker, num_steps: int) -> Speaker:
    """Turn the timbre filter down as the network learns the voice. It then adds little likeness, and still roughens."""
    if num_steps <= _FULL_FILTER_STEPS:
        return speaker
    return dataclasses.replace(speaker, filter_strength=max(_LEAST_FILTER_STRENGTH, _FULL_FILTER_STEPS / num_steps))


def _shapes(tensors: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in tensors.items()}


def from_dataset(setup: Setup) -> Finetune:
    """Build the task from the dataset that the run names."""
    kokoro = load_kokoro(setup.progress)
    started_at = time.monotonic()
    task = Finetune(setup, kokoro, gather_material(setup, kokoro))
    task.unbudgeted_s = time.monotonic() - started_at
    return task
