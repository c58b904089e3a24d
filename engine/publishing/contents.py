"""What a release holds, and the terms that its publisher chose."""

import re
from dataclasses import dataclass

from engine.checkpoints.checkpoint import Checkpoint
from engine.errors import SwaraError
from engine.evaluation.systems import System
from engine.hub.names import is_repo_id
from engine.models.checkpoint_search import find_checkpoint
from engine.models.record import ModelRecord
from engine.models.registry import model_of
from engine.models.voice import Consent, Voice
from engine.training.tasks.record import TaskRecord
from engine.training.tasks.registry import task_of
from engine.voices.library import resolve_voice

NO_LICENCE = "other"
_LICENCE = re.compile(r"[a-z0-9][a-z0-9.+-]{0,40}")


@dataclass(frozen=True)
class Release:
    """Where something is published, and on what terms."""

    repo: str
    licence: str = NO_LICENCE
    is_public: bool = False
    with_reference: bool = False
    consent: Consent | None = None  # For a checkpoint. A voice has its own.
    data_dir: str = ""  # A dataset whose held-out clips it is scored on.

    def __post_init__(self) -> None:
        if not is_repo_id(self.repo):
            raise SwaraError("Give the name of a Hub repository, as owner/name.")
        if not _LICENCE.fullmatch(self.licence):
            raise SwaraError(f"{self.licence[:40]!r} is not a licence's name on the Hub. Use one such as cc-by-4.0.")


@dataclass(frozen=True)
class Contents:
    """A voice, a checkpoint, or a voice with the checkpoint that it needs, and the records that describe them."""

    voice: Voice | None
    checkpoint: Checkpoint | None
    model: ModelRecord | None  # None for a checkpoint that does not speak text.
    task: TaskRecord | None  # None unless a checkpoint is published by itself.


def contents_of(system: System, release: Release) -> Contents:
    """Return what publishing a system sends. Refuse what is not the user's, and a recording that they held back."""
    if system.kind == "base":
        raise SwaraError("A pretrained model is not yours to publish. Give a voice or a checkpoint.")
    if system.kind == "checkpoint":
        checkpoint = system.checkpoint()
        task = task_of(checkpoint)
        return Contents(None, checkpoint, task.model, task)

    voice = resolve_voice(system.source)
    model = model_of(voice.base)
    if model.voice_is_recording and not release.with_reference:
        remedy = "Publish its checkpoint, or agree" if model.needs_checkpoint else "To publish it, agree"
        raise SwaraError(
            f"{voice.name} is a {model.name} voice, which is a recording in all but name. "
            f"{remedy} to include the recording (--with_reference)."
        )
    needed_checkpoint = find_checkpoint(voice.base) if model.needs_checkpoint else None
    return Contents(voice, needed_checkpoint, model, None)
