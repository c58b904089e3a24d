"""What fine-tuning moves in Kokoro, and the losses that move it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.network.adapter import adapt, new_changes
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.layers import STYLE_SIZE
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.speaker import Speaker
from engine.training.task import Group, Objective
from engine.training.tasks.finetune.examples import Example
from engine.training.tasks.finetune.losses import choose_frames, prosody_loss, spectral_loss
from engine.training.tasks.finetune.record import FinetuneOptions

# Prosody has its own parameters, whose steps this hardly changes. It keeps a noisy loss from choosing the best step.
_PROSODY_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class Lesson:
    """An example, with what the frozen encoders make of its tokens."""

    example: Example
    context: Tensor  # [tokens, 512]
    phonemes: Tensor  # [tokens, 512]
    seed: int


class Adaptation(Objective):
    def __init__(self, network: KokoroNetwork, start: Speaker, options: FinetuneOptions, seed: int) -> None:
        super().__init__()
        self.start, self.options = start, options
        self.num_frames = round(options.crop_s * SAMPLE_RATE / CONTOUR_HOP)
        fresh = new_changes(network, options.rank, torch.Generator().manual_seed(seed))
        self.changes = {name: value.to(network.device) for name, value in fresh.items()}
        self.trained = {
            name: nn.Parameter(x)
            for name, x in self.changes.items()
            if options.prosody or not name.startswith("prosody")
        }
        self.changes |= self.trained
        self.style = nn.Parameter(torch.zeros(2 * STYLE_SIZE, device=network.device))
        self.layers = nn.ParameterDict({name.replace(".", "/"): value for name, value in self.trained.items()})
        # In a tuple, so that the pretrained weights are not counted among this module's own.
        self._adapted = (adapt(network.train(), self.changes),)

    def groups(self) -> list[Group]:
        by_scale: dict[float, list[nn.Parameter]] = {2.5: [self.style]}
        for name, value in self.trained.items():
            by_scale.setdefault(_lr_scale(name), []).append(value)
        return [Group(parameters, scale) for scale, parameters in by_scale.items()]

    def speaker(self) -> Speaker:
        changes = {name: value.detach().cpu() for name, value in self.changes.items()}
        return self.start.with_learned(self.start.styles + self.style.detach().cpu(), changes)

    def sizes(self, batch: list[Lesson]) -> dict[str, float]:
        num_frames = float(sum(self._weight(lesson.example) for lesson in batch))
        return dict.fromkeys(("spectrum", "prosody") if self.options.prosody else ("spectrum",), num_frames)

    def forward(self, batch: list[Lesson], step: int) -> dict[str, Tensor]:
        """The network takes one utterance at a time, so there is no padding to mask."""
        losses: dict[str, Tensor | float] = {
            "spectrum": sum(self._spectrum(lesson) * self._weight(lesson.example) for lesson in batch)
        }
        if self.options.prosody:
            total = sum(self._prosody(lesson) * self._weight(lesson.example) for lesson in batch)
            losses["prosody"] = _PROSODY_WEIGHT * total
        return {name: torch.as_tensor(value).to(self.style.device) for name, value in losses.items()}

    def _weight(self, example: Example) -> int:
        return int(example.scored.sum())

    def _style(self, example: Example) -> Tensor:
        return self.start.style_for(example.utterance).to(self.style.device) + self.style

    def _spectrum(self, lesson: Lesson) -> Tensor:
        """The decoder is given the recording's own timing, pitch and energy, and must make the recording."""
        (network,), example, style = self._adapted, lesson.example, self._style(lesson.example)[:STYLE_SIZE]
        durations, pitch_hz, energy = (part.to(style.device) for part in vars(example.prosody).values())
        features = network.trunk(lesson.phonemes.repeat_interleave(durations, dim=0), pitch_hz, energy, style)
        generator = torch.Generator().manual_seed(lesson.seed)
        frames = choose_frames(example.scored, self.num_frames, generator)
        if not self.training and not example.scored.all():  # A held-out stretch is heard among the rest.
            frames = torch.cat([frames, choose_frames(~example.scored, self.num_frames, generator)])
        made = network.generator(features[frames], pitch_hz[frames], style, generator)
        with torch.autocast("cpu", enabled=False):
            return spectral_loss(made, frames, example)

    def _prosody(self, lesson: Lesson) -> Tensor:
        (network,), example, style = self._adapted, lesson.example, self._style(lesson.example)[STYLE_SIZE:]
        context = network.prosody.context(lesson.context, style)
        contours = network.prosody.contours(context, example.prosody.durations.to(style.device), style)
        durations, pitch_hz, energy = (part.float().cpu() for part in (network.prosody.durations(context), *contours))
        return prosody_loss(durations, pitch_hz, energy, example)


def _lr_scale(name: str) -> float:
    if name.endswith(".shift"):
        return 1.0
    return (0.1 if "conv_post" in name else 0.4) * (0.3 if name.endswith(".down") else 1.0)
