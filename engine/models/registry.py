"""From a voice or a checkpoint to the loaded model that speaks it."""

import contextlib
import threading

from engine.checkpoints.checkpoint import MANIFEST, MODEL, Checkpoint, read_checkpoint
from engine.checkpoints.manager import Checkpoints
from engine.errors import SwaraError
from engine.hub.published import published_folder
from engine.models.flow import sizes as flow
from engine.models.flow.voices import base_of, reference_mels
from engine.models.kokoro import speaker, styles
from engine.models.protocol import SpeechModel
from engine.models.voice import BaseModel, Voice
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.workspace import workspace_root

_loaded: dict[str, SpeechModel] = {}  # One of each kind.
_opened: dict[str, Checkpoint] = {}  # By the hash of their weights. They may lie outside the workspace.
_loading = threading.Lock()


def load_model(base: BaseModel | None = None, progress: Progress = ignore_progress) -> SpeechModel:
    """Return the model that a voice is based on, or Kokoro, loading it on first use."""
    kind = _check_kind(base.kind) if base else styles.KIND
    with _loading:
        if base and kind == flow.KIND:
            if kind not in _loaded or _loaded[kind].base.weights_hash != base.weights_hash:
                from engine.models.flow.model import FlowModel

                _loaded[kind] = FlowModel(find_checkpoint(base))
        elif kind not in _loaded:
            from engine.models.kokoro.model import KokoroModel

            _loaded[kind] = KokoroModel(progress)
        return _loaded[kind]


def forget_model() -> None:
    """Free the memory of the last flow checkpoint that spoke."""
    with _loading:
        _loaded.pop(flow.KIND, None)


def needs_checkpoint(voice: Voice) -> bool:
    return voice.base.kind == flow.KIND


def find_checkpoint(base: BaseModel) -> Checkpoint:
    """It is found by its weights, so a run may be renamed or copied to another computer."""
    if (opened := _opened.get(base.weights_hash)) and opened.folder.is_dir():
        return opened
    for folder in workspace_root().glob("runs/*/checkpoints"):
        for checkpoint in Checkpoints(folder).readable():
            if checkpoint.weights_hash == base.weights_hash:
                return checkpoint
    for manifest in published_folder().glob(f"*/*/{MANIFEST}"):
        with contextlib.suppress(SwaraError):
            if (checkpoint := read_checkpoint(manifest)).weights_hash == base.weights_hash:
                return checkpoint
    raise SwaraError(
        f"This voice speaks with the checkpoint {base.repo}, which is in none of your runs. Copy that run here."
    )


def checkpoint_voice(checkpoint: Checkpoint) -> Voice:
    """Return what a checkpoint holds of a voice. That of a flow checkpoint has yet to be given a reference."""
    if checkpoint.manifest.task == flow.KIND:
        _opened[checkpoint.weights_hash] = checkpoint
        return Voice(checkpoint.label, base_of(checkpoint), {})
    if checkpoint.manifest.task != "finetune":
        raise SwaraError(f"{checkpoint.label} is a {checkpoint.manifest.task} checkpoint, which does not speak text.")
    fitted = {name: value.numpy() for name, value in checkpoint.tensors(MODEL).items()}
    return Voice(checkpoint.label, BaseModel(**checkpoint.manifest.model["base"]), fitted)


def check_voice(voice: Voice) -> None:
    """Refuse a voice that its model could not speak, without loading the model."""
    if _check_kind(voice.base.kind) == flow.KIND:
        reference_mels(voice)
    else:
        speaker.Speaker.from_voice(voice)


def _check_kind(kind: str) -> str:
    if kind not in (styles.KIND, flow.KIND):
        raise SwaraError(f"This Swara has no model of the kind {kind!r}. Update Swara.")
    return kind
