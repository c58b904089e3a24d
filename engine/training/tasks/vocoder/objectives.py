"""The neural vocoder's losses, and those of the critic that it is trained against."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from engine.audio.analysis.levelled_mel import SETTINGS, SILENCE, levelled, mel_level
from engine.audio.analysis.mel import mel_filters, spectrum
from engine.corpus.loading.batches import Batch
from engine.models.vocoder.neural import NeuralVocoder
from engine.training.task import Objective

_RESOLUTIONS = (
    (256, 32),
    (512, 64),
    (2048, 160),
)  # FFT sizes and mel bands. None is the mels' own, which flatters Griffin-Lim.
_CROP_FRAMES = 41
_ADVERSARIAL_WEIGHT, _MATCHING_WEIGHT = 0.03, 0.1


@dataclass(frozen=True, eq=False)
class Crops:
    mels: Tensor  # [batch, frames, mels]
    samples: Tensor  # [batch, hop * (frames - 1)]


def whole_clip(batch: Batch, index: int) -> tuple[Tensor, Tensor]:
    """Return levelled mels, and the samples at the same level."""
    mels, samples = batch.features["mel"].item(index), batch.features["waveform"].item(index)
    return levelled(mels), samples[:-1].flatten() / mel_level(mels).exp()


def crops_of(batch: Batch) -> Crops:
    mels, samples = [], []
    for index, seed in enumerate(batch.seeds):
        clip, sound = whole_clip(batch, index)
        missing = max(0, _CROP_FRAMES - len(clip))
        clip, sound = (
            functional.pad(clip, (0, 0, 0, missing), value=SILENCE),
            functional.pad(sound, (0, missing * SETTINGS.hop)),
        )
        start = seed % (len(clip) - _CROP_FRAMES + 1)
        mels.append(clip[start : start + _CROP_FRAMES])
        samples.append(sound[start * SETTINGS.hop :][: (_CROP_FRAMES - 1) * SETTINGS.hop])
    return Crops(torch.stack(mels), torch.stack(samples))


def _spectra(samples: Tensor) -> list[Tensor]:
    """Return magnitudes at each resolution: [batch, frames, bins]."""
    parts = (torch.view_as_real(spectrum(samples, size, size // 4)) / size**0.5 for size, _ in _RESOLUTIONS)
    return [(part.square().sum(dim=-1) + 1e-8).sqrt() for part in parts]


def spectral_distance(made: Tensor, real: Tensor) -> Tensor:
    """[batch, samples] -> [batch]"""
    return _distance(_spectra(made), _spectra(real))


def _distance(made: list[Tensor], real: list[Tensor]) -> Tensor:
    terms = []
    with torch.autocast(made[0].device.type, enabled=False):
        for (size, num_mels), ours, theirs in zip(_RESOLUTIONS, made, real, strict=True):
            filters = mel_filters(size, num_mels).to(ours.device)
            bands = ((ours @ filters) / (theirs @ filters)).log().abs().mean(dim=(1, 2))
            terms.append(bands + 5 * (ours.sqrt() - theirs.sqrt()).abs().mean(dim=(1, 2)))
    return torch.stack(terms).mean(dim=0)


class Critic(nn.Module):
    """One small network for each resolution, along the frames of a log spectrum."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.judges = nn.ModuleList(
            nn.ModuleList(
                [
                    nn.Conv1d(size // 2 + 1, width, 3),
                    nn.Conv1d(width, width, 3, 2),
                    nn.Conv1d(width, width, 3),
                    nn.Conv1d(width, 1, 1),
                ]
            )
            for size, _ in _RESOLUTIONS
        )

    def forward(self, spectra: list[Tensor]) -> list[list[Tensor]]:
        """Return what each layer of each judge gives. The last is the verdict, above 0 for real."""
        seen = []
        for layers, magnitudes in zip(self.judges, spectra, strict=True):
            outputs = [(magnitudes.log().mT + 6) / 2]
            for number, layer in enumerate(layers):  # type: ignore[arg-type, var-annotated]
                outputs.append(layer(functional.leaky_relu(outputs[-1], 0.2) if number else outputs[-1]))
            seen.append([output.float() for output in outputs[1:]])
        return seen


def _item_means(values: list[Tensor]) -> Tensor:
    return torch.stack([value.flatten(1).mean(dim=1) for value in values]).mean(dim=0).sum()


class VocoderObjective(Objective):
    def __init__(self, network: NeuralVocoder, critic: Critic, plain_steps: int) -> None:
        super().__init__()
        self.network, self._critic, self.plain_steps = network, (critic,), plain_steps

    def sizes(self, batch: Crops) -> dict[str, float]:
        return dict.fromkeys(("waveform", "adversarial"), len(batch.mels))

    def forward(self, batch: Crops, step: int) -> dict[str, Tensor]:
        """A critic's opinion changes as it learns, so it is left out of the held-out loss."""
        device, (critic,) = self.network.gain.weight.device, self._critic
        made, real = _spectra(self.network(batch.mels.to(device))), _spectra(batch.samples.to(device))
        losses = {"waveform": _distance(made, real).sum(), "adversarial": torch.zeros((), device=device)}
        if self.training and step > self.plain_steps:
            frozen = {name: value.detach() for name, value in critic.named_parameters()}
            ours, theirs = (functional_call(critic, frozen, (spectra,)) for spectra in (made, real))
            fooling = _item_means([(1 - judge[-1]).relu() for judge in ours])
            pairs = (
                pair for mine, true in zip(ours, theirs, strict=True) for pair in zip(mine[:-1], true[:-1], strict=True)
            )
            matching = _item_means([(mine - true).abs() for mine, true in pairs])
            losses["adversarial"] = _ADVERSARIAL_WEIGHT * fooling + _MATCHING_WEIGHT * matching
        return losses


class CriticObjective(Objective):
    def __init__(self, critic: Critic, vocoder: NeuralVocoder, plain_steps: int) -> None:
        super().__init__()
        self.critic, self._vocoder, self.plain_steps = critic, (vocoder,), plain_steps

    def sizes(self, batch: Crops) -> dict[str, float]:
        return {"critic": len(batch.mels)}

    def forward(self, batch: Crops, step: int) -> dict[str, Tensor]:
        if step <= self.plain_steps:  # Every rank's optimiser still expects a gradient.
            return {"critic": 0 * torch.stack([value.sum() for value in self.parameters()]).sum()}
        (vocoder,) = self._vocoder
        with torch.no_grad():
            device = vocoder.gain.weight.device
            made, real = _spectra(vocoder(batch.mels.to(device))), _spectra(batch.samples.to(device))
        verdicts = [sign * judge[-1] for sign, spectra in ((-1, made), (1, real)) for judge in self.critic(spectra)]
        return {"critic": _item_means([(1 - verdict).relu() for verdict in verdicts])}
