"""Resemble's Perth watermark: small changes of level, below 2 kHz, that its own network can find again."""

import functools
import importlib
import importlib.machinery
import importlib.util
import math
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from engine.audio.analysis.measures import at_level, speech_level_db
from engine.audio.finishing import fade_edges, limit
from engine.audio.spec import SAMPLE_RATE, Samples, resample
from engine.errors import SwaraError
from engine.kernel.products import use_kernel
from engine.runtime.progress import Progress, ignore_progress

_DETECTION_RATE = 32_000
THRESHOLD = 0.7
_MIN_DETECTED_S = 0.25
_STRENGTH = 0.8  # Of Perth's own change. With less, Opus begins to hide it in a single word.
# The mark fades in over these. The lowest harmonics carry much of a voice's likeness, and the detector can spare them.
_FADE_IN_HZ = (150.0, 1100.0)
_PACKAGE = "_perth"
_PRETRAINED = "pretrained/implicit"
# Perth's network takes levels in this range as 0 to 1.
_FLOOR_DB = -180.0
_CEILING_DB = 15.0
# At 24 kHz, these give the bins and frames that Perth has at 32 kHz.
_FFT_SIZE = 1536
_HOP = 240
_WINDOW_S = 20
_SILENT_PEAK = 1e-4
_SILENCE_S = 0.25  # Longer ones, such as room tone or the gaps of a dub, would water the score down.
_AUDIBLE = 0.005  # Of the peak.
_loading = threading.Lock()


def is_wanted() -> bool:
    """Return whether speech is to be marked, which it is unless `$SWARA_WATERMARK` is off."""
    return os.environ.get("SWARA_WATERMARK", "").strip().lower() not in ("off", "0", "false", "no")


def load_marker() -> Any:
    """Return Perth's encoder, which embeds the watermark, loading it on first use."""
    return _loaded(_load_marker)


def _loaded(load: Callable[[], Any]) -> Any:
    with _loading:
        try:
            return load()
        except Exception as error:  # A broken install can raise anything.
            raise SwaraError(
                f"The watermark cannot be loaded ({type(error).__name__}: {error}). Run `pip install "
                "resemble-perth==1.0.1`, or set SWARA_WATERMARK=off to make speech without one."
            ) from error


@functools.cache
def _load_marker() -> Any:
    """Build the encoder alone, since the rest of the network imports SciPy."""
    weights = {name.removeprefix("encoder."): x for name, x in _read_weights().items() if name.startswith("encoder.")}
    hidden_size, num_bins, _ = weights["layers.0.conv.weight"].shape
    encoder_class = _import("model.encoder").Encoder
    with torch.device("meta"):
        encoder = encoder_class(hidden_size, num_bins)
    encoder.load_state_dict(weights, assign=True)
    use_kernel(encoder, with_convolutions=True)
    return encoder.requires_grad_(False).eval()


@functools.cache
def _load_detector() -> Any:
    import yaml

    module = _import("model.perth_net")
    config = module.PerthConfig(**yaml.safe_load((_home() / _PRETRAINED / "hparams.yaml").read_bytes()))
    with torch.random.fork_rng(devices=[]):  # Building it must not move the caller's random numbers.
        network = module.PerthNet(config)
    network.load_state_dict(_read_weights())
    return network.requires_grad_(False).eval()


def _home() -> Path:
    found = importlib.util.find_spec("perth")
    if found is None or found.origin is None:
        raise ImportError("resemble-perth is not installed")
    return Path(found.origin).parent / "perth_net"


def _read_weights() -> dict[str, torch.Tensor]:
    return torch.load(_home() / _PRETRAINED / "perth_net_250000.pth.tar", "cpu", weights_only=True, mmap=True)["model"]


def _import(module: str) -> Any:
    """Import a module of Perth's inner package, under a name of its own.

    The outer packages import librosa and pkg_resources, which is no more. The network needs neither.
    """
    if _PACKAGE not in sys.modules:
        inner = importlib.machinery.ModuleSpec(_PACKAGE, None, is_package=True)
        inner.submodule_search_locations = [str(_home() / "perth_net_implicit")]
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(inner)
    return importlib.import_module(f"{_PACKAGE}.{module}")


@torch.no_grad()
def mark(samples: Samples) -> Samples:
    """Return finished speech with the watermark in it, unless `$SWARA_WATERMARK` is off."""
    if not is_wanted():
        return samples
    marker = load_marker()
    window = torch.hann_window(_FFT_SIZE)
    spectrum = torch.stft(
        torch.from_numpy(samples), _FFT_SIZE, _HOP, window=window, pad_mode="constant", return_complex=True
    )
    spectrum[: marker.subband] *= _marking_gains(marker, spectrum[: marker.subband])
    marked = torch.istft(spectrum, _FFT_SIZE, _HOP, window=window, length=len(samples)).numpy()
    return fade_edges(limit(at_level(marked, speech_level_db(samples))))  # The mark can shift a short chunk's level.


def _marking_gains(marker: Any, low_band: torch.Tensor) -> torch.Tensor:
    """Return the gains that put the mark into a complex spectrum: [bins, frames] -> [bins, frames]."""
    magnitudes = low_band.abs() * _DETECTION_RATE / SAMPLE_RATE
    levels = ((20 * magnitudes.log10()).clamp(min=_FLOOR_DB) - _FLOOR_DB) / (_CEILING_DB - _FLOOR_DB)
    marked, _ = marker(levels[None])
    change_db = (marked[0] - levels) * (_CEILING_DB - _FLOOR_DB)
    frequencies_hz = np.arange(len(low_band)) * SAMPLE_RATE / _FFT_SIZE
    strength = _STRENGTH * np.interp(frequencies_hz, _FADE_IN_HZ, (0, 1))[:, None]
    return 10 ** (torch.from_numpy(strength).float() * change_db / 20)


@torch.no_grad()
def score(samples: Samples, sample_rate: int = SAMPLE_RATE, progress: Progress = ignore_progress) -> float:
    """Detect the watermark: about 1 for speech that has it, and about 0 for other sound. Silence does not count."""
    if len(samples) < _MIN_DETECTED_S * sample_rate:
        raise SwaraError(f"The audio is too short to look for a watermark in. It takes {_MIN_DETECTED_S:g} s or more.")
    perth = _loaded(_load_detector)
    samples = _without_long_silences(samples, sample_rate)
    parts = np.array_split(samples, math.ceil(len(samples) / sample_rate / _WINDOW_S))
    scores = []
    for number, part in enumerate(parts):
        progress(number / len(parts), "Looking for the watermark")
        if np.abs(part).max() > _SILENT_PEAK:
            magnitudes, _ = perth.ap.signal_to_magphase(resample(part, sample_rate, _DETECTION_RATE))
            confidence = perth.decoder(magnitudes[None])[0]
            scores.append(float(confidence.nan_to_num(0.0).clamp(0, 1)))
    return float(np.mean(scores)) if scores else 0.0


def _without_long_silences(samples: Samples, sample_rate: int) -> Samples:
    """Drop each quarter of a second in which nothing is heard, unless sound touches it."""
    size = round(_SILENCE_S * sample_rate)
    peaks = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), size))
    is_heard = np.pad(peaks >= _AUDIBLE * peaks.max(), 1)
    is_kept = is_heard[:-2] | is_heard[1:-1] | is_heard[2:]
    return samples[np.repeat(is_kept, size)[: len(samples)]]
