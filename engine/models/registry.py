"""The speech models, and the way from a name, a voice or a checkpoint to the loaded model that speaks it."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from engine.errors import SwaraError
from engine.models.checkpoint_search import find_checkpoint, remember_checkpoint
from engine.models.flow.record import FLOW
from engine.models.kokoro.record import KOKORO
from engine.models.large import LargeModel
from engine.models.omnivoice.record import OMNIVOICE
from engine.models.pocket.record import POCKET
from engine.models.record import ModelRecord
from engine.runtime.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from engine.checkpoints.checkpoint import Checkpoint
    from engine.models.protocol import SpeechModel
    from engine.models.voice import BaseModel, Voice

MODELS: dict[str, ModelRecord] = {record.name: record for record in (KOKORO, POCKET, OMNIVOICE, FLOW)}
DEFAULT_MODEL = KOKORO.name

_loaded: dict[str, SpeechModel] = {}  # One of each kind.
_loading = threading.Lock()


def register_model(record: ModelRecord) -> None:
    """Add a model. It is then offered in the page, the shell and Compare."""
    if record.name in MODELS:
        raise ValueError(f"There is already a model called {record.name!r}.")
    MODELS[record.name] = record


def pretrained_models() -> list[ModelRecord]:
    """Return the models that need no checkpoint, the default first."""
    return [record for record in MODELS.values() if not record.needs_checkpoint]


def model_named(name: str | None) -> ModelRecord:
    """Return the record of the model that a user chose, or the default."""
    if name is None:
        return MODELS[DEFAULT_MODEL]
    record = MODELS.get(str(name).strip().lower())
    if record is None:
        known = ", ".join(record.name for record in pretrained_models())
        raise SwaraError(f"There is no model called {name!r}. The models are: {known}.")
    return record


def model_of(base: BaseModel) -> ModelRecord:
    """Return the record of the model that a voice is based on."""
    if base.kind not in MODELS:
        raise SwaraError(f"This Swara has no model of the kind {base.kind!r}. Update Swara.")
    return MODELS[base.kind]


def model_trained_by(task: str) -> ModelRecord | None:
    """Return the model that a task's checkpoints speak with, or None if they do not speak text."""
    return next((record for record in MODELS.values() if record.trained_by == task), None)


def load_model(base: BaseModel | None = None, progress: Progress = ignore_progress) -> SpeechModel:
    """Return the model that a voice is based on, or the default, loading it on first use."""
    if base is None:
        return load_pretrained(MODELS[DEFAULT_MODEL], progress)
    record = model_of(base)
    if not record.needs_checkpoint:
        return load_pretrained(record, progress)
    with _loading:
        loaded = _loaded.get(record.name)
        if loaded is None or loaded.base.weights_hash != base.weights_hash:
            _loaded[record.name] = record.load(find_checkpoint(base), progress)
        return _loaded[record.name]


def load_pretrained(record: ModelRecord, progress: Progress = ignore_progress) -> SpeechModel:
    """Return a model that needs no checkpoint, loading it on first use."""
    check_pretrained(record)
    fetch_extra_model(record, progress)  # Outside the lock, so that other models speak meanwhile.
    with _loading:
        if record.name not in _loaded:
            _loaded[record.name] = LargeModel(record, progress) if record.is_large else record.load(None, progress)
        return _loaded[record.name]


def fetch_extra_model(record: ModelRecord, progress: Progress = ignore_progress) -> None:
    """Check the package of a model that is an extra, and download its weights. Nothing is loaded."""
    if record.extra is None or record.name in _loaded:
        return
    record.extra.require(record.title)
    if record.weights:
        record.weights.fetch(progress)


def check_pretrained(record: ModelRecord) -> None:
    """Refuse a model that cannot speak without a checkpoint."""
    if record.needs_checkpoint:
        raise SwaraError(
            f"The model {record.name!r} has no weights until you train it. Speak with a checkpoint of a run instead."
        )


def forget_model() -> None:
    """Free the memory of the models that were loaded from checkpoints."""
    with _loading:
        for record in MODELS.values():
            if record.needs_checkpoint:
                _loaded.pop(record.name, None)


def needs_checkpoint(voice: Voice) -> bool:
    """Return whether a voice speaks only with the checkpoint that it names."""
    return model_of(voice.base).needs_checkpoint


def checkpoint_voice(checkpoint: Checkpoint) -> Voice:
    """Return what a checkpoint holds of a voice. It is empty if the checkpoint has yet to be given a reference."""
    task = checkpoint.manifest.task
    record = model_trained_by(task)
    if record is None or record.checkpoint_voice is None:
        raise SwaraError(f"{checkpoint.label} is a {task} checkpoint, which does not speak text.")
    if record.needs_checkpoint:
        remember_checkpoint(checkpoint)
    return record.checkpoint_voice(checkpoint)


def check_voice(voice: Voice) -> None:
    """Refuse a voice that its model could not speak, without loading the model."""
    model_of(voice.base).check_voice(voice)
