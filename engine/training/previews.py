"""The golden prompts: fixed sentences that each checkpoint speaks, so that steps can be compared by ear."""

import functools
import tomllib
from pathlib import Path

from engine.audio.io.encode import write_speech
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.speech.synthesis import plan_take
from engine.storage.assets import shipped


@functools.cache
def golden_prompts() -> dict[str, str]:
    """By language."""
    return tomllib.loads((shipped("assets") / "golden_prompts.toml").read_text(encoding="utf-8"))


def speak_golden_prompt(voice: Voice, language: str, gender: str, folder: Path, otherwise: str = "") -> None:
    """It is spoken as `swara speak --checkpoint` would speak it. The file's name says which weights those are."""
    take = plan_take(golden_prompts().get(language, otherwise), voice, language, Controls())
    name = "_".join(filter(None, [language, gender, "ema"]))
    write_speech(folder / f"{name}.wav", (piece.samples for piece in take.pieces()))
