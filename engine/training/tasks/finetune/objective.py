"""What fine-tuning moves in Kokoro, and the losses that move it."""

import re
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.network.adapter import adapt, new_changes
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.layers import STYLE_SIZE
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.speaker import Speaker
from engine.recognition.early_layers import EarlyLayers
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.training.task import Objective, ParameterGroup
from engine.training.tasks.finetune.examples import Example
from engine.training.tasks.finetune.losses import choose_frames, feature_loss, prosody_loss, spectral_loss
from engine.training.tasks.finetune.record import FinetuneOptions

# Prosody has its own parameters, whose steps this hardly changes. It keeps a noisy loss from choosing the best step.
_PROSODY_WEIGHT = 0.1
_SPECTRUM_WEIGHT = 0.5  # Beside the feature loss.
_STYLE_LR_SCALE = 2.5
# The changes that take a fifth of a step: the excitation's, and the low-rank terms at the generator's full rate.
_COSTLY = re.compile(r"generator\.(noise_res\..*|resblocks\.[345]\..*\.(down|up))")


@dataclass(frozen=True, eq=False)
class EncodedExample:
    """An example, with what the frozen encoders make of its tokens."""

    example: Example
    context: Tensor  # [tokens, 512]
    phonemes: Tensor  # [tokens, 512]
    seed: int


class Adaptation(Objective):
    """Low-rank changes to Kokoro's layers and an offset to its style, with the losses that train them."""

    def __init__(self, network: KokoroNetwork, start: Speaker, options: FinetuneOptions, seed: int) -> None:
        super().__init__()
        self.start = start
        self.options = options
        self.num_frames = round(options.crop_s * SAMPLE_RATE / CONTOUR_HOP)
        initial = new_changes(network, options.rank, torch.Generator().manual_seed(seed))
        self.changes = {name: value.to(network.device) for name, value in initial.items()}
        self.trained: dict[str, nn.Parameter] = {}
        for name, value in self.changes.items():
            if _is_trained(name, options):
                self.trained[name] = nn.Parameter(value)
        self.changes |= self.trained
        self.style = nn.Parameter(torch.zeros(2 * STYLE_SIZE, device=network.device))
        self.layers = nn.ParameterDict({name.replace(".", "/"): value for name, value in self.trained.items()})
        # In a tuple, so that the pretrained weights are not counted among this module's own.
        self._adapted = (adapt(network.train(), self.changes),)
        self._early_layers = EarlyLayers(load_wav2vec2()) if options.feature_loss else None

    def groups(self) -> list[ParameterGroup]:
        """Return the trained parameters, grouped by their share of the learning rate."""
        by_scale: dict[float, list[nn.Parameter]] = {_STYLE_LR_SCALE: [self.style]}
        for name, value in self.trained.items():
            by_scale.setdefault(_lr_scale(name), []).append(value)
        return [ParameterGroup(parameters, scale) for scale, parameters in by_scale.items()]

    @torch.no_grad()
    def start_from(self, earlier: Speaker, network: KokoroNetwork) -> None:
        """Take on what an earlier run on `network` has learned."""
        for name, value in self.changes.items():
            value.copy_(earlier.changes[name])
        self.style.copy_((earlier.styles - self.start.styles).mean(dim=0))
        self._adapted = (adapt(network, self.changes),)

    def speaker(self) -> Speaker:
        """Return the starting speaker with what has been learned so far."""
        changes = {name: value.detach().cpu() for name, value in self.changes.items()}
        return self.start.with_learned(self.start.styles + self.style.detach().cpu(), changes)

    def sizes(self, batch: list[EncodedExample]) -> dict[str, float]:
        num_frames = float(sum(_num_scored(item.example) for item in batch))
        sizes = {"spectrum": num_frames}
        if self.options.feature_loss:
            sizes["features"] = num_frames
        if self.options.prosody:
            sizes["prosody"] = num_frames
        return sizes

    def forward(self, batch: list[EncodedExample], step: int) -> dict[str, Tensor]:
        """Return the summed losses. The network takes one utterance at a time, so there is no padding to mask."""
        totals: dict[str, Tensor] = {}
        for item in batch:
            losses = self._decoder_losses(item)
            if self.options.prosody:
                losses["prosody"] = _PROSODY_WEIGHT * self._prosody(item)
            for name, loss in losses.items():
                totals[name] = totals.get(name, 0) + loss.to(self.style.device) * _num_scored(item.example)
        return totals

    def _style(self, example: Example) -> Tensor:
        return self.start.style_for(example.utterance).to(self.style.device) + self.style

    def _decoder_losses(self, item: EncodedExample) -> dict[str, Tensor]:
        """Return the losses of the decoder, which is given the recording's own timing, pitch and energy."""
        (network,) = self._adapted
        example = item.example
        style = self._style(example)[:STYLE_SIZE]
        durations = example.prosody.durations.to(style.device)
        pitch_hz = example.prosody.pitch_hz.to(style.device)
        energy = example.prosody.energy.to(style.device)
        features = network.trunk(item.phonemes.repeat_interleave(durations, dim=0), pitch_hz, energy, style)
        generator = torch.Generator().manual_seed(item.seed)
        frames = choose_frames(example.scored, self.num_frames, generator)
        heard = frames
        if not self.training and not example.scored.all():  # A held-out stretch is generated among the rest.
            heard = torch.cat([frames, choose_frames(~example.scored, self.num_frames, generator)])
        excitation_style = style if self.options.whole_generator else style.detach()
        generated = network.generator(features[heard], pitch_hz[heard], style, generator, excitation_style)
        with torch.autocast("cpu", enabled=False):
            spectrum = spectral_loss(generated, heard, example)
            if self._early_layers is None:
                return {"spectrum": spectrum}
            scored = generated[: len(frames) * CONTOUR_HOP]
            return {
                "spectrum": _SPECTRUM_WEIGHT * spectrum,
                "features": feature_loss(scored, frames, example, self._early_layers),
            }

    def _prosody(self, item: EncodedExample) -> Tensor:
        """Return the loss of the prosody predictor. Its contours follow the recording's own timing."""
        (network,) = self._adapted
        example = item.example
        style = self._style(example)[STYLE_SIZE:]
        context = network.prosody.context(item.context, style)
        pitch_hz, energy = network.prosody.contours(context, example.prosody.durations.to(style.device), style)
        durations = network.prosody.durations(context)
        return prosody_loss(durations.float().cpu(), pitch_hz.float().cpu(), energy.float().cpu(), example)


def _is_trained(name: str, options: FinetuneOptions) -> bool:
    """Return whether the change of this name is learned, or left at nothing."""
    if name.startswith("prosody"):
        return options.prosody
    return options.whole_generator or not _COSTLY.fullmatch(name)


def _num_scored(example: Example) -> int:
    return int(example.scored.sum())


def _lr_scale(name: str) -> float:
    """Return the share of the learning rate that the change of this name takes."""
    if name.endswith(".shift"):
        return 1.0
    scale = 0.1 if "conv_post" in name else 0.4
    if name.endswith(".down"):
        scale *= 0.3
    return scale
