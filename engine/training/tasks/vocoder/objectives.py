"""The neural vocoder's GAN training: a multi-resolution STFT loss, with hinge and feature-matching losses.

Checkpoints and metrics call the discriminator the critic.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from engine.audio.analysis.mel import SETTINGS, SILENCE, levelled, mel_filters, mel_level, spectrum
from engine.corpus.loading.batches import Batch, batch_to_device
from engine.layers import constant
from engine.models.vocoder import NeuralVocoder
from engine.runtime.device import full_precision
from engine.training.task import Objective

# FFT sizes and mel bands. None is the mels' own, which flatters Griffin-Lim.
_RESOLUTIONS = ((256, 32), (512, 64), (2048, 160))
_CROP_FRAMES = 41
_ADVERSARIAL_WEIGHT = 0.03
_MATCHING_WEIGHT = 0.1


class Crops(NamedTuple):
    mels: Tensor  # [batch, frames, mels]
    samples: Tensor  # [batch, hop * (frames - 1)]


def whole_clip(batch: Batch, index: int) -> tuple[Tensor, Tensor]:
    """Return levelled mels, and the samples at the same level."""
    mels = batch.features["mel"].item(index)
    samples = batch.features["waveform"].item(index)
    return levelled(mels), samples[:-1].flatten() / mel_level(mels).exp()


def crops_of(batch: Batch, _symbols: object = None) -> Crops:
    """Cut a stretch of one length from each clip, at a place that its seed chooses. A shorter clip is padded."""
    mel_crops = []
    sample_crops = []
    for index, seed in enumerate(batch.seeds):
        mels, samples = whole_clip(batch, index)
        num_missing = max(0, _CROP_FRAMES - len(mels))
        mels = functional.pad(mels, (0, 0, 0, num_missing), value=SILENCE)
        samples = functional.pad(samples, (0, num_missing * SETTINGS.hop))
        start = seed % (len(mels) - _CROP_FRAMES + 1)
        end = start + _CROP_FRAMES
        mel_crops.append(mels[start:end])
        sample_crops.append(samples[start * SETTINGS.hop : (end - 1) * SETTINGS.hop])
    return Crops(torch.stack(mel_crops), torch.stack(sample_crops))


def _spectra(samples: Tensor) -> list[Tensor]:
    """Return magnitudes at each resolution: [batch, frames, bins]."""
    magnitudes = []
    for size, _ in _RESOLUTIONS:
        parts = torch.view_as_real(spectrum(samples, size, size // 4)) / size**0.5
        magnitudes.append((parts.square().sum(dim=-1) + 1e-8).sqrt())
    return magnitudes


def spectral_distance(generated: Tensor, real: Tensor) -> Tensor:
    """Return the multi-resolution STFT loss between waveforms: [batch, samples] -> [batch]."""
    return _distance(_spectra(generated), _spectra(real))


def _distance(generated_spectra: list[Tensor], real_spectra: list[Tensor]) -> Tensor:
    terms = []
    with full_precision(generated_spectra[0].device):
        for (size, num_mels), generated, real in zip(_RESOLUTIONS, generated_spectra, real_spectra, strict=True):
            filters = constant(generated.device, mel_filters, size, num_mels)
            in_bands = ((generated @ filters) / (real @ filters)).log().abs().mean(dim=(1, 2))
            in_bins = (generated.sqrt() - real.sqrt()).abs().mean(dim=(1, 2))
            terms.append(in_bands + 5 * in_bins)
    return torch.stack(terms).mean(dim=0)


class Critic(nn.Module):
    """A multi-resolution discriminator: a small convolutional network over each log spectrogram."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.discriminators = nn.ModuleList(_discriminator(size // 2 + 1, width) for size, _ in _RESOLUTIONS)

    def forward(self, spectra: list[Tensor]) -> list[list[Tensor]]:
        """Return each resolution's feature maps. The last is the logits, above 0 for real."""
        by_resolution = []
        for layers, magnitudes in zip(self.discriminators, spectra, strict=True):
            first, *others = layers.children()
            outputs = [_convolve(first, (magnitudes.log().mT + 6) / 2)]
            for layer in others:
                outputs.append(_convolve(layer, functional.leaky_relu(outputs[-1], 0.2)))
            by_resolution.append([output.float() for output in outputs])
        return by_resolution


def _convolve(layer: Any, x: Tensor) -> Tensor:
    """Apply a `Conv1d` to [batch, channels, time]. Without cuDNN, a GPU would take the batch an item at a time."""
    if x.is_cpu:
        return layer(x)
    windows = x.mT.unfold(1, layer.kernel_size[0], layer.stride[0]).flatten(2)
    return functional.linear(windows, layer.weight.flatten(1), layer.bias).mT


def _discriminator(num_bins: int, width: int) -> nn.ModuleList:
    return nn.ModuleList(
        [
            nn.Conv1d(num_bins, width, 3),
            nn.Conv1d(width, width, 3, stride=2),
            nn.Conv1d(width, width, 3),
            nn.Conv1d(width, 1, 1),
        ]
    )


def _summed_means(values: list[Tensor]) -> Tensor:
    """Take each item's mean in each tensor, average those over the tensors, and sum over the batch."""
    return torch.stack([value.flatten(1).mean(dim=1) for value in values]).mean(dim=0).sum()


class VocoderObjective(Objective):
    """The spectral distance, and after `plain_steps` also the hinge and feature-matching losses against the critic."""

    def __init__(self, network: NeuralVocoder, critic: Critic, plain_steps: int) -> None:
        super().__init__()
        self.network = network
        self._critic = (critic,)  # In a tuple, so that its weights are not counted among this module's own.
        self.plain_steps = plain_steps

    def sizes(self, batch: Crops) -> dict[str, float]:
        return {"waveform": len(batch.mels), "adversarial": len(batch.mels)}

    def forward(self, batch: Crops, step: int) -> dict[str, Tensor]:
        """Return the summed losses. A critic's opinion changes as it learns, so the held-out loss leaves it out."""
        device = self.network.gain.weight.device
        batch = batch_to_device(batch, device)
        generated = _spectra(self.network(batch.mels))
        real = _spectra(batch.samples)
        losses = {"waveform": _distance(generated, real).sum(), "adversarial": torch.zeros((), device=device)}
        if self.training and step > self.plain_steps:
            losses["adversarial"] = self._adversarial_loss(generated, real)
        return losses

    def _adversarial_loss(self, generated: list[Tensor], real: list[Tensor]) -> Tensor:
        (critic,) = self._critic
        frozen = {name: value.detach() for name, value in critic.named_parameters()}
        on_generated = functional_call(critic, frozen, (generated,))
        on_real = functional_call(critic, frozen, (real,))
        hinge = _summed_means([(1 - outputs[-1]).relu() for outputs in on_generated])
        differences = []
        for generated_outputs, real_outputs in zip(on_generated, on_real, strict=True):
            for generated_features, real_features in zip(generated_outputs[:-1], real_outputs[:-1], strict=True):
                differences.append((generated_features - real_features).abs())
        matching = _summed_means(differences)
        return _ADVERSARIAL_WEIGHT * hinge + _MATCHING_WEIGHT * matching


class CriticObjective(Objective):
    """The critic's hinge loss, which is zero for the first `plain_steps`."""

    def __init__(self, critic: Critic, vocoder: NeuralVocoder, plain_steps: int) -> None:
        super().__init__()
        self.critic = critic
        self._vocoder = (vocoder,)  # In a tuple, so that its weights are not counted among this module's own.
        self.plain_steps = plain_steps

    def sizes(self, batch: Crops) -> dict[str, float]:
        return {"critic": len(batch.mels)}

    def forward(self, batch: Crops, step: int) -> dict[str, Tensor]:
        if step <= self.plain_steps:  # Every rank's optimiser still expects a gradient.
            return {"critic": 0 * torch.stack([value.sum() for value in self.parameters()]).sum()}
        (vocoder,) = self._vocoder
        with torch.no_grad():
            batch = batch_to_device(batch, vocoder.gain.weight.device)
            generated = _spectra(vocoder(batch.mels))
            real = _spectra(batch.samples)
        on_generated = [(1 + outputs[-1]).relu() for outputs in self.critic(generated)]
        on_real = [(1 - outputs[-1]).relu() for outputs in self.critic(real)]
        return {"critic": _summed_means([*on_generated, *on_real])}
