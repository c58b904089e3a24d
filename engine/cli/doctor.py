"""`swara doctor`"""

import importlib
import importlib.metadata
import platform
import shutil
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from functools import partial

from engine.cli.console import Commands, Result, add_command
from engine.storage.catalogue import KOKORO, WAV2VEC2, WHISPER
from engine.storage.downloads import HubModel
from engine.storage.workspace import workspace_root

_LIBRARIES = ("torch", "torchaudio", "transformers", "gradio", "huggingface_hub", "soundfile", "av", "onnxruntime")


def add_to(commands: Commands) -> None:
    add_command(commands, "doctor", "check this installation, without downloading anything", run)


def run(arguments: Namespace) -> Result:
    probes: dict[str, Callable[[], str]] = {
        "python": lambda: f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: partial(_library, name) for name in _LIBRARIES},
        "device": _device,
        "kernel": _kernel,
        "phonemes": _phonemes,
        "watermark": _watermark,
        "workspace": _workspace,
        "voices": _voices,
        **{model.name: partial(_model, model) for model in (KOKORO, WAV2VEC2, WHISPER["base"])},
    }
    checks = [_check(name, probe) for name, probe in probes.items()]
    healthy = all(check["ok"] for check in checks)
    lines = (f"{'ok' if check['ok'] else 'FAILED':7}{check['name']:22}{check['detail']}" for check in checks)
    return Result({"ok": healthy, "checks": checks}, "\n".join(lines), status=0 if healthy else 1)


def _check(name: str, probe: Callable[[], str]) -> dict[str, object]:
    try:
        return {"name": name, "ok": True, "detail": probe()}
    except Exception as error:  # A broken install can raise anything, and the report must go on.
        return {"name": name, "ok": False, "detail": str(error) or type(error).__name__}


def _library(name: str) -> str:
    importlib.import_module(name)
    return importlib.metadata.version(name)


def _device() -> str:
    import torch

    from engine.device import choose_device

    device = choose_device()
    torch.ones(8, device=device).sum().item()
    if device.type == "cuda":
        return f"{device}, {torch.cuda.get_device_name(device)}"
    return f"{device}, {torch.get_num_threads()} threads"


def _kernel() -> str:
    from engine.models.kokoro.kernel.building import find_kernel

    built = find_kernel()
    return built.detail if built.library else f"not in use, so speech on a CPU is slower: {built.detail}"


def _phonemes() -> str:
    from engine.text.phonemes import phonemize

    return ", ".join(f"{word.text} is {word.phonemes}" for word in phonemize("voice स्वर"))


def _watermark() -> str:
    from engine.audio import watermark

    if not watermark.is_wanted():
        return "turned off by SWARA_WATERMARK"
    watermark.load_perth()
    return f"Perth {importlib.metadata.version('resemble-perth')}"


def _workspace() -> str:
    root = workspace_root()
    root.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=root).close()
    return f"{root}, {shutil.disk_usage(root).free / 1e9:.0f} GB free"


def _voices() -> str:
    from engine.models.registry import check_voice
    from engine.voices.library import list_voices, load_voice

    entries = list_voices()
    for entry in entries:
        check_voice(load_voice(entry.name))
    return ", ".join(f"{count} {origin}" for origin, count in Counter(entry.origin for entry in entries).items())


def _model(model: HubModel) -> str:
    return str(model.find() or f"not here yet; it downloads on first use, or put it in {model.own_folder}")
