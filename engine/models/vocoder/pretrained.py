"""Vocos, a pretrained vocoder, spoken by its maker's package. A flow checkpoint that uses it carries its weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError

import torch
import yaml
from torch import Tensor, nn

from engine.audio.analysis.levelled_mel import SETTINGS, magnitudes
from engine.audio.analysis.mel_bands import VOCOS_BANDS, vocos_areas
from engine.audio.spec import SAMPLE_RATE
from engine.errors import SwaraError
from engine.hub.catalogue import VOCOS
from engine.runtime.extras import Extra
from engine.runtime.progress import Progress

EXTRA = Extra("vocos", "vocos>=0.1.0,<0.2")
PREFIX = "vocos."
_CONFIG, _WEIGHTS = VOCOS.files
_SIZES = ("dim", "intermediate_dim", "num_layers")
_MEL_SETTINGS = {
    "sample_rate": SAMPLE_RATE,
    "n_fft": SETTINGS.fft_size,
    "hop_length": SETTINGS.hop,
    "n_mels": VOCOS_BANDS.num_mels,
    "padding": "center",
}


class VocosVocoder(nn.Module):
    """Vocos's backbone and head, without its feature extractor."""

    def __init__(self, dim: int, intermediate_dim: int, num_layers: int) -> None:
        EXTRA.require("The Vocos vocoder")
        from vocos.heads import ISTFTHead
        from vocos.models import VocosBackbone

        super().__init__()
        self.backbone = VocosBackbone(VOCOS_BANDS.num_mels, dim, intermediate_dim, num_layers)
        self.head = ISTFTHead(dim, SETTINGS.fft_size, SETTINGS.hop, padding="center")

    def forward(self, mels: Tensor) -> Tensor:
        """Turn levelled mels [batch, frames, 100] into samples [batch, hop * (frames - 1)]."""
        log_mels = (magnitudes(mels) * vocos_areas().to(mels.device)).log()
        return self.head(self.backbone(log_mels.mT))


@dataclass(frozen=True, eq=False)
class VocosWeights:
    """What a checkpoint stores of Vocos."""

    sizes: dict[str, int]
    tensors: Mapping[str, Tensor]  # Their names begin with `PREFIX`.


def is_vocos(source: str) -> bool:
    """Return whether a `vocoder_from` is Vocos's Hub name, or a folder of its files."""
    return source.strip().lower() == VOCOS.repo or (Path(source) / _CONFIG).is_file()


def read_vocos(source: str, progress: Progress) -> VocosWeights:
    """Read Vocos from a folder or the Hub. Its config names classes, which are not imported."""
    EXTRA.require("The Vocos vocoder")
    folder = Path(source) if (Path(source) / _CONFIG).is_file() else VOCOS.fetch(progress)
    try:
        config = yaml.safe_load((folder / _CONFIG).read_bytes())
        if _MEL_SETTINGS | config["feature_extractor"]["init_args"] != _MEL_SETTINGS:
            raise SwaraError(f"The Vocos in {folder} takes other features than {VOCOS.repo}. Use that one.")
        sizes = {name: config["backbone"]["init_args"][name] for name in _SIZES}
        stored = torch.load(folder / _WEIGHTS, "cpu", weights_only=True)
        network = VocosVocoder(**sizes)
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except (OSError, KeyError, TypeError, RuntimeError, EOFError, UnpicklingError, yaml.YAMLError) as error:
        raise SwaraError(
            f"The Vocos in {folder} cannot be loaded ({type(error).__name__}). Download it again."
        ) from error
    return VocosWeights(sizes, {PREFIX + name: value for name, value in network.state_dict().items()})
