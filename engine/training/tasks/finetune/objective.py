"""The parameters that fine-tuning trains in Kokoro, a LoRA adapter and a style offset, and their losses.

The decoder is teacher-forced with the recording's durations, F0 and energy. It has a multi-resolution mel loss and a
feature-matching loss on wav2vec2's early layers. The prosody predictor has losses on durations, F0 and energy.
"""

import re
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis.mel import mel_filters, spectrum
from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.cloning.intonation import VOICED_HZ
from engine.models.kokoro.network.adapter import adapt, new_changes
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.layers import STYLE_SIZE
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.speaker import Speaker
from engine.recognition.wav2vec2 import Wav2Vec2, load_wav2vec2
from engine.training.task import Objective, ParameterGroup
from engine.training.tasks.finetune.examples import Example
from engine.training.tasks.finetune.record import FinetuneOptions

_RESOLUTIONS = ((1024, 80), (600, 40))  # FFT size and mel bands. Finer ones would punish errors of pitch and phase.
_HOP = CONTOUR_HOP // 2
_FLOOR = 6e-3**2  # Of power, so that the room's noise is not learned.
_COMPRESSION = 0.4  # Of power, in the term that minds the loud parts most.
_JOINT_FRAMES = 2  # On each side of a joint, these hear the other side.
_STRETCH_FRAMES = 48
_AVERAGE_WEIGHT = 1.5


def choose_frames(scored: Tensor, num_frames: int, generator: torch.Generator) -> Tensor:
    """Return frames in a few stretches from all over an example.

    The generator's norms take their statistics from what it is given, and one crop would be unlike a whole utterance.
    """
    frames = scored.nonzero()[:, 0]
    if len(frames) <= num_frames:
        return frames
    num_stretches = max(1, round(num_frames / _STRETCH_FRAMES))
    length = num_frames // num_stretches
    jitter = torch.rand(num_stretches, generator=generator)
    centres = (torch.arange(num_stretches) + jitter) * len(frames) / num_stretches
    starts = (centres - length / 2).clamp(0, len(frames) - length).long()
    return frames[(starts[:, None] + torch.arange(length)).flatten()]


def feature_loss(generated: Tensor, frames: Tensor, example: Example, layers: Wav2Vec2) -> Tensor:
    """Compare what wav2vec2's early layers make of the two: frame by frame, and on average over the frames."""
    with torch.no_grad():
        targets = layers.loss_features(
            example.samples.view(-1, CONTOUR_HOP)[frames].view(1, -1).to(layers.model.device)
        )
    losses = []
    for features, target in zip(layers.loss_features(generated[None].to(layers.model.device)), targets, strict=True):
        features, target = features.squeeze(0), target.squeeze(0)
        by_frame = (features - target).abs().mean() / target.abs().mean()
        on_average = (features.mean(dim=0) - target.mean(dim=0)).norm() / target.std(dim=0).norm()
        losses.append(by_frame + _AVERAGE_WEIGHT * on_average)
    return torch.stack(losses).mean().to(generated.device)


def spectral_loss(generated: Tensor, frames: Tensor, example: Example) -> Tensor:
    """Compare the scored ones of `frames` at equal loudness, below the recording's real bandwidth."""
    recorded = example.samples.view(-1, CONTOUR_HOP)[frames].flatten()
    usable = _usable_frames(frames, example.scored)
    total = generated.new_zeros(())
    for fft_size, num_mels in _RESOLUTIONS:
        filters = mel_filters(fft_size, num_mels)
        centres_hz = filters.argmax(dim=0) * SAMPLE_RATE / fft_size
        num_bands = max(8, int((centres_hz < example.bandwidth_hz).sum()))
        power = _band_power(generated, filters)[usable]
        target = _band_power(recorded, filters)[usable]
        power = power * target[:, :num_bands].sum() / (power[:, :num_bands].sum() + 1e-9) + _FLOOR
        target = target + _FLOOR

        # Above the bandwidth there is no evidence, but the model must not grow louder there than just below it.
        just_below = power[:, num_bands - 3 : num_bands].detach().mean(dim=1, keepdim=True)
        excess = (power[:, num_bands:] / just_below).log()
        power = power[:, :num_bands]
        target = target[:, :num_bands]
        total += (power.log() - target.log()).abs().mean() / 4 + excess.relu().sum() / power.numel() / 4
        total += (power**_COMPRESSION - target**_COMPRESSION).norm() / (target**_COMPRESSION).norm()
    return total


def prosody_loss(durations: Tensor, pitch_hz: Tensor, energy: Tensor, example: Example) -> Tensor:
    """Compare predicted durations [tokens], and pitch and energy [2 * frames], with the recording's."""
    target = example.prosody
    scored = example.scored
    positions = torch.arange(len(example.utterance))[example.span]
    # The silence round an utterance is the editor's, not the speaker's.
    is_inner = (positions > 0) & (positions < len(example.utterance) - 3)
    timed = scored[2 * target.durations.cumsum(0) - 1] & is_inner
    timing = functional.smooth_l1_loss(durations.log1p(), target.durations.log1p(), reduction="none", beta=0.3)
    voiced = (target.pitch_hz > 0) & (pitch_hz > VOICED_HZ)
    melody = (pitch_hz.clamp(min=VOICED_HZ).log() - target.pitch_hz.clamp(min=VOICED_HZ).log()).abs()
    voicing = (pitch_hz - target.pitch_hz).abs() * ~voiced / 250
    contours = voicing + (energy - target.energy).abs() / 10
    return _masked_mean(timing, timed) + 2 * _masked_mean(melody, voiced & scored) + _masked_mean(contours, scored)


def _usable_frames(frames: Tensor, scored: Tensor) -> Tensor:
    """Return a mask of the spectrum's frames that are scored and away from the joints, or of all if none is."""
    joints = functional.pad((frames.diff() != 1).float(), (1, 1), value=1)
    excluded = functional.max_pool1d(joints[None], 2 * _JOINT_FRAMES + 1, 1, _JOINT_FRAMES)[0]
    excluded[:-1] += ~scored[frames]
    usable = excluded.repeat_interleave(2)[:-1] == 0
    return usable if usable.any() else torch.ones_like(usable)


def _band_power(samples: Tensor, filters: Tensor) -> Tensor:
    """Return the mean power in each band, smoothed over pitch pulses: [frames, bands]."""
    fft_size = 2 * (len(filters) - 1)
    power = torch.view_as_real(spectrum(samples, fft_size, _HOP)).square().sum(dim=-1)
    bands = power @ (filters / filters.sum(dim=0))
    smoothed = functional.avg_pool1d(bands.T, kernel_size=3, stride=1, padding=1).T
    return smoothed / (0.375 * fft_size)  # The energy of a Hann window.


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


# Prosody has its own parameters, whose steps this hardly adapter. It keeps a noisy loss from choosing the best step.
_PROSODY_WEIGHT = 0.1
_SPECTRUM_WEIGHT = 0.5  # Beside the feature loss.
_STYLE_LR_SCALE = 2.5
# The parts that take a fifth of a step: the excitation's, and the low-rank terms at the generator's full rate.
_COSTLY = re.compile(r"generator\.(noise_res\..*|resblocks\.[345]\..*\.(down|up))")


@dataclass(frozen=True, eq=False)
class EncodedExample:
    """An example, with what the frozen encoders make of its tokens."""

    example: Example
    context: Tensor  # [tokens, 512]
    phonemes: Tensor  # [tokens, 512]
    seed: int


class Adaptation(Objective):
    """A LoRA adapter for Kokoro and an offset to its style, with the losses that train them."""

    def __init__(self, network: KokoroNetwork, start: Speaker, options: FinetuneOptions, seed: int) -> None:
        super().__init__()
        self.start = start
        self.options = options
        self.num_frames = round(options.crop_s * SAMPLE_RATE / CONTOUR_HOP)
        initial = new_changes(network, options.rank, torch.Generator().manual_seed(seed))
        self.adapter = {name: value.to(network.device) for name, value in initial.items()}
        self.trained: dict[str, nn.Parameter] = {}
        for name, value in self.adapter.items():
            if _is_trained(name, options):
                self.trained[name] = nn.Parameter(value)
        self.adapter |= self.trained
        self.style = nn.Parameter(torch.zeros(2 * STYLE_SIZE, device=network.device))
        self.layers = nn.ParameterDict({name.replace(".", "/"): value for name, value in self.trained.items()})
        # In a tuple, so that the pretrained weights are not counted among this module's own.
        self._adapted = (adapt(network.train(), self.adapter),)
        self._wav2vec2 = load_wav2vec2() if options.feature_loss else None

    def groups(self) -> list[ParameterGroup]:
        """Return the trained parameters, grouped by their share of the learning rate."""
        by_scale: dict[float, list[nn.Parameter]] = {_STYLE_LR_SCALE: [self.style]}
        for name, value in self.trained.items():
            by_scale.setdefault(_lr_scale(name), []).append(value)
        return [ParameterGroup(parameters, scale) for scale, parameters in by_scale.items()]

    @torch.no_grad()
    def start_from(self, earlier: Speaker, network: KokoroNetwork) -> None:
        """Take on what an earlier run on `network` has learned."""
        for name, value in self.adapter.items():
            value.copy_(earlier.adapter[name])
        self.style.copy_((earlier.styles - self.start.styles).mean(dim=0))
        self._adapted = (adapt(network, self.adapter),)

    def speaker(self) -> Speaker:
        """Return the starting speaker with what has been learned so far."""
        adapter = {name: value.detach().cpu() for name, value in self.adapter.items()}
        return self.start.with_learned(self.start.styles + self.style.detach().cpu(), adapter)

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
        return self.start.styles_for([example.utterance], self.style.device) + self.style

    def _decoder_losses(self, item: EncodedExample) -> dict[str, Tensor]:
        """Return the losses of the decoder, which is given the recording's own timing, pitch and energy."""
        (network,) = self._adapted
        example = item.example
        style = self._style(example)[:, :STYLE_SIZE]
        features = network.trunk(item.phonemes[None], [example.prosody], style)
        generator = torch.Generator().manual_seed(item.seed)
        frames = choose_frames(example.scored, self.num_frames, generator)
        heard = frames
        if not self.training and not example.scored.all():  # A held-out stretch is generated among the rest.
            heard = torch.cat([frames, choose_frames(~example.scored, self.num_frames, generator)])
        excitation_style = style if self.options.whole_generator else style.detach()
        pitch_hz = example.prosody.pitch_hz[heard]
        generated = network.generator(features[:, heard], [pitch_hz], style, [generator], excitation_style)[0].cpu()
        with torch.autocast("cpu", enabled=False):
            spectrum = spectral_loss(generated, heard, example)
            if self._wav2vec2 is None:
                return {"spectrum": spectrum}
            scored = generated[: len(frames) * CONTOUR_HOP]
            return {
                "spectrum": _SPECTRUM_WEIGHT * spectrum,
                "features": feature_loss(scored, frames, example, self._wav2vec2),
            }

    def _prosody(self, item: EncodedExample) -> Tensor:
        """Return the loss of the prosody predictor. Its contours follow the recording's own timing."""
        (network,) = self._adapted
        example = item.example
        style = self._style(example)[:, STYLE_SIZE:]
        context = network.prosody.context(item.context[None], style, None)
        pitch_hz, energy = network.prosody.contours(context, [example.prosody.durations], style)
        durations = network.prosody.durations(context, None)
        return prosody_loss(durations[0].float().cpu(), pitch_hz[0].float().cpu(), energy[0].float().cpu(), example)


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
