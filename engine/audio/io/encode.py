"""Encodes audio with FFmpeg: to files, and as a stream of bytes."""

import dataclasses
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import av

from engine.audio.filtering import to_frame
from engine.audio.finishing import to_pcm16
from engine.audio.io.formats import BOOK_FORMAT, FORMATS, Delivery, check_audio_path
from engine.audio.io.labels import NO_LABELS, Labels, start_labelled
from engine.audio.io.mastering import Source, mastered
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.runtime.progress import Progress
from engine.storage.atomic import replacing
from engine.storage.outputs import SYNTHETIC_TAG

_OPUS_RATE = 48_000  # Opus has no 44.1 kHz.
_SYNTHETIC = Labels({"comment": SYNTHETIC_TAG})


def write_audio(
    path: Path,
    pieces: Iterable[Samples],
    sample_rate: int = SAMPLE_RATE,
    labels: Labels = NO_LABELS,
    bit_rate: int | None = None,
) -> float:
    """Write `pieces` end to end as mono, holding one at a time, and return the duration in seconds."""
    name = check_audio_path(path)
    with replacing(path) as partial:
        return sum(_encode(file_url(partial), name, pieces, sample_rate, labels, bit_rate)) / sample_rate


def file_url(path: Path) -> str:
    """Return the name under which FFmpeg writes a file itself. Through a Python file, a full disk is a traceback."""
    return f"file:{path.absolute()}"


def write_speech(path: Path, pieces: Iterable[Samples], sample_rate: int = SAMPLE_RATE) -> float:
    """Write synthetic speech, with a tag that says so."""
    return write_audio(path, pieces, sample_rate, _SYNTHETIC)


def deliver_speech(
    path: Path, source: Source, delivery: Delivery, progress: Progress, labels: Labels = NO_LABELS
) -> float:
    """Master synthetic speech for a delivery and write it. Return the duration in seconds."""
    sample_rate = delivery.sample_rate or SAMPLE_RATE
    if delivery.sample_rate and check_audio_path(path) == "opus":
        sample_rate = _OPUS_RATE
    pieces = mastered(source, SAMPLE_RATE, delivery, sample_rate, progress)
    labels = dataclasses.replace(labels, tags={**labels.tags, **_SYNTHETIC.tags})
    return write_audio(path, pieces, sample_rate, labels, delivery.bit_rate)


def stream_speech(name: str, pieces: Iterable[Samples]) -> Iterator[bytes]:
    """Yield bytes after each piece. FLAC comes at the end, since readers need the length in its header."""
    buffer = io.BytesIO()
    if name == "flac":
        for _ in _encode(buffer, name, pieces, SAMPLE_RATE, _SYNTHETIC):
            yield b""
        yield buffer.getvalue()
        return
    unseekable = SimpleNamespace(write=buffer.write)  # FFmpeg must not go back to bytes that have been sent.
    num_sent = 0
    for _ in _encode(unseekable, name, pieces, SAMPLE_RATE, _SYNTHETIC):
        yield bytes(buffer.getbuffer()[num_sent:])
        num_sent = buffer.tell()
    yield bytes(buffer.getbuffer()[num_sent:])


def _encode(
    sink: Any, name: str, pieces: Iterable[Samples], sample_rate: int, labels: Labels, bit_rate: int | None = None
) -> Iterator[int]:
    """Encode the pieces into `sink`, and yield each one's length once it is written."""
    chosen = FORMATS[name]
    options = {"flush_packets": "1", "fflags": "bitexact"}
    if name == "aac":
        options["write_id3v2"] = "1"
    if chosen.container == "mp4":
        options["brand"] = f"{name.upper()} "
    if name == "mp3" and labels.cover:
        options["id3v2_version"] = "3"  # Windows shows no cover from a later tag.
    position = 0
    with av.open(sink, "w", chosen.container, options=options) as container:
        stream: Any = container.add_stream(chosen.codec, rate=sample_rate, layout="mono")
        if chosen.bit_rate:
            stream.bit_rate = bit_rate or chosen.bit_rate
        if name == BOOK_FORMAT:
            stream.options = {"aac_coder": "fast"}  # The usual coder takes eight minutes for ten hours.
        start_labelled(container, labels)
        for piece in filter(len, pieces):
            container.mux(stream.encode(to_frame(to_pcm16(piece), sample_rate, position)))
            position += len(piece)
            yield len(piece)
        container.mux(stream.encode())
