"""OmniVoice's entry in the model registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.hub.downloads import HubModel
from engine.models.omnivoice import CODEC_WEIGHTS, LANGUAGES, NAME
from engine.models.record import NOT_RUN, ModelRecord
from engine.runtime.extras import Extra

if TYPE_CHECKING:
    from engine.checkpoints.checkpoint import Checkpoint
    from engine.models.protocol import SpeechModel
    from engine.models.voice import Voice
    from engine.runtime.progress import Progress

_WEIGHTS = HubModel(
    "k2-fsa/OmniVoice",
    "c5fdb5ccb189668d56333f77ba2629f4cd7535f4",
    (
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "audio_tokenizer/config.json",
        "audio_tokenizer/preprocessor_config.json",
        CODEC_WEIGHTS,
        "model.safetensors",
    ),
)


def _load(checkpoint: Checkpoint | None, progress: Progress) -> SpeechModel:
    from engine.models.omnivoice.model import OmniVoiceModel

    return OmniVoiceModel(_WEIGHTS, progress)


def _check_voice(voice: Voice) -> None:
    from engine.models.omnivoice.model import Prompt

    Prompt.from_voice(voice)


OMNIVOICE = ModelRecord(
    name=NAME,
    title="OmniVoice",
    about="k2-fsa's model of 0.8 billion parameters, which clones a voice from one clip and its transcript.",
    licence="CC BY-NC for the weights, so no commercial use, monetised videos included; "
    "its codec has the Higgs Audio 2 licence, and its code Apache-2.0",
    languages=LANGUAGES,
    controls=("speed", "seed"),
    load=_load,
    check_voice=_check_voice,
    weights=_WEIGHTS,
    download_mb=3270,
    extra=Extra("omnivoice", "omnivoice>=0.2.1,<0.3"),
    hardware="A GPU; it is slow on a CPU",
    caveat=NOT_RUN,
    is_large=True,
    is_erratic=True,
    voice_is_recording=True,
)
