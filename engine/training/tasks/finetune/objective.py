"""The parameters that fine-tuning trains in Kokoro, a LoRA adapter and a style offset, and their losses.

The decoder is teacher-forced with the recording's durations, F0 and energy. It has a multi-resolution mel loss and a
feature-matching loss on wav2vec2's early layers. The prosody predictor has losses on durations, F0 and energy.
A GPU takes a batch at once and is never waited for. A CPU takes one example at a time, which its kernel is made for.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis.mel import mel_filters, spectrum
from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.network.adapter import adapt, new_adapter
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.network.layers import STYLE_SIZE, pad_batch
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.rendering import VOICED_HZ
from engine.models.kokoro.speaker import Speaker
from engine.recognition.wav2vec2 import Wav2Vec2, load_wav2vec2
from engine.runtime.device import dsp_device, full_precision, to_device
from engine.training.task import Objective, ParameterGroup
from engine.training.tasks.finetune.examples import Example
from engine.training.tasks.registry import FinetuneOptions

_RESOLUTIONS = ((1024, 80), (600, 40))  # FFT size and mel bands. Finer ones would punish errors of pitch and phase.
_HOP = CONTOUR_HOP // 2
_FLOOR = 6e-3**2  # Of power, so that the room's noise is not learned.
_COMPRESSION = 0.4  # Of power, in the spectral convergence term, which weighs the loud parts most.
_JOINT_FRAMES = 2  # On each side of a joint, these overlap the other side.
_STRETCH_FRAMES = 48
_AVERAGE_WEIGHT = 1.5
# Prosody has its own parameters, whose steps this hardly changes. It keeps a noisy loss from choosing the best step.
_PROSODY_WEIGHT = 0.1
_SPECTRUM_WEIGHT = 0.5  # Beside the feature loss.
_STYLE_LR_SCALE = 2.5
# The parts that take a fifth of a step: the NSF source's, and the LoRA terms at the generator's full rate.
_COSTLY = re.compile(r"generator\.(noise_res\..*|resblocks\.[345]\..*\.(down|up))")


@dataclass(frozen=True, eq=False)
class EncodedExample:
    """An example, with the frozen encoders' outputs for its tokens."""

    example: Example
    context: Tensor  # [tokens, 512]
    phonemes: Tensor  # [tokens, 512]
    seed: int


@dataclass(frozen=True, eq=False)
class _Crop:
    """The frames of an example that the generator is run on."""

    item: EncodedExample
    frames: Tensor  # Their numbers. The scored ones come first.
    num_scored: int
    generator: torch.Generator


class Adaptation(Objective):
    """A LoRA adapter for Kokoro and an offset to its style, with the losses that train them."""

    def __init__(self, network: KokoroNetwork, start: Speaker, options: FinetuneOptions, seed: int) -> None:
        super().__init__()
        self.start = start
        self.options = options
        self.last_step = 0
        self.is_batched = network.device.type != "cpu"
        self.num_frames = round(options.crop_s * SAMPLE_RATE / CONTOUR_HOP)
        initial = new_adapter(network, options.rank, torch.Generator().manual_seed(seed))
        self.adapter = {name: value.to(network.device) for name, value in initial.items()}
        self.trained: dict[str, nn.Parameter] = {}
        for name, value in self.adapter.items():
            if _is_trained(name, options):
                self.trained[name] = nn.Parameter(value)
        self.adapter |= self.trained
        self.style = nn.Parameter(torch.zeros(2 * STYLE_SIZE, device=network.device))
        # `style` and `layers` name the tensors of a stored checkpoint.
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
        """Return the summed losses. Crops of one length go together, as nearly all are."""
        self.last_step = step
        groups: dict[object, list[_Crop]] = {}
        for crop in map(self._crop, batch):
            groups.setdefault((len(crop.frames), crop.num_scored) if self.is_batched else crop, []).append(crop)
        device = self.style.device
        totals: dict[str, Tensor] = {}
        for crops in groups.values():
            examples = [crop.item.example for crop in crops]
            styles = self.start.styles_for([example.utterance for example in examples], device) + self.style
            losses = self._decoder_losses(crops, styles[:, :STYLE_SIZE])
            if self.options.prosody:
                losses["prosody"] = _PROSODY_WEIGHT * self._prosody_losses(crops, styles[:, STYLE_SIZE:])
            weights = to_device(torch.tensor([_num_scored(example) for example in examples]), device)
            for name, by_row in losses.items():
                totals[name] = totals.get(name, 0) + (by_row.to(device) * weights).sum()
        return totals

    def _crop(self, item: EncodedExample) -> _Crop:
        scored = item.example.scored
        generator = torch.Generator().manual_seed(item.seed)
        frames = choose_frames(scored, self.num_frames, generator)
        if self.training or scored.all():
            return _Crop(item, frames, len(frames), generator)
        others = choose_frames(~scored, self.num_frames, generator)  # A held-out stretch is generated among the rest.
        return _Crop(item, torch.cat([frames, others]), len(frames), generator)

    def _decoder_losses(self, crops: list[_Crop], style: Tensor) -> dict[str, Tensor]:
        """Return the losses of the teacher-forced decoder, each [batch]."""
        (network,) = self._adapted
        device = style.device
        phonemes, _ = pad_batch([crop.item.phonemes for crop in crops], device)
        features = network.trunk(phonemes, [crop.item.example.prosody for crop in crops], style)
        frames, _ = pad_batch([crop.frames[:, None] for crop in crops], device)
        generated = network.generator(
            features.take_along_dim(frames, dim=1),
            [crop.item.example.prosody.pitch_hz[crop.frames] for crop in crops],
            style,
            [crop.generator for crop in crops],
            style if self.options.whole_generator else style.detach(),
        )
        samples = [crop.item.example.samples.view(-1, CONTOUR_HOP)[crop.frames].flatten() for crop in crops]
        recorded, _ = pad_batch(samples, device)
        with full_precision(device):
            spectrum = _spectral_loss(generated.to(dsp_device(device)), recorded.to(dsp_device(device)), crops)
            if self._wav2vec2 is None:
                return {"spectrum": spectrum}
            end = crops[0].num_scored * CONTOUR_HOP
            feature_loss = _feature_loss(generated[:, :end], recorded[:, :end], self._wav2vec2)
        return {"spectrum": _SPECTRUM_WEIGHT * spectrum, "features": feature_loss}

    def _prosody_losses(self, crops: list[_Crop], style: Tensor) -> Tensor:
        """Return the prosody predictor's loss over whole examples: [batch]. Its contours follow the real durations."""
        (network,) = self._adapted
        examples = [crop.item.example for crop in crops]
        context, mask = pad_batch([crop.item.context for crop in crops], style.device)
        context = network.prosody.context(context, style, mask)
        pitch_hz, energy = network.prosody.contours(context, [example.prosody.durations for example in examples], style)
        durations = network.prosody.durations(context, mask)
        return _prosody_loss(durations.float(), pitch_hz.float(), energy.float(), examples)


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


def _feature_loss(generated: Tensor, recorded: Tensor, wav2vec2: Wav2Vec2) -> Tensor:
    """Match wav2vec2's early features, frame by frame and in their mean over time: [batch, samples] -> [batch]."""
    with torch.no_grad():
        targets = torch.stack(wav2vec2.loss_features(recorded))
    errors = torch.stack(wav2vec2.loss_features(generated)) - targets  # [layers, batch, frames, 768]
    by_frame = errors.abs().mean(dim=(2, 3)) / targets.abs().mean(dim=(2, 3))
    on_average = errors.mean(dim=2).norm(dim=2) / targets.std(dim=2).norm(dim=2)
    return (by_frame + _AVERAGE_WEIGHT * on_average).mean(dim=0)


def _spectral_loss(generated: Tensor, recorded: Tensor, crops: list[_Crop]) -> Tensor:
    """Compare mel spectra at equal loudness, below each recording's real bandwidth: [batch, samples] -> [batch]."""
    device = generated.device
    usable, _ = pad_batch([_usable_frames(crop.frames, crop.item.example.scored)[:, None] for crop in crops], device)
    bandwidths_hz = torch.tensor([crop.item.example.bandwidth_hz for crop in crops])[:, None, None]
    total = generated.new_zeros(len(crops))
    for fft_size, num_mels in _RESOLUTIONS:
        filters = mel_filters(fft_size, num_mels)
        centres_hz = filters.argmax(dim=0) * SAMPLE_RATE / fft_size
        num_bands = (centres_hz < bandwidths_hz).sum(dim=2, keepdim=True).clamp(min=8)
        from_top = to_device(num_bands - torch.arange(num_mels), device)  # 1 for the highest band that is recorded.
        inside = usable & (from_top > 0)
        filters = to_device(filters / filters.sum(dim=0), device)
        power = _band_power(generated, filters)
        target = _band_power(recorded, filters)
        gain = (target * inside).sum(dim=(1, 2)) / ((power * inside).sum(dim=(1, 2)) + 1e-9)
        power = power * gain[:, None, None] + _FLOOR
        target = target + _FLOOR

        # Above the bandwidth there is no evidence, but the model must not grow louder there than just below it.
        just_below = (power.detach() * ((from_top > 0) & (from_top <= 3))).sum(dim=2, keepdim=True) / 3
        log_errors = torch.where(inside, (power / target).log().abs(), (power / just_below).log().relu() * usable)
        total += log_errors.sum(dim=(1, 2)) / inside.sum(dim=(1, 2)) / 4
        compressed = target**_COMPRESSION * inside
        total += (power**_COMPRESSION * inside - compressed).norm(dim=(1, 2)) / compressed.norm(dim=(1, 2))
    return total


def _usable_frames(frames: Tensor, scored: Tensor) -> Tensor:
    """Return a mask of the spectrum's frames that are scored and away from the joints, or of all if none is."""
    joints = functional.pad((frames.diff() != 1).float(), (1, 1), value=1)
    excluded = functional.max_pool1d(joints[None], 2 * _JOINT_FRAMES + 1, 1, _JOINT_FRAMES)[0]
    excluded[:-1] += ~scored[frames]
    usable = excluded.repeat_interleave(2)[:-1] == 0
    return usable if usable.any() else torch.ones_like(usable)


def _band_power(samples: Tensor, filters: Tensor) -> Tensor:
    """Return the mean power in each band, smoothed over pitch pulses: [batch, frames, bands]."""
    fft_size = 2 * (len(filters) - 1)
    power = torch.view_as_real(spectrum(samples, fft_size, _HOP)).square().sum(dim=-1)
    smoothed = functional.avg_pool1d((power @ filters).mT, kernel_size=3, stride=1, padding=1).mT
    return smoothed / (0.375 * fft_size)  # The energy of a Hann window.


def _prosody_loss(durations: Tensor, pitch_hz: Tensor, energy: Tensor, examples: list[Example]) -> Tensor:
    """Compare durations [batch, tokens], and F0 and energy [batch, 2 * frames], with the recordings': [batch]."""

    def padded(of_example: Callable[[Example], Tensor]) -> Tensor:
        return pad_batch([of_example(example) for example in examples], durations.device)[0]

    real_durations = padded(lambda example: example.prosody.durations)
    real_hz = padded(lambda example: example.prosody.pitch_hz)
    scored = padded(lambda example: example.scored)
    timing = functional.smooth_l1_loss(durations.log1p(), real_durations.log1p(), reduction="none", beta=0.3)
    voiced = (real_hz > 0) & (pitch_hz > VOICED_HZ)
    melody = (pitch_hz.clamp(min=VOICED_HZ).log() - real_hz.clamp(min=VOICED_HZ).log()).abs()
    voicing = (pitch_hz - real_hz).abs() * ~voiced / 250
    contours = voicing + (energy - padded(lambda example: example.prosody.energy)).abs() / 10
    timed = padded(_timed_tokens)
    return _masked_mean(timing, timed) + 2 * _masked_mean(melody, voiced & scored) + _masked_mean(contours, scored)


def _timed_tokens(example: Example) -> Tensor:
    """Return which tokens' durations are learned. The silence round an utterance is the editor's, not the speaker's."""
    positions = torch.arange(len(example.utterance))[example.span]
    is_inner = (positions > 0) & (positions < len(example.utterance) - 3)
    return example.scored[2 * example.prosody.durations.cumsum(0) - 1] & is_inner


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)


def _is_trained(name: str, options: FinetuneOptions) -> bool:
    """Return whether the adapter's tensor of this name is learned, or left at zero."""
    if name.startswith("prosody"):
        return options.prosody
    return options.whole_generator or not _COSTLY.fullmatch(name)


def _num_scored(example: Example) -> int:
    return int(example.scored.sum())


def _lr_scale(name: str) -> float:
    """Return the share of the learning rate that the adapter's tensor of this name takes."""
    if name.endswith(".shift"):
        return 1.0
    scale = 0.1 if "conv_post" in name else 0.4
    if name.endswith(".down"):
        scale *= 0.3
    return scale
