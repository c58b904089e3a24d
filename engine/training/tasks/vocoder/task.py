"""The `vocoder` task, and the two phases that it lends to a flow run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from engine.audio.finishing import finish
from engine.audio.io.encode import write_speech
from engine.audio.spec import SAMPLE_RATE
from engine.audio.watermark import mark
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.loading.batches import Reader
from engine.corpus.loading.features import MEL, WAVEFORM
from engine.corpus.loading.sampler import Item
from engine.errors import SwaraError
from engine.models.vocoder.griffin_lim import griffin_lim
from engine.models.vocoder.loading import DISTANCES, PREFIX, with_prefix
from engine.models.vocoder.neural import NeuralVocoder
from engine.training.data import open_features
from engine.training.task import Group, Phase, Setup, Task
from engine.training.tasks.vocoder.objectives import (
    Critic,
    CriticObjective,
    Crops,
    VocoderObjective,
    crops_of,
    spectral_distance,
    whole_clip,
)

_NUM_JUDGED_CLIPS = 4


class VocoderTraining:
    def __init__(
        self, setup: Setup, sizes: dict[str, int], plain_steps: int, reader: Reader, held_out_ids: list[int]
    ) -> None:
        self.say, self.device = setup.say, setup.device
        self.network = NeuralVocoder(**sizes).to(setup.device)
        self.critic, self.plain_steps = Critic(sizes["width"] // 2).to(setup.device), plain_steps
        batch = reader[[Item(clip_id, clip_id, 0.0) for clip_id in held_out_ids[:_NUM_JUDGED_CLIPS]]]
        self.clips = [whole_clip(batch, index) for index in range(len(batch.seeds))]
        self._distances: Tensor | None = None
        self._spoken = torch.zeros(0)

    def phases(self, view: Callable[[Any], Crops], lr_scale: float = 1.0) -> list[Phase]:
        objectives = {
            "vocoder": VocoderObjective(self.network, self.critic, self.plain_steps),
            "critic": CriticObjective(self.critic, self.network, self.plain_steps),
        }
        return [Phase(name, x, [Group(list(x.parameters()), lr_scale)], view) for name, x in objectives.items()]

    @torch.no_grad()
    def export(self, has_time: bool) -> dict[str, Tensor]:
        """The checkpoint records how both vocoders did on the same held-out clips, and the better one speaks."""
        if has_time:
            made = [self.network(mels[None].to(self.device))[0].cpu() for mels, _ in self.clips]
            generator, self._spoken = torch.Generator().manual_seed(0), made[0]
            plain = (
                self._distances[1]
                if self._distances is not None
                else self._distance([griffin_lim(mels, generator) for mels, _ in self.clips])
            )
            self._distances = torch.stack([self._distance(made), plain])
            self.say(
                "Held-out distance: {:.3f} for the neural vocoder, {:.3f} for Griffin-Lim.".format(*self._distances)
            )
        tensors = {PREFIX + name: value.clone() for name, value in self.network.state_dict().items()}
        return tensors | ({} if self._distances is None else {DISTANCES: self._distances})

    def start_from(self, exported: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict(with_prefix(exported, PREFIX))

    def preview(self, folder: Path) -> None:
        write_speech(folder / "vocoder_ema.wav", [mark(finish(self._spoken.numpy()))])

    def _distance(self, made: list[Tensor]) -> Tensor:
        pairs = zip(made, self.clips, strict=True)
        return torch.cat([spectral_distance(ours[None], real[None]) for ours, (_, real) in pairs]).mean()


class VocoderTask(Task):
    def __init__(self, setup: Setup) -> None:
        options = setup.config.task_options()
        self.reader, selection = open_features(setup.config, (MEL, WAVEFORM), setup.progress)
        self.train_clips, self.held_out_clips = selection.train, selection.validation
        self.model = {"vocoder": {"width": options.width, "depth": options.depth}}
        if setup.origin and setup.origin["vocoder"] != self.model["vocoder"]:
            raise SwaraError(
                f"The checkpoint's vocoder has {setup.origin['vocoder']}, and the preset's {self.model['vocoder']}."
            )
        torch.manual_seed(setup.config.seed)
        ids = self.held_out_clips["id"].tolist()
        self.vocoder = VocoderTraining(setup, self.model["vocoder"], options.plain_steps, self.reader, ids)
        self.phases = self.vocoder.phases(view=lambda crops: crops)

    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[Crops]:
        return map(crops_of, self.reader.load(batches, num_workers))

    def audio_s(self, batch: Crops) -> float:
        return batch.samples.numel() / SAMPLE_RATE

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        return self.vocoder.export(has_time=losses is not None)

    def start_from(self, exported: dict[str, Tensor]) -> None:
        self.vocoder.start_from(exported)

    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        self.vocoder.preview(folder)
