"""Samples: the same sentences from each checkpoint, so that steps can be compared by ear."""

from pathlib import Path

from engine.audio.io.encode import write_speech
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.speech.synthesis import plan_take


def write_sample(voice: Voice, text: str, language: str, gender: str, folder: Path) -> None:
    """Write a text as `swara speak --checkpoint` would speak it. The `ema` in its name says whose weights spoke."""
    take = plan_take(text, voice, language, Controls())
    name = "_".join(part for part in (language, gender, "ema") if part)
    write_speech(folder / f"{name}.wav", (piece.samples for piece in take.pieces()))
