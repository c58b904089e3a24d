"""The `finetune` task: Kokoro adapted to one speaker."""

import dataclasses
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
from engine.runtime.progress import ignore_progress
from engine.training.previews import speak_golden_prompt
from engine.training.task import Phase, Setup, Task
from engine.training.tasks.finetune.examples import Example
from engine.training.tasks.finetune.material import Material, gather_material, load_kokoro
from engine.training.tasks.finetune.objective import Adaptation, Lesson


class Finetune(Task):
    save_cost = 3.0

    def __init__(self, setup: Setup, kokoro: KokoroModel, material: Material) -> None:
        self.kokoro, self.material, self.options = kokoro, material, setup.config.task_options()
        self.objective = Adaptation(kokoro.network, material.start, self.options, setup.config.seed)
        self.phases = [Phase("kokoro", self.objective, self.objective.groups())]
        self.examples = [*material.train, *material.held_out]
        clips = np.zeros(len(self.examples), CLIP)
        clips["id"], clips["frames"] = range(len(clips)), [len(example.scored) for example in self.examples]
        self.train_clips, self.held_out_clips = np.split(clips, [len(material.train)])
        self.model = {
            "base": dataclasses.asdict(kokoro.base),
            "rank": self.options.rank,
            "start_hz": material.start.pitch_hz,
            "language": material.language,
        }
        self._encoded: dict[int, tuple[Tensor, Tensor]] = {}
        self._last_enrolled = material.start

    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[list[Lesson]]:
        """The examples are in memory, so no worker is needed."""
        for items in batches:
            yield [Lesson(self.examples[item.clip_id], *self._encode(item.clip_id), item.seed) for item in items]

    def audio_s(self, batch: list[Lesson]) -> float:
        return sum(min(lesson.example.duration_s, self.options.crop_s) for lesson in batch)

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        trained = self.objective.speaker()
        if losses is not None and self.options.timbre_filter:
            self._last_enrolled = enrol(
                self.kokoro.network, self.kokoro.symbols, self.material.reference, ignore_progress, trained
            )
        speaker = dataclasses.replace(self._last_enrolled, styles=trained.styles, changes=trained.changes)
        return {name: torch.from_numpy(value) for name, value in speaker.to_fitted().items()}

    @torch.no_grad()
    def start_from(self, exported: dict[str, Tensor]) -> None:
        earlier = Speaker.parse(exported)
        if {n: x.shape for n, x in earlier.changes.items()} != {n: x.shape for n, x in self.objective.changes.items()}:
            raise SwaraError(f"That checkpoint's changes are not of rank {self.options.rank}. Use its own preset.")
        for name, value in self.objective.changes.items():
            value.copy_(earlier.changes[name])
        self.objective.style.copy_((earlier.styles - self.material.start.styles).mean(dim=0))

    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        for language, gender in self.material.previews:
            speak_golden_prompt(checkpoint_voice(checkpoint), language, gender, folder)

    @torch.no_grad()
    def _encode(self, index: int) -> tuple[Tensor, Tensor]:
        if index not in self._encoded:
            example: Example = self.examples[index]
            network = self.kokoro.network
            tokens = example.utterance.to(network.device)
            self._encoded[index] = network.albert(tokens)[example.span], network.phoneme_encoder(tokens)[example.span]
        return self._encoded[index]


def from_dataset(setup: Setup) -> Finetune:
    kokoro = load_kokoro(setup.progress)
    return Finetune(setup, kokoro, gather_material(setup, kokoro))
