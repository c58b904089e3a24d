"""What is published, on what terms, and the files that hold it."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.checkpoints.checkpoint import MODEL, Checkpoint, write_checkpoint
from engine.errors import SwaraError
from engine.evaluation.systems import System
from engine.hub import published
from engine.hub.names import is_repo_id
from engine.models.record import ModelRecord
from engine.models.registry import find_checkpoint, model_of
from engine.models.voice import Consent, Voice, write_voice
from engine.training.tasks.registry import TaskRecord, task_of
from engine.voices.library import resolve_voice

NO_LICENCE = "other"
TRAINING_CONSENT = (
    "Everyone whose speech this model was trained on has agreed to that and to its publication, "
    "or the licence of their recordings allows both."
)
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

    @classmethod
    def of(cls, system: System, release: Release) -> "Contents":
        """Return what publishing a system sends. Refuse what is not the user's, and a recording that they held back."""
        if system.kind == "base":
            raise SwaraError("A pretrained model is not yours to publish. Give a voice or a checkpoint.")
        if system.kind == "checkpoint":
            checkpoint = system.checkpoint()
            task = task_of(checkpoint)
            return cls(None, checkpoint, task.model, task)

        voice = resolve_voice(system.source)
        model = model_of(voice.base)
        if model.voice_is_recording and not release.with_reference:
            remedy = "Publish its checkpoint, or agree" if model.needs_checkpoint else "To publish it, agree"
            raise SwaraError(
                f"The recording could be rebuilt from {voice.name}, as from any voice of {model.title}. "
                f"{remedy} to include the recording (--with_reference)."
            )
        needed_checkpoint = find_checkpoint(voice.base) if model.needs_checkpoint else None
        return cls(voice, needed_checkpoint, model, None)

    @property
    def about(self) -> dict[str, Any]:
        """What its checkpoint says of the model, if it has one."""
        return self.checkpoint.manifest.model if self.checkpoint else {}

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.about.get("languages") or (self.model.languages if self.model else ()))

    def consent(self, release: Release) -> Consent | None:
        return self.voice.consent if self.voice and self.voice.consent else release.consent

    def write(self, folder: Path, with_reference: bool, title: str = "") -> None:
        """Write its files. A checkpoint loses its optimisers, and its run's settings, which name folders."""
        if self.checkpoint:
            about = self.about | {"title": title} if title else self.about
            manifest = dataclasses.replace(self.checkpoint.manifest, model=about, training={})
            write_checkpoint(folder, manifest, self.checkpoint.tensors(MODEL), {})
        if self.voice:
            voice = self.voice if with_reference else dataclasses.replace(self.voice, reference=None)
            write_voice(voice, folder / published.VOICE)
