"""The `vocoder` task, and the two phases that it lends to a flow run."""

import functools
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
from engine.corpus.features import MEL, WAVEFORM
from engine.corpus.loading.batches import Reader
from engine.corpus.loading.sampler import Item
from engine.errors import SwaraError
from engine.models.vocoder import DISTANCES, PREFIX, NeuralVocoder, griffin_lim, with_prefix
from engine.training.data import open_features
from engine.training.task import ParameterGroup, Phase, Setup, Task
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
    """A neural vocoder with its critic, and the held-out clips that it is judged on."""

    def __init__(
        self, setup: Setup, sizes: dict[str, int], plain_steps: int, reader: Reader, held_out_ids: list[int]
    ) -> None:
        self.say = setup.say
        self.device = setup.device
        self.plain_steps = plain_steps
        self.network = NeuralVocoder(**sizes).to(setup.device)
        self.critic = Critic(sizes["width"] // 2).to(setup.device)
        batch = reader[[Item(clip_id, clip_id, 0.0) for clip_id in held_out_ids[:_NUM_JUDGED_CLIPS]]]
        self.clips = [whole_clip(batch, index) for index in range(len(batch.seeds))]
        self._distances: Tensor | None = None  # The neural vocoder's, then Griffin-Lim's.
        self._sample = torch.zeros(0)

    def phases(self, view: Callable[[Any], Crops], lr_scale: float = 1.0) -> list[Phase]:
        """Return the vocoder's phase and the critic's. `view` takes their crops out of the task's batch."""
        vocoder = VocoderObjective(self.network, self.critic, self.plain_steps)
        critic = CriticObjective(self.critic, self.network, self.plain_steps)
        return [
            Phase("vocoder", vocoder, [ParameterGroup(list(vocoder.parameters()), lr_scale)], view),
            Phase("critic", critic, [ParameterGroup(list(critic.parameters()), lr_scale)], view),
        ]

    @torch.no_grad()
    def export(self, has_time: bool) -> dict[str, Tensor]:
        """Return the weights, and how both vocoders did on the same held-out clips. The better one will speak."""
        if has_time:
            self._compare_with_griffin_lim()
        tensors = {PREFIX + name: value.clone() for name, value in self.network.state_dict().items()}
        if self._distances is not None:
            tensors[DISTANCES] = self._distances
        return tensors

    def start_from(self, exported: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict(with_prefix(exported, PREFIX))

    def preview(self, folder: Path) -> None:
        """Write the first held-out clip as the vocoder last copied it."""
        write_speech(folder / "vocoder_ema.wav", [mark(finish(self._sample.numpy()))])

    def _compare_with_griffin_lim(self) -> None:
        copies = [self.network(mels[None].to(self.device))[0].cpu() for mels, _ in self.clips]
        self._sample = copies[0]
        neural = self._mean_distance(copies)
        baseline = self._griffin_lim_distance
        self._distances = torch.stack([neural, baseline])
        self.say(f"Held-out distance: {neural:.3f} for the neural vocoder, {baseline:.3f} for Griffin-Lim.")

    @functools.cached_property
    def _griffin_lim_distance(self) -> Tensor:
        generator = torch.Generator().manual_seed(0)
        return self._mean_distance([griffin_lim(mels, generator) for mels, _ in self.clips])

    def _mean_distance(self, copies: list[Tensor]) -> Tensor:
        distances = []
        for copy, (_, recording) in zip(copies, self.clips, strict=True):
            distances.append(spectral_distance(copy[None], recording[None]))
        return torch.cat(distances).mean()


class VocoderTask(Task):
    """Trains a neural vocoder alone."""

    previews_in_background = True

    def __init__(self, setup: Setup) -> None:
        options = setup.config.task_options()
        self.reader, selection = open_features(setup.config, (MEL, WAVEFORM), setup.progress)
        self.train_clips = selection.train
        self.held_out_clips = selection.validation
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
        return self.reader.load(batches, num_workers, crops_of)

    def audio_s(self, batch: Crops) -> float:
        return batch.samples.numel() / SAMPLE_RATE

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        return self.vocoder.export(has_time=losses is not None)

    def start_from(self, exported: dict[str, Tensor]) -> None:
        self.vocoder.start_from(exported)

    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        self.vocoder.preview(folder)
