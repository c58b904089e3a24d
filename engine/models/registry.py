"""From a kind of model to the loaded model, and the voices that come with it."""

import threading

from engine.checkpoints.checkpoint import MODEL, Checkpoint
from engine.errors import SwaraError
from engine.models.kokoro import speaker, styles
from engine.models.protocol import SpeechModel
from engine.models.voice import BaseModel, Voice
from engine.progress import Progress, ignore_progress

DEFAULT_KIND = styles.KIND

_loaded: dict[str, SpeechModel] = {}
_loading = threading.Lock()


def load_model(kind: str = DEFAULT_KIND, progress: Progress = ignore_progress) -> SpeechModel:
    """Return the model, loading it on first use."""
    _check_kind(kind)
    with _loading:
        if kind not in _loaded:
            from engine.models.kokoro.model import KokoroModel

            _loaded[kind] = KokoroModel(progress)
        return _loaded[kind]


def check_voice(voice: Voice) -> None:
    """Refuse a voice that its model could not speak, without loading the model."""
    _check_kind(voice.base.kind)
    speaker.Speaker.from_voice(voice)


def checkpoint_voice(checkpoint: Checkpoint) -> Voice:
    """Return the voice that a checkpoint speaks in when it is given no reference."""
    if checkpoint.manifest.task != "finetune":
        raise SwaraError(f"{checkpoint.label} is a {checkpoint.manifest.task} checkpoint, which does not speak.")
    fitted = {name: value.numpy() for name, value in checkpoint.tensors(MODEL).items()}
    return Voice(checkpoint.label, BaseModel(**checkpoint.manifest.model["base"]), fitted)


def _check_kind(kind: str) -> None:
    if kind != styles.KIND:
        raise SwaraError(f"This Swara has no model of the kind {kind!r}. Update Swara.")
