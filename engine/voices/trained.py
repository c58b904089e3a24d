"""Voices that come from a run's checkpoints."""

import dataclasses
from pathlib import Path

from engine.checkpoints.checkpoint import Checkpoint
from engine.models.registry import check_voice, checkpoint_voice
from engine.models.voice import BaseModel, Consent, Reference, Voice, read_voice, write_voice
from engine.voices import library
from engine.voices.cloning import clone_voice

_REFERENCE = "reference.safetensors"


def keep_reference(run_folder: Path, reference: Reference, base: BaseModel) -> None:
    """Store a run's reference beside its checkpoints and not in them, so that no recording goes into a backup."""
    write_voice(Voice("reference", base, {}, reference=reference), run_folder / _REFERENCE)


def kept_reference(checkpoint: Checkpoint) -> Reference | None:
    """Return the reference that a checkpoint's run keeps, if the run is at hand."""
    kept = checkpoint.folder.parent.parent / _REFERENCE
    return read_voice(kept).reference if kept.is_file() else None


def trained_voice(checkpoint: Checkpoint) -> Voice:
    """Return the checkpoint's own voice, with a recording of the speaker if its run is at hand."""
    reference = kept_reference(checkpoint)
    voice = checkpoint_voice(checkpoint)
    if reference and not voice.fitted:
        return clone_voice(reference, voice.name, None, start=voice)
    return dataclasses.replace(voice, reference=reference)


def save_trained_voice(checkpoint: Checkpoint, name: str, consent: Consent, replace: bool = False) -> str:
    """Save a checkpoint's own voice in the library, and return the name that it got."""
    name = library.check_new_name(name, replace)
    voice = trained_voice(checkpoint)
    check_voice(voice)
    return library.save_voice(dataclasses.replace(voice, name=name, consent=consent), replace).stem
