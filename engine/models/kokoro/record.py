"""Kokoro's entry in the model registry."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from engine.hub import catalogue
from engine.models.kokoro import ACCENTS, NAME, STARTING_ACCENTS
from engine.models.record import BuiltInVoice, ModelRecord, Training

if TYPE_CHECKING:
    from engine.checkpoints.checkpoint import Checkpoint
    from engine.models.protocol import SpeechModel
    from engine.models.voice import Voice
    from engine.runtime.progress import Progress


def _load(checkpoint: Checkpoint | None, progress: Progress) -> SpeechModel:
    from engine.models.kokoro.model import KokoroModel

    return KokoroModel(progress)


def _check_voice(voice: Voice) -> None:
    from engine.models.kokoro.speaker import Speaker

    Speaker.from_voice(voice)


def _accent_of(voice: Voice) -> str:
    from engine.models.kokoro.styles import flagged_accent

    return flagged_accent(voice.fitted)


def _with_accent(voice: Voice, accent: str) -> Voice:
    from engine.models.kokoro.styles import accent_flags

    fitted = {name: value for name, value in voice.fitted.items() if name not in ACCENTS}
    return dataclasses.replace(voice, fitted=fitted | accent_flags(accent))


def _own_pauses_s(voice: Voice) -> dict[str, float]:
    from engine.models.kokoro.rendering import pauses_between_chunks_s
    from engine.models.kokoro.speaker import Speaker

    return pauses_between_chunks_s(Speaker.from_voice(voice))


def _training_of(voice: Voice) -> Training:
    """Tell by the adapter. Only fine-tuning trains that of the generator's source."""
    learned = [name for name, value in voice.fitted.items() if name.endswith(".shift") and value.any()]
    if not learned:
        return "instant"
    return "fine-tuned" if any("noise_res" in name for name in learned) else "refined"


def _checkpoint_voice(checkpoint: Checkpoint) -> Voice:
    from engine.checkpoints.checkpoint import MODEL
    from engine.models.voice import BaseModel, Voice

    fitted = {name: value.numpy() for name, value in checkpoint.tensors(MODEL).items()}
    return Voice(checkpoint.label, BaseModel(**checkpoint.manifest.model["base"]), fitted)


def _built_in_voices() -> list[BuiltInVoice]:
    from engine.models.kokoro.styles import built_in_voices

    return built_in_voices()


def _download_voices(wanted: str | None) -> None:
    from engine.models.kokoro.styles import download_stock_voices

    download_stock_voices(wanted)


def _check_cached_weights() -> str:
    from engine.models.kokoro.weights.loading import check_cached_weights

    return check_cached_weights()


def _check_kernel() -> str:
    from engine.kernel.building import find_kernel

    kernel = find_kernel()
    if kernel.instructions:
        return kernel.detail
    return f"not in use, so speech on a CPU is slower: {kernel.detail}"


KOKORO = ModelRecord(
    name=NAME,
    title="Kokoro",
    about="A model of 82 million parameters that speaks faster than real time on a laptop CPU.",
    licence="Apache-2.0",
    languages=tuple(STARTING_ACCENTS),
    controls=("speed", "strength", "seed"),
    load=_load,
    check_voice=_check_voice,
    directions=("emphasis", "speed", "pitch", "phonemes"),
    weights=catalogue.KOKORO,
    download_mb=326,
    hardware="A laptop CPU, or a GPU",
    trained_by="finetune",
    checkpoint_voice=_checkpoint_voice,
    refinable=True,
    training_of=_training_of,
    speaks_side_by_side=True,
    accents=ACCENTS,
    accent_of=_accent_of,
    with_accent=_with_accent,
    own_pauses_s=_own_pauses_s,
    built_in_voices=_built_in_voices,
    default_voices={language: f"{accents[0]}-female" for language, accents in STARTING_ACCENTS.items()},
    download_voices=_download_voices,
    checks={"kernel": _check_kernel, "cached weights": _check_cached_weights},
)
