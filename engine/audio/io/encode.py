"""Writes audio: to files, and as a stream of bytes."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import av
import numpy as np

from engine.audio.finishing import to_pcm16
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.storage.atomic import replacing

SYNTHETIC_TAG = "Synthetic speech, made with Swara"
FILE_FORMATS = ("wav", "flac", "mp3", "opus")


class Format(NamedTuple):
    """A format by FFmpeg's names. A lossless one has no bit rate."""

    container: str
    codec: str
    media_type: str
    bit_rate: int = 0


FORMATS = {
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg", 128_000),
    "opus": Format("ogg", "libopus", "audio/ogg", 64_000),
    "aac": Format("adts", "aac", "audio/aac", 96_000),
    "flac": Format("flac", "flac", "audio/flac"),
    "wav": Format("wav", "pcm_s16le", "audio/wav"),
    "pcm": Format("s16le", "pcm_s16le", "audio/pcm"),
}


def check_audio_path(path: Path) -> str:
    """Return the format that the name asks for."""
    if path.is_dir():
        raise SwaraError(f"{path} is a folder. Give a file name, such as {path / 'speech.wav'}.")
    name = path.suffix.lower().removeprefix(".")
    if name not in FILE_FORMATS:
        raise SwaraError(f"Cannot write {path.name}: the name must end in .wav, .flac, .mp3 or .opus.")
    return name


def write_audio(path: Path, pieces: Iterable[Samples], sample_rate: int = SAMPLE_RATE, tag: str = "") -> float:
    """Write `pieces` end to end as mono, holding one at a time, and return the duration in seconds."""
    name = check_audio_path(path)
    with replacing(path) as partial, partial.open("wb") as file:
        return sum(_encode(file, name, pieces, sample_rate, tag)) / sample_rate


def write_speech(path: Path, pieces: Iterable[Samples]) -> float:
    """Write what a model made, with a tag that says so."""
    return write_audio(path, pieces, tag=SYNTHETIC_TAG)


def stream_speech(name: str, pieces: Iterable[Samples]) -> Iterator[bytes]:
    """Yield bytes after each piece. FLAC comes at the end, since readers need the length in its header."""
    buffer = io.BytesIO()
    if name == "flac":
        for _ in _encode(buffer, name, pieces, SAMPLE_RATE, SYNTHETIC_TAG):
            yield b""
        yield buffer.getvalue()
        return
    unseekable = SimpleNamespace(write=buffer.write)  # FFmpeg must not go back to bytes that have been sent.
    num_sent = 0
    for _ in _encode(unseekable, name, pieces, SAMPLE_RATE, SYNTHETIC_TAG):
        yield bytes(buffer.getbuffer()[num_sent:])
        num_sent = buffer.tell()
    yield bytes(buffer.getbuffer()[num_sent:])


def _encode(sink: Any, name: str, pieces: Iterable[Samples], sample_rate: int, tag: str) -> Iterator[int]:
    """Encode the pieces into `sink`, and yield each one's length once it is written."""
    chosen = FORMATS[name]
    options = {"flush_packets": "1", "fflags": "bitexact"}
    if name == "aac":
        options["write_id3v2"] = "1"
    position = 0
    with av.open(sink, "w", chosen.container, options=options) as container:
        stream: Any = container.add_stream(chosen.codec, rate=sample_rate, layout="mono")
        if chosen.bit_rate:
            stream.bit_rate = chosen.bit_rate
        if tag:
            container.metadata["comment"] = tag
        container.start_encoding()
        for piece in filter(len, pieces):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(to_pcm16(piece))[None], "s16", "mono")
            frame.rate = sample_rate
            frame.pts = position
            position += len(piece)
            container.mux(stream.encode(frame))
            yield len(piece)
        container.mux(stream.encode())
