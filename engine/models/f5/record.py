"""The entries in the model registry of F5-TTS: its English and its Hindi weights, and any other checkpoint of it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

from engine.hub.catalogue import VOCOS
from engine.models.f5.catalogue import ENGLISH, HINDI, KIND, TASK, Pretrained
from engine.models.record import NOT_RUN, ModelRecord

if TYPE_CHECKING:
    from pathlib import Path

    from engine.checkpoints.checkpoint import Checkpoint
    from engine.models.protocol import SpeechModel
    from engine.models.voice import Voice
    from engine.runtime.progress import Progress


def _load_checkpoint(checkpoint: Checkpoint | None, progress: Progress) -> SpeechModel:
    from engine.models.f5.model import F5Model

    assert checkpoint is not None
    return F5Model.of_checkpoint(checkpoint)


def _check_voice(voice: Voice) -> None:
    from engine.models.f5.prompt import Prompt

    Prompt.from_voice(voice)


def _checkpoint_voice(checkpoint: Checkpoint) -> Voice:
    from engine.models.voice import BaseModel, Voice

    return Voice(checkpoint.label, BaseModel(KIND, checkpoint.label, str(checkpoint.step), checkpoint.weights_hash), {})


def _import_checkpoint(source: str, progress: Progress, say: Callable[[str], None]) -> Checkpoint | None:
    from engine.models.f5.importing import import_checkpoint

    return import_checkpoint(source, progress, say)


def _export_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    from engine.checkpoints.checkpoint import MODEL
    from engine.models.f5.weights import F5Weights, write_published

    write_published(F5Weights.stored(checkpoint.manifest.model, checkpoint.tensors(MODEL)), folder)


F5_CHECKPOINT = ModelRecord(
    name=KIND,
    title="F5-TTS",
    about="A fine-tuned or community checkpoint of F5-TTS.",
    licence="",
    languages=(),
    controls=("speed", "seed", "num_steps", "cfg_scale"),
    num_steps=32,
    cfg_scale=3.0,
    load=_load_checkpoint,
    check_voice=_check_voice,
    hardware="A GPU; it is slow on a CPU",
    needs_checkpoint=True,
    trained_by=TASK,
    checkpoint_voice=_checkpoint_voice,
    import_checkpoint=_import_checkpoint,
    export_checkpoint=_export_checkpoint,
    voice_is_recording=True,
)


def _record_of(pretrained: Pretrained, about: str) -> ModelRecord:
    def load(checkpoint: Checkpoint | None, progress: Progress) -> SpeechModel:
        from engine.models.f5.model import F5Model

        return F5Model.of_pretrained(pretrained, progress)

    return dataclasses.replace(
        F5_CHECKPOINT,
        name=pretrained.name,
        title=pretrained.title,
        about=about,
        licence=pretrained.licence,
        languages=pretrained.languages,
        load=load,
        weights=pretrained.files,
        vocoder=VOCOS,
        download_mb=pretrained.download_mb,
        caveat=NOT_RUN,
        is_large=True,
        needs_checkpoint=False,
        trained_by=None,
        checkpoint_voice=None,
        import_checkpoint=None,
        export_checkpoint=None,
    )


F5 = _record_of(ENGLISH, "A model of 337 million parameters, which clones a voice from one clip and its transcript.")
F5_HINDI = _record_of(HINDI, "A smaller F5-TTS, which SPRING Lab at IIT Madras trained on Hindi.")
