"""Vocos, the pretrained mel vocoder: ConvNeXt blocks at the frame rate, and an iSTFT head.

Its layers have the names of its published weights. Its maker's package is not used, because that needs `encodec`, whose
licence forbids commercial use.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError

import torch
import yaml
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis.mel import SETTINGS, VOCOS_BANDS
from engine.audio.spec import SAMPLE_RATE
from engine.errors import SwaraError
from engine.hub.catalogue import VOCOS
from engine.layers import TimeConv
from engine.runtime.device import dsp_device
from engine.runtime.progress import Progress

VOCOS_PREFIX = "vocos."  # Of its tensors in a checkpoint.
_CONFIG, _WEIGHTS = VOCOS.files
_SIZES = ("dim", "intermediate_dim", "num_layers")
_MEL_SETTINGS = {
    "sample_rate": SAMPLE_RATE,
    "n_fft": SETTINGS.fft_size,
    "hop_length": SETTINGS.hop,
    "n_mels": VOCOS_BANDS.num_mels,
    "padding": "center",
}
_EPSILON = 1e-6
_MAX_MAGNITUDE = 100.0


class _Block(nn.Module):
    def __init__(self, width: int, inner_width: int) -> None:
        super().__init__()
        self.dwconv = TimeConv(width, width, 7, groups=width)
        self.norm = nn.LayerNorm(width, _EPSILON)
        self.pwconv1 = nn.Linear(width, inner_width)
        self.pwconv2 = nn.Linear(inner_width, width)
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x + self.gamma * self.pwconv2(functional.gelu(self.pwconv1(self.norm(self.dwconv(x, mask)))))


class _Backbone(nn.Module):
    def __init__(self, width: int, inner_width: int, depth: int) -> None:
        super().__init__()
        self.embed = TimeConv(VOCOS_BANDS.num_mels, width, 7)
        self.norm = nn.LayerNorm(width, _EPSILON)
        self.convnext = nn.ModuleList(_Block(width, inner_width) for _ in range(depth))
        self.final_layer_norm = nn.LayerNorm(width, _EPSILON)

    def forward(self, log_mels: Tensor) -> Tensor:
        everywhere = log_mels.new_ones(log_mels.shape[:2])
        x = self.norm(self.embed(log_mels, everywhere))
        for block in self.convnext:
            x = block(x, everywhere)
        return self.final_layer_norm(x)


class _Head(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.out = nn.Linear(width, SETTINGS.fft_size + 2)
        self.istft = nn.Module()
        self.istft.register_buffer("window", torch.hann_window(SETTINGS.fft_size))

    def forward(self, x: Tensor) -> Tensor:
        log_magnitudes, phases = self.out(x).to(dsp_device(x.device)).chunk(2, dim=2)
        frames = torch.polar(log_magnitudes.exp().clamp(max=_MAX_MAGNITUDE), phases)
        window = self.get_buffer("istft.window").to(frames.device)
        return torch.istft(frames.mT, SETTINGS.fft_size, SETTINGS.hop, window=window)


class Vocos(nn.Module):
    """The network, with the sizes that its config gives."""

    def __init__(self, dim: int, intermediate_dim: int, num_layers: int) -> None:
        super().__init__()
        self.backbone = _Backbone(dim, intermediate_dim, num_layers)
        self.head = _Head(dim)

    def forward(self, log_mels: Tensor) -> Tensor:
        """Turn the mels of `vocos_log_mel` [batch, frames, 100] into samples [batch, hop * (frames - 1)]."""
        return self.head(self.backbone(log_mels))


@dataclass(frozen=True, eq=False)
class VocosWeights:
    """What a checkpoint stores of Vocos."""

    sizes: dict[str, int]
    tensors: Mapping[str, Tensor]  # Their names begin with `VOCOS_PREFIX`.


def is_vocos(source: str) -> bool:
    """Return whether a `vocoder_from` is Vocos's Hub name, or a folder of its files."""
    return source.strip().lower() == VOCOS.repo or (Path(source) / _CONFIG).is_file()


def read_vocos(source: str, progress: Progress) -> VocosWeights:
    """Read Vocos from a folder or the Hub. Its config names classes, which are not imported."""
    folder = Path(source) if (Path(source) / _CONFIG).is_file() else VOCOS.fetch(progress)
    try:
        config = yaml.safe_load((folder / _CONFIG).read_bytes())
        if _MEL_SETTINGS | config["feature_extractor"]["init_args"] != _MEL_SETTINGS:
            raise SwaraError(f"The Vocos in {folder} takes other features than {VOCOS.repo}. Use that one.")
        sizes = {name: config["backbone"]["init_args"][name] for name in _SIZES}
        stored = torch.load(folder / _WEIGHTS, "cpu", weights_only=True)
        network = Vocos(**sizes)
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except (OSError, KeyError, TypeError, RuntimeError, EOFError, UnpicklingError, yaml.YAMLError) as error:
        raise SwaraError(
            f"The Vocos in {folder} cannot be loaded ({type(error).__name__}). Download it again."
        ) from error
    return VocosWeights(sizes, {VOCOS_PREFIX + name: value for name, value in network.state_dict().items()})
