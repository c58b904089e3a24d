"""The published F5-TTS models that Swara knows by name."""

from dataclasses import dataclass

from engine.hub.downloads import HubModel

TASK = "f5"  # Of its checkpoints.
KIND = "f5-checkpoint"  # Of the voices that speak with one of those.


@dataclass(frozen=True)
class Pretrained:
    name: str
    title: str
    files: HubModel  # The vocabulary, and then the weights.
    licence: str
    layout: str
    languages: tuple[str, ...]
    download_mb: int  # With Vocos.


ENGLISH = Pretrained(
    name="f5",
    title="F5-TTS",
    files=HubModel(
        "SWivid/F5-TTS",
        "84e5a410d9cead4de2f847e7c9369a6440bdfaca",
        ("F5TTS_v1_Base/vocab.txt", "F5TTS_v1_Base/model_1250000.safetensors"),
        licence="CC BY-NC 4.0",
    ),
    licence="CC BY-NC 4.0, so no commercial use, nor of what is fine-tuned from it",
    layout="v1",
    languages=("en",),
    download_mb=1400,
)
HINDI = Pretrained(
    name="f5-hindi",
    title="F5-TTS Hindi",
    files=HubModel("SPRINGLab/F5-Hindi-24KHz", "main", ("vocab.txt", "model_2500000.safetensors"), licence="CC BY 4.0"),
    licence="CC BY 4.0, so credit SPRING Lab, IIT Madras",
    layout="v0",
    languages=("hi",),
    download_mb=690,
)
