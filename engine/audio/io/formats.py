"""The formats that Swara writes."""

from pathlib import Path
from typing import NamedTuple

from engine.errors import SwaraError

FILE_FORMATS = ("wav", "flac", "mp3", "m4a", "opus")
BOOK_FORMAT = "m4b"


class Format(NamedTuple):
    """A format by FFmpeg's names. A lossless one has no bit rate."""

    container: str
    codec: str
    media_type: str
    bit_rate: int = 0


STREAM_FORMATS = {
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg", 128_000),
    "opus": Format("ogg", "libopus", "audio/ogg", 64_000),
    "aac": Format("adts", "aac", "audio/aac", 96_000),
    "flac": Format("flac", "flac", "audio/flac"),
    "wav": Format("wav", "pcm_s16le", "audio/wav"),
    "pcm": Format("s16le", "pcm_s16le", "audio/pcm"),
}
FORMATS = STREAM_FORMATS | {
    "m4a": Format("mp4", "aac", "audio/mp4", 96_000),
    BOOK_FORMAT: Format("mp4", "aac", "audio/mp4", 64_000),
}


def check_audio_path(path: Path) -> str:
    """Return the format that the name asks for."""
    if path.is_dir():
        raise SwaraError(f"{path} is a folder. Give a file name, such as {path / 'speech.wav'}.")
    name = path.suffix.lower().removeprefix(".")
    if name not in (*FILE_FORMATS, BOOK_FORMAT):
        raise SwaraError(f"Cannot write {path.name}: the name must end in .wav, .flac, .mp3, .m4a or .opus.")
    return name
