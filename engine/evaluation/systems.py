"""The things that are compared: checkpoints, voices, and models that clone the speaker zero-shot."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch

from engine.audio.analysis.mel import levelled_mel
from engine.audio.finishing import finish
from engine.audio.spec import Samples
from engine.audio.watermark import mark
from engine.checkpoints.checkpoint import MODEL, Checkpoint, read_checkpoint
from engine.errors import SwaraError
from engine.evaluation.material import Prompt
from engine.hub import published
from engine.models import registry
from engine.models.controls import Controls
from engine.models.record import ModelRecord
from engine.models.vocoder import load_neural
from engine.models.voice import Reference, Voice, fingerprint
from engine.runtime.device import choose_device
from engine.runtime.progress import Progress, ignore_progress
from engine.speech.synthesis import plan_take
from engine.voices.cloning import clone_voice, trained_voice
from engine.voices.library import resolve_voice

BASE = "base"  # The default model, in the shell and in stored comparisons.
BASE_NAME = "Instant clone"
Speak = Callable[[Prompt], Samples]


@dataclass(frozen=True)
class System:
    """One column of a comparison. One of the kind `base` is a pretrained model's zero-shot clone of the speaker."""

    kind: Literal["checkpoint", "voice", "base"]
    name: str
    source: str  # A checkpoint's folder, a voice's name or file, a model's name, or `BASE`.
    fingerprint: str  # Of what it was when it was chosen.
    run: str = ""
    step: int = 0

    def __post_init__(self) -> None:
        if self.is_base:  # Stored comparisons may call it otherwise.
            object.__setattr__(self, "name", BASE_NAME)

    @property
    def is_base(self) -> bool:
        """Whether it is the default model, which every comparison holds as an anchor."""
        return self.kind == "base" and self.source == BASE

    def checkpoint(self) -> Checkpoint:
        """Return its checkpoint, or refuse if the run has pruned or replaced that."""
        folder = Path(self.source)
        checkpoint = read_checkpoint(folder) if folder.is_dir() else None
        if checkpoint is None or checkpoint.weights_hash != self.fingerprint:
            checkpoint = registry.checkpoint_with(self.fingerprint)  # Its run may have been renamed.
        if checkpoint is None and (remedy := registry.how_to_restore(self.fingerprint)):
            raise SwaraError(f"{self.name} cannot speak. {remedy}")
        if checkpoint is None:
            raise SwaraError(f"{self.name} is no longer kept by its run. What it has said, and its votes, stay.")
        return checkpoint

    def voice(self, reference: Reference, progress: Progress) -> Voice:
        """Return the voice that it speaks in. A system with no voice of its own clones `reference`."""
        if self.kind == "base":
            model = registry.model_named(registry.DEFAULT_MODEL if self.is_base else self.source)
            return clone_voice(reference, self.name, None, progress, model=model)
        if self.kind == "voice":
            voice = resolve_voice(self.source)
            if fingerprint(voice) != self.fingerprint:
                raise SwaraError(f"The voice {self.name} has been replaced. What it has said, and its votes, stay.")
            return voice
        checkpoint = self.checkpoint()
        own_voice = registry.checkpoint_voice(checkpoint)
        if own_voice.fitted:
            return trained_voice(checkpoint)
        return clone_voice(reference, self.name, None, progress, start=own_voice)

    def speaker(self, reference: Reference, seed: int, progress: Progress) -> Speak:
        """Load the system, and return a function that says a prompt. Every system speaks at the same loudness."""
        if self.kind == "checkpoint":
            checkpoint = self.checkpoint()
            if _is_only_vocoder(checkpoint):
                return _copy_synthesis(checkpoint)
        voice = self.voice(reference, progress)
        controls = Controls(seed=seed)
        return lambda prompt: plan_take(prompt.text, voice, prompt.language, controls).samples()


def model_systems() -> list[System]:
    """Return a system for each model that needs no checkpoint. The first is the base."""
    return [model_system(model.name) for model in registry.pretrained_models()]


def model_system(name: str) -> System:
    """Return the system in which the model of this name clones the speaker. A system's `source` serves as the name."""
    model = registry.model_named(registry.DEFAULT_MODEL if name == BASE else name)
    registry.check_pretrained(model)
    revision = model.weights.revision if model.weights else ""
    if model.name == registry.DEFAULT_MODEL:  # Stored comparisons know it, and find its cells, by these values.
        return System("base", BASE_NAME, BASE, revision)
    return System("base", model.title, model.name, f"{model.name} {revision}{_own_weights_stamp(model)}")


def _own_weights_stamp(model: ModelRecord) -> str:
    """Return what tells one set of weights in the user's own folder from another, since no revision does."""
    files = sorted(model.weights.own_folder.rglob("*.safetensors")) if model.weights else []
    return "".join(f" {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files)


def base_system() -> System:
    """Return the system of the default model."""
    return model_system(BASE)


def checkpoint_system(checkpoint: Checkpoint) -> System:
    run = checkpoint.run_name or ""
    return System("checkpoint", checkpoint.label, str(checkpoint.folder), checkpoint.weights_hash, run, checkpoint.step)


def voice_system(name_or_file: str) -> System:
    voice = resolve_voice(name_or_file)
    return System("voice", voice.name, name_or_file, fingerprint(voice))


def name_system(given: str, say: Callable[[str], None] = warnings.warn) -> System:
    """Return the system for a checkpoint's folder, a voice's name or file, a Hub name, a model's name or `base`.

    A voice comes before a model of the same name.
    """
    path = Path(given).expanduser()
    if given.lower() not in registry.MODELS and (imported := registry.import_checkpoint(given, ignore_progress, say)):
        return checkpoint_system(imported)
    if published.is_hub_name(path):
        folder = published.fetch_published(path.as_posix())
        if not (folder / published.VOICE).is_file():
            path = folder
    if path.is_dir() or path.name == MODEL:
        checkpoint = read_checkpoint(path)
        checkpoint.verify(MODEL)
        return checkpoint_system(checkpoint)
    try:
        return voice_system(given)
    except SwaraError:
        if given != BASE and given.lower() not in registry.MODELS:
            raise
    return model_system(given)


def _is_only_vocoder(checkpoint: Checkpoint) -> bool:
    """Return whether a checkpoint holds a vocoder, and no model that speaks text."""
    manifest = checkpoint.manifest
    return bool(manifest.model.get("vocoder")) and registry.model_trained_by(manifest.task) is None


def _copy_synthesis(checkpoint: Checkpoint) -> Speak:
    """Return a function that says a prompt by passing its recording through the checkpoint's vocoder."""
    vocode = load_neural(checkpoint.manifest.model, checkpoint.tensors(MODEL), choose_device())

    def speak(prompt: Prompt) -> Samples:
        if prompt.recording is None:
            raise SwaraError("A vocoder can only copy a recording, and this prompt has none.")
        mels = levelled_mel(torch.from_numpy(prompt.recording))
        return mark(finish(vocode(mels, torch.Generator()).numpy()))

    return speak
