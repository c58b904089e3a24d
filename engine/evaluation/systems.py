"""The things that are compared: checkpoints, voices, and the untrained base."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from engine.audio.analysis.levelled_mel import levelled_mel
from engine.audio.finishing import finish
from engine.audio.spec import Samples
from engine.audio.watermark import mark
from engine.checkpoints.checkpoint import MODEL, Checkpoint, read_checkpoint
from engine.errors import SwaraError
from engine.evaluation.material import Prompt
from engine.hub import published
from engine.hub.catalogue import KOKORO
from engine.models.controls import Controls
from engine.models.registry import checkpoint_voice
from engine.models.vocoder.loading import load_neural
from engine.models.voice import Reference, Voice
from engine.runtime.device import choose_device
from engine.runtime.progress import Progress
from engine.speech.synthesis import plan_take
from engine.voices.cloning import clone_voice
from engine.voices.library import resolve_voice
from engine.voices.trained import trained_voice

BASE = "base"
Speak = Callable[[Prompt], Samples]


@dataclass(frozen=True)
class System:
    kind: Literal["checkpoint", "voice", "base"]
    name: str
    source: str  # A checkpoint's folder, or a voice's name or file.
    fingerprint: str  # Of what it was when it was chosen.
    run: str = ""
    step: int = 0

    def checkpoint(self) -> Checkpoint:
        checkpoint = read_checkpoint(Path(self.source)) if Path(self.source).is_dir() else None
        if checkpoint is None or checkpoint.weights_hash != self.fingerprint:
            raise SwaraError(f"{self.name} is no longer kept by its run. What it has said, and its votes, stay.")
        return checkpoint

    def voice(self, reference: Reference, progress: Progress) -> Voice:
        """Whatever clones is given the same reference."""
        if self.kind == "base":
            return clone_voice(reference, self.name, None, progress)
        if self.kind == "voice":
            voice = resolve_voice(self.source)
            if _fingerprint(voice) != self.fingerprint:
                raise SwaraError(f"The voice {self.name} has been replaced. What it has said, and its votes, stay.")
            return voice
        own = checkpoint_voice(self.checkpoint())
        return (
            trained_voice(self.checkpoint()) if own.fitted else clone_voice(reference, self.name, None, progress, own)
        )

    def speaker(self, reference: Reference, seed: int, progress: Progress) -> Speak:
        """Everything comes out at the same loudness. A vocoder says a prompt by copying its recording."""
        if self.kind == "checkpoint" and (checkpoint := self.checkpoint()).manifest.task == "vocoder":
            vocode = load_neural(checkpoint.manifest.model, checkpoint.tensors(MODEL), choose_device())
            return lambda prompt: mark(finish(vocode(_recorded_mels(prompt), torch.Generator()).numpy()))
        voice, controls = self.voice(reference, progress), Controls(seed=seed)
        return lambda prompt: np.concatenate(
            [piece.samples for piece in plan_take(prompt.text, voice, prompt.language, controls).pieces()]
        )


def base_system() -> System:
    return System("base", "Untrained base", BASE, KOKORO.revision)


def checkpoint_system(checkpoint: Checkpoint) -> System:
    run = checkpoint.label.rpartition(" step ")[0]
    return System("checkpoint", checkpoint.label, str(checkpoint.folder), checkpoint.weights_hash, run, checkpoint.step)


def voice_system(name_or_file: str) -> System:
    voice = resolve_voice(name_or_file)
    return System("voice", voice.name, name_or_file, _fingerprint(voice))


def name_system(given: str) -> System:
    """Return the system for a checkpoint's folder, a voice's name or file, or the word `base`."""
    path = Path(given).expanduser()
    if published.is_hub_name(path):
        folder = published.fetch_published(path.as_posix())
        path = path if (folder / published.VOICE).is_file() else folder
    if path.is_dir() or path.name == MODEL:
        checkpoint = read_checkpoint(path)
        checkpoint.verify(MODEL)
        return checkpoint_system(checkpoint)
    try:
        return voice_system(given)
    except SwaraError:
        if given == BASE:
            return base_system()
        raise


def _fingerprint(voice: Voice) -> str:
    digest = hashlib.sha256(voice.base.weights_hash.encode())
    for name in sorted(voice.fitted):
        digest.update(name.encode() + voice.fitted[name].tobytes())
    return digest.hexdigest()


def _recorded_mels(prompt: Prompt) -> torch.Tensor:
    if prompt.recording is None:
        raise SwaraError("A vocoder can only copy a recording, and this prompt has none.")
    return levelled_mel(torch.from_numpy(prompt.recording))
