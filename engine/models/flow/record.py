"""The flow model's entry in the model registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.models.flow import NAME
from engine.models.record import ModelRecord

if TYPE_CHECKING:
    from engine.checkpoints.checkpoint import Checkpoint
    from engine.models.protocol import SpeechModel
    from engine.models.voice import Voice
    from engine.runtime.progress import Progress


def _load(checkpoint: Checkpoint | None, progress: Progress) -> SpeechModel:
    from engine.models.flow.model import FlowModel

    assert checkpoint is not None
    return FlowModel(checkpoint)


def _check_voice(voice: Voice) -> None:
    from engine.models.flow.voices import reference_pitch

    reference_pitch(voice)


def _checkpoint_voice(checkpoint: Checkpoint) -> Voice:
    from engine.models.flow.voices import base_of
    from engine.models.voice import Voice

    return Voice(checkpoint.label, base_of(checkpoint), {})


FLOW = ModelRecord(
    name=NAME,
    title="Swara's flow model",
    about="A flow-matching model that you train from scratch, and that clones from a reference.",
    licence="",
    languages=(),
    controls=("speed", "seed", "num_steps", "cfg_scale", "pitch_shift", "energy_shift"),
    load=_load,
    check_voice=_check_voice,
    needs_checkpoint=True,
    trained_by="flow",
    checkpoint_voice=_checkpoint_voice,
    voice_is_recording=True,
)
