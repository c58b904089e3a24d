"""Writes audio files."""

from collections.abc import Iterable
from pathlib import Path

import soundfile

from engine.audio.finishing import to_pcm16
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.storage.atomic import replacing

_FORMATS = {".wav": "WAV", ".flac": "FLAC"}


def check_audio_path(path: Path) -> None:
    if path.is_dir():
        raise SwaraError(f"{path} is a folder. Give a file name, such as {path / 'speech.wav'}.")
    if path.suffix.lower() not in _FORMATS:
        raise SwaraError(f"Cannot write {path.name}: the name must end in {' or '.join(_FORMATS)}.")


def write_audio(path: Path, pieces: Iterable[Samples], sample_rate: int = SAMPLE_RATE) -> float:
    """Write `pieces` end to end as 16-bit mono, holding one at a time, and return the duration in seconds."""
    check_audio_path(path)
    with replacing(path) as partial:
        try:
            with soundfile.SoundFile(
                partial, "w", sample_rate, 1, "PCM_16", format=_FORMATS[path.suffix.lower()]
            ) as out:
                for piece in pieces:
                    out.write(to_pcm16(piece))
                return out.frames / sample_rate
        except soundfile.LibsndfileError as error:
            raise OSError(error.error_string) from error
