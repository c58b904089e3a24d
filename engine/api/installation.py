"""What this installation has: its speech models, and a check of every part."""

import importlib
import importlib.metadata
import platform
import shutil
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine.api.calls import entry_point
from engine.checkpoints.checkpoint import MODEL
from engine.errors import SwaraError
from engine.hub.catalogue import WAV2VEC2, WHISPER
from engine.hub.downloads import HubModel
from engine.models.record import ModelRecord
from engine.models.registry import (
    MODELS,
    check_voice,
    is_ready,
    model_named,
    model_notices,
    pretrained_models,
    published_models,
)
from engine.runtime.platforms import why_unsupported
from engine.storage.workspace import workspace_root
from engine.version import VERSION

_LIBRARIES = ("torch", "torchaudio", "transformers", "gradio", "huggingface_hub", "soundfile", "av", "onnxruntime")
_TONE_HZ = 440


@dataclass(frozen=True)
class ModelInfo:
    name: str
    languages: tuple[str, ...]
    hardware: str
    download_mb: int
    licence: str
    ready: bool  # Whether its package and weights are on this computer.
    notices: list[str]


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


@entry_point
def list_models() -> list[ModelInfo]:
    """Return the pretrained speech models and those fetched from the Hub, whose names `model` arguments take."""
    listed = [
        ModelInfo(x.name, x.languages, x.hardware, x.download_mb, x.licence, is_ready(x), model_notices(x))
        for x in pretrained_models()
    ]
    for repo, (checkpoint, record) in published_models().items():
        languages = tuple(checkpoint.manifest.model.get("languages") or record.languages)
        size_mb = round((checkpoint.folder / MODEL).stat().st_size / 1e6)
        listed.append(ModelInfo(repo, languages, record.hardware, size_mb, "See its card on the Hub", True, []))
    return listed


@entry_point
def doctor() -> list[Check]:
    """Check the libraries, the device, the workspace and the models, without downloading anything."""
    speech_weights = [model.weights for model in MODELS.values() if model.weights and not model.is_optional]
    probes: dict[str, Callable[[], str]] = {
        "swara": lambda: VERSION,
        "python": _python,
        **{name: partial(_library, name) for name in _LIBRARIES},
        "audio": _audio,
        "device": _device,
        **{name: check for model in MODELS.values() for name, check in model.checks.items()},
        "phonemes": _phonemes,
        "watermark": _watermark,
        "workspace": _workspace,
        "voices": _voices,
        **{model.name: partial(_model, model) for model in (*speech_weights, WAV2VEC2, WHISPER["base"])},
        **{model.name: partial(_extra_model, model) for model in MODELS.values() if model.is_optional},
        "speech": _speech,
    }
    return [_check(name, probe) for name, probe in probes.items()]


def _check(name: str, probe: Callable[[], str]) -> Check:
    try:
        return Check(name, True, probe())
    except Exception as error:  # A broken install can raise anything, and the report must go on.
        return Check(name, False, str(error) or type(error).__name__)


def _python() -> str:
    if reason := why_unsupported():
        raise SwaraError(reason)
    return f"{platform.python_version()} on {platform.system()} {platform.machine()}"


def _library(name: str) -> str:
    try:
        importlib.import_module(name)
    except (OSError, RuntimeError) as error:
        advice = "Install torch and torchaudio together, from one index" if "torch" in name else "Reinstall it"
        raise SwaraError(f"It does not load ({error}). {advice}.") from error
    return importlib.metadata.version(name)


def _audio() -> str:
    """Write a second of a tone in each format, and check its pitch and level when it is read back."""
    import numpy as np

    from engine.audio.io.decode import decode
    from engine.audio.io.encode import write_audio
    from engine.audio.io.formats import FILE_FORMATS
    from engine.audio.spec import SAMPLE_RATE

    tone = 0.5 * np.sin(2 * np.pi * _TONE_HZ * np.arange(SAMPLE_RATE) / SAMPLE_RATE)
    with tempfile.TemporaryDirectory() as folder:
        for name in FILE_FORMATS:
            path = Path(folder) / f"tone.{name}"
            write_audio(path, [tone.astype(np.float32)])
            amplitudes = np.abs(np.fft.rfft(decode(path).samples, SAMPLE_RATE)) * 2 / SAMPLE_RATE
            if not 0.4 < amplitudes[_TONE_HZ] < 0.6:
                raise SwaraError(f"A tone that was written as {name} came back as another sound. Reinstall av.")
    return f"wrote and read {', '.join(FILE_FORMATS)}"


def _device() -> str:
    import torch

    from engine.runtime.device import check_operation, choose_device, gpu_problem

    with warnings.catch_warnings(action="ignore"):  # The report gives the reason itself.
        device = choose_device()
    check_operation(device)
    if device.type == "cuda":
        return f"{device}, {torch.cuda.get_device_name(device)}"
    if device.type == "mps":
        return f"{device}, an Apple GPU"
    detail = f"{device}, {torch.get_num_threads()} threads"
    if problem := gpu_problem():
        detail += f", because {problem}"
    return detail


def _phonemes() -> str:
    from engine.text.g2p import phonemize

    return ", ".join(f"{word.text} is {word.phonemes}" for word in phonemize("voice स्वर"))


def _watermark() -> str:
    from engine.audio import watermark

    if not watermark.is_wanted():
        return "turned off by SWARA_WATERMARK"
    watermark.load_marker()
    return f"Perth {importlib.metadata.version('resemble-perth')}"


def _workspace() -> str:
    root = workspace_root()
    root.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=root).close()
    return f"{root}, {shutil.disk_usage(root).free / 1e9:.0f} GB free"


def _voices() -> str:
    from engine.voices.library import list_voices, load_voice

    entries = list_voices()
    for entry in entries:
        check_voice(load_voice(entry.name))
    return ", ".join(f"{count} {origin}" for origin, count in Counter(entry.origin for entry in entries).items())


def _model(model: HubModel) -> str:
    return str(model.find() or f"not here yet; it downloads on first use, or put it in {model.own_folder}")


def _extra_model(model: ModelRecord) -> str:
    """Say how far an optional model is from ready. Lacking one is no fault."""
    if model.extra and not model.extra.is_installed():
        return f"optional, and not installed; `{model.extra.install_command}` installs it"
    return f"installed; weights: {_model(model.weights)}" if model.weights else "installed"


def _speech() -> str:
    """Speak a word, and check that the speech detector hears it."""
    weights = model_named(None).weights
    if weights and weights.find() is None:
        return f"not tried, because {weights.name} is not here yet"

    from engine.api.speech import speak
    from engine.audio.analysis.activity import find_speech, total_s

    heard_s = total_s(find_speech(speak("Hello.", progress=False).samples))
    if not heard_s:
        raise SwaraError("The model made a sound that is not speech. If it runs on a GPU, set SWARA_DEVICE=cpu.")
    return f'said "Hello", in {heard_s:.1f} s of speech'
