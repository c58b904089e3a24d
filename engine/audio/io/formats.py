"""The audio formats that Swara writes, and the delivery presets: what YouTube, podcasts and ACX ask of a file."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from engine.errors import SwaraError

FILE_FORMATS = ("wav", "flac", "mp3", "m4a", "opus")
BOOK_FORMAT = "m4b"

_LOUDNESS_RANGE_LUFS = (-36.0, -12.0)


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


@dataclass(frozen=True)
class Delivery:
    """A mastering preset: sample rate, bit rate, loudness and peak. What is None stays as Swara makes it."""

    title: str = "As Swara makes it"
    sample_rate: int | None = None
    bit_rate: int | None = None  # Of a lossy format.
    loudness_lufs: float | None = None
    rms_db: float | None = None  # In place of a loudness.
    peak_db: float = -2.0  # True peak. A decibel under the platforms' limit, since a lossy codec overshoots.
    lead_s: float = 0.0
    tail_s: float = 0.0
    room_tone_db: float | None = None  # It lies under the whole file, so that no pause is dead silent.
    only_format: str = ""  # If the platform takes no other.

    @property
    def level_db(self) -> float | None:
        """The loudness or the RMS, whichever is set."""
        return self.rms_db if self.loudness_lufs is None else self.loudness_lufs


AS_MADE = Delivery()
DELIVERIES = {
    "youtube": Delivery("YouTube", 48_000, 192_000, loudness_lufs=-14.0),
    "podcast": Delivery("Podcast", 44_100, 128_000, loudness_lufs=-16.0, lead_s=0.5, tail_s=1.0, room_tone_db=-75.0),
    "acx": Delivery(
        "ACX",
        44_100,
        192_000,
        rms_db=-20.5,
        peak_db=-3.8,
        lead_s=1.5,
        tail_s=2.0,
        room_tone_db=-72.0,
        only_format="mp3",
    ),
}


def choose_delivery(name: str | None, loudness_lufs: float | None = None) -> Delivery:
    """Return a preset by its name, or the default for none. A loudness takes the place of the preset's own level."""
    if name and name not in DELIVERIES:
        raise SwaraError(f"There is no delivery called {name!r}. Use one of: {', '.join(DELIVERIES)}.")
    delivery = DELIVERIES[name] if name else AS_MADE
    if loudness_lufs is None:
        return delivery
    low, high = _LOUDNESS_RANGE_LUFS
    if not low <= loudness_lufs <= high:
        raise SwaraError(f"The loudness is {loudness_lufs:g} LUFS. It must be from {low:g} to {high:g}.")
    return dataclasses.replace(delivery, loudness_lufs=loudness_lufs, rms_db=None)
