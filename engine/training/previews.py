"""The golden prompts: fixed sentences that each checkpoint speaks, so that steps can be compared by ear."""

from pathlib import Path

from engine.audio.io.encode import write_speech
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.speech.synthesis import plan_take
from engine.text.languages.registry import get_language


def speak_golden_prompt(voice: Voice, language: str, gender: str, folder: Path, otherwise: str = "") -> None:
    """Write a language's golden prompt as `swara speak --checkpoint` would speak it, or `otherwise` if it has none.

    The file's name ends in `ema`, which says that the EMA weights spoke.
    """
    text = get_language(language).sentences.golden_prompt or otherwise
    take = plan_take(text, voice, language, Controls())
    name = "_".join(part for part in (language, gender, "ema") if part)
    write_speech(folder / f"{name}.wav", (piece.samples for piece in take.pieces()))
