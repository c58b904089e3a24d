"""The registry of speech models: from a name, a voice or a checkpoint to the loaded model that speaks it.

One model of each kind stays loaded, and only one large model at a time. Importing this does not import torch.
"""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from engine.checkpoints.checkpoint import MANIFEST, Checkpoint, Checkpoints, read_checkpoint
from engine.errors import SwaraError
from engine.hub.published import fetched_releases, published_folder, repo_of
from engine.models.f5.record import F5, F5_CHECKPOINT, F5_HINDI
from engine.models.flow.record import FLOW
from engine.models.kokoro.record import KOKORO
from engine.models.omnivoice.record import OMNIVOICE
from engine.models.pocket.record import POCKET
from engine.models.record import ModelRecord
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.bin import list_bin
from engine.storage.workspace import workspace_root
from engine.text.languages.registry import get_language
from engine.text.quoting import in_series

if TYPE_CHECKING:
    import numpy as np

    from engine.models.controls import Controls
    from engine.models.protocol import Rendered, SpeechModel
    from engine.models.voice import BaseModel, Reference, Voice
    from engine.text.prepare import Chunk


MODELS: dict[str, ModelRecord] = {
    record.name: record for record in (KOKORO, POCKET, OMNIVOICE, F5, F5_HINDI, FLOW, F5_CHECKPOINT)
}
DEFAULT_MODEL = KOKORO.name

_loaded: dict[str, SpeechModel] = {}  # One of each kind.
_loading = threading.Lock()
_resident: dict[_LargeModel, SpeechModel] = {}  # It has at most one entry.
_in_use = threading.RLock()
_opened: dict[str, Checkpoint] = {}  # By the hash of their weights. They may lie outside the workspace.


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
            _loaded[record.name] = _LargeModel(record, progress) if record.is_large else record.load(None, progress)
        return _loaded[record.name]


def fetch_extra_model(record: ModelRecord, progress: Progress = ignore_progress) -> None:
    """Check the package of a model that is optional, and download its weights. Nothing is loaded."""
    if not record.is_optional or record.name in _loaded:
        return
    if record.extra:
        record.extra.require(record.title)
    for files in filter(None, (record.weights, record.vocoder)):
        files.fetch(progress)


def licence_notice(record: ModelRecord) -> list[str]:
    """Return what a user should be told of an optional model's licence, if it has yet to be downloaded."""
    if not record.is_optional or _has_weights(record) or not _has_package(record):
        return []
    return [f"{record.title} is about to be downloaded. Its licence is {record.licence}."]


def open_checkpoint(name: str | Path, progress: Progress, say: Callable[[str], None]) -> Checkpoint:
    """Return a checkpoint of Swara's by its folder or Hub name, or a copy of one that a model's own tools made."""
    return import_checkpoint(str(name), progress, say) or read_checkpoint(Path(name), progress)


def import_checkpoint(name: str, progress: Progress, say: Callable[[str], None]) -> Checkpoint | None:
    """Return a copy of the checkpoint of this name if some model's own tools made it, and else None."""
    importers = (record.import_checkpoint for record in MODELS.values() if record.import_checkpoint)
    return next(filter(None, (importer(name, progress, say) for importer in importers)), None)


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
        _opened[checkpoint.weights_hash] = checkpoint
    return record.checkpoint_voice(checkpoint)


def can_export(checkpoint: Checkpoint) -> bool:
    record = model_trained_by(checkpoint.manifest.task)
    return record is not None and record.export_checkpoint is not None


def export_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """Write a checkpoint into a folder, in the form that its model's own tools load."""
    record = model_trained_by(checkpoint.manifest.task)
    if record is None or record.export_checkpoint is None:
        raise SwaraError(
            f"{checkpoint.label} is a {checkpoint.manifest.task} checkpoint, which only Swara reads. "
            "To share it, copy its folder or use `swara publish`."
        )
    record.export_checkpoint(checkpoint, folder)


def check_voice(voice: Voice) -> None:
    """Refuse a voice that its model could not speak, without loading the model."""
    model_of(voice.base).check_voice(voice)


def find_checkpoint(base: BaseModel) -> Checkpoint:
    """Find the checkpoint with these weights in any run, so that a run may be renamed or copied to another computer."""
    opened = _opened.get(base.weights_hash)
    if opened and opened.folder.is_dir():
        return opened
    if checkpoint := checkpoint_with(base.weights_hash):
        return checkpoint
    remedy = how_to_restore(base.weights_hash) or "Copy that run here."
    raise SwaraError(f"This voice speaks with the checkpoint {base.repo}, which is in none of your runs. {remedy}")


def how_to_restore(weights_hash: str) -> str | None:
    """Say how to get back the run that holds these weights, if it is in the bin."""
    for binned in list_bin("run"):
        if any(found.weights_hash == weights_hash for found in Checkpoints(binned.path / "checkpoints").readable()):
            return f"The run {binned.name} is in the bin. Restore it in the Train tab, or with `swara bin restore`."
    return None


def checkpoint_with(weights_hash: str) -> Checkpoint | None:
    return next((found for found in _stored_checkpoints() if found.weights_hash == weights_hash), None)


def _stored_checkpoints() -> Iterator[Checkpoint]:
    """Yield the readable checkpoints of the workspace's runs, and then those that were fetched from the Hub."""
    for folder in workspace_root().glob("runs/[!.]*/checkpoints"):
        yield from Checkpoints(folder).readable()
    yield from _fetched_checkpoints()


def published_models() -> dict[str, tuple[Checkpoint, ModelRecord]]:
    """Return the speaking checkpoint that was last fetched from each Hub repository, with its model's record."""
    models = {}
    for repo, folder in fetched_releases().items():
        with suppress(SwaraError):
            checkpoint = read_checkpoint(folder)
            if record := model_trained_by(checkpoint.manifest.task):
                models[repo] = checkpoint, record
    return models


def imported_checkpoints() -> list[Checkpoint]:
    """Return the published models that have been fetched, and the copies of checkpoints that other tools made."""
    copies = [x for x in _fetched_checkpoints() if "title" in x.manifest.model and not repo_of(x.folder)]
    return sorted([*copies, *(checkpoint for checkpoint, _ in published_models().values())], key=lambda x: x.label)


def _fetched_checkpoints() -> Iterator[Checkpoint]:
    for manifest in published_folder().glob(f"*/*/{MANIFEST}"):
        with suppress(SwaraError):
            yield read_checkpoint(manifest)


class _LargeModel:
    """A proxy for a large model, which loads it again if another has evicted it. The proxy holds no weights."""

    def __init__(self, record: ModelRecord, progress: Progress) -> None:
        self._record = record
        with self._loaded(progress) as model:
            self.base = model.base
            self.languages = model.languages
            self.max_chunk_chars = model.max_chunk_chars
            self.batch_size = model.batch_size

    def enrol(self, reference: Reference, progress: Progress, start: Voice | None = None) -> Mapping[str, np.ndarray]:
        with self._loaded(progress) as model:
            return model.enrol(reference, progress, start)

    def render(self, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> list[Rendered]:
        with self._loaded(ignore_progress) as model:
            if voice.base.weights_hash not in ("", model.base.weights_hash):
                raise SwaraError(
                    f"The voice {voice.name!r} was cloned with other weights of {self._record.title} than these. "
                    "Use those weights, or clone it again."
                )
            return model.render(chunks, voice, controls)

    @contextmanager
    def _loaded(self, progress: Progress) -> Iterator[SpeechModel]:
        """Give one thread the model, and turn a failure in its maker's code into a SwaraError."""
        from engine.runtime.device import is_out_of_memory

        title = self._record.title
        with _in_use:
            try:
                if self not in _resident:
                    free_large_model()
                    progress(0.0, f"Loading {title}")
                    _resident[self] = self._record.load(None, progress)
                yield _resident[self]
            except SwaraError:
                raise
            except Exception as error:  # Another project's code may raise anything.
                if is_out_of_memory(error):
                    raise SwaraError(f"{title} ran out of memory. Close other programs, or use another.") from error
                cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
                raise SwaraError(f"{title} failed ({cause}). Its files or the voice may be damaged.") from error


def free_large_model() -> None:
    """Free the memory of the large model that is loaded, if one is."""
    with _in_use:
        if not _resident:
            return
        import torch

        from engine.runtime.device import return_freed_memory

        _resident.clear()
        gc.collect()
        torch.cuda.empty_cache()
        if torch.backends.mps.is_available():
            torch.mps.empty_cache()
        return_freed_memory()


def is_ready(model: ModelRecord) -> bool:
    """Return whether a model's package and weights are on this computer."""
    return _has_package(model) and _has_weights(model)


def model_facts(model: ModelRecord) -> dict[str, str]:
    """Return a model's languages, hardware, download size and licence, each under its label."""
    names = [get_language(code).name for code in model.languages]
    download = "Nothing"
    if model.weights:
        size = f"{model.download_mb / 1000:.1f} GB" if model.download_mb >= 1000 else f"{model.download_mb} MB"
        download = f"{size}, already here" if _has_weights(model) else f"{size}, on first use"
    return {
        "Languages": in_series(names, "and"),
        "Hardware": model.hardware,
        "Download": download,
        "Licence": model.licence,
    }


def model_notices(model: ModelRecord) -> list[str]:
    """Return what a user must still do to use a model, and any caveat."""
    notices = []
    if model.extra and not _has_package(model):
        notices.append(f"{model.title} is not installed: run `{model.extra.install_command}`.")
    if model.weights and model.weights.is_gated and not _has_weights(model):
        notices.append(f"Its weights are gated: {model.weights.how_to_get_access}.")
    if model.caveat:
        notices.append(f"{model.caveat} To try it on this computer, run `swara models check {model.name}`.")
    return notices


def _has_package(model: ModelRecord) -> bool:
    return model.extra is None or model.extra.is_installed()


def _has_weights(model: ModelRecord) -> bool:
    return all(files.find() for files in (model.weights, model.vocoder) if files)
