"""Pocket TTS's entry in the model registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.hub.downloads import HubModel
from engine.models.pocket import LANGUAGES, NAME, RELEASE
from engine.models.record import NOT_RUN, ModelRecord
from engine.runtime.extras import Extra

if TYPE_CHECKING:
    from engine.checkpoints.checkpoint import Checkpoint
    from engine.models.protocol import SpeechModel
    from engine.models.voice import Voice
    from engine.runtime.progress import Progress

_WEIGHTS_FILE = f"languages/{RELEASE}/model.safetensors"
_WEIGHTS = HubModel(
    "kyutai/pocket-tts",
    "db04f0e653473e5c7333c69686ac92b7460b0c1d",
    (_WEIGHTS_FILE,),
    {_WEIGHTS_FILE: ("model.safetensors",)},
    is_gated=True,
)


def _load(checkpoint: Checkpoint | None, progress: Progress) -> SpeechModel:
    from engine.models.pocket.model import PocketModel

    return PocketModel(_WEIGHTS, progress)


def _check_voice(voice: Voice) -> None:
    from engine.models.pocket.model import state_of

    state_of(voice)


POCKET = ModelRecord(
    name=NAME,
    title="Pocket TTS",
    about="Kyutai's model of 100 million parameters, which was trained to clone a voice from one clip.",
    licence="CC BY 4.0, with Kyutai's terms of use",
    languages=LANGUAGES,
    controls=("seed",),
    load=_load,
    check_voice=_check_voice,
    weights=_WEIGHTS,
    download_mb=220,
    extra=Extra("pocket_tts", "pocket-tts>=4.0.1,<5"),
    hardware="A laptop CPU",
    caveat=NOT_RUN,
    is_large=True,
    is_erratic=True,
    voice_is_recording=True,
)
