"""Masters and encodes audio with FFmpeg, in constant memory: to files, and as a stream of bytes.

Mastering is loudness normalisation (normalization, by LUFS or RMS), true-peak limiting, resampling and room tone.
"""

import dataclasses
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import av
import numpy as np

from engine.audio.filtering import SILENT_DB, filtered, in_blocks, layout_of, loudness_lufs, rms_db, to_frame
from engine.audio.finishing import to_pcm16
from engine.audio.io.formats import BOOK_FORMAT, FORMATS, Delivery, check_audio_path
from engine.audio.io.labels import NO_LABELS, Labels, id3_comment, mend_id3_comment, start_labelled
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.runtime.progress import Progress, progress_span
from engine.storage.atomic import replacing
from engine.storage.outputs import SYNTHETIC_TAG

Source = Callable[[Progress], Iterable[Samples]]
"""Gives the same pieces each time that it is called."""

_BLOCK_S = 2
_MAX_EXCERPT_BLOCKS = 64
_LIMITER_RATE = 48_000  # 2x oversampling, so that true peaks, which lie between samples, are limited too.
_MAX_LIMITING_DB = 9.0  # The most make-up gain for the limiter's gain reduction.
_TOLERANCE_DB = 0.1
_MAX_TRIES = 8
_MEASURING_SHARE = 0.15
_ROOM_TONE_S = 10
_ROOM_TONE_CORNER_HZ = 200.0


def mastered(
    source: Source, source_rate: int, delivery: Delivery, sample_rate: int, progress: Progress
) -> Iterator[Samples]:
    """Yield the finished audio at `sample_rate`. The source is read twice if its level is to be set."""
    if delivery.level_db is None:
        yield from source(progress)
        return
    measured = _with_lead_and_tail(source(progress_span(progress, 0.0, _MEASURING_SHARE)), source_rate, delivery)
    gain_db = _find_gain_db(measured, source_rate, delivery, delivery.level_db)
    pieces = _with_lead_and_tail(source(progress_span(progress, _MEASURING_SHARE, 1.0)), source_rate, delivery)
    limited = filtered(pieces, source_rate, [*_limiter(gain_db, delivery), f"aresample={sample_rate}"])
    blocks = in_blocks(limited, _ROOM_TONE_S * sample_rate)
    if delivery.room_tone_db is None:
        yield from blocks
        return
    tone = _room_tone(delivery.room_tone_db, sample_rate)
    for block in blocks:
        yield (block.T + tone[: len(block)]).T


def _with_lead_and_tail(pieces: Iterable[Samples], sample_rate: int, delivery: Delivery) -> Iterator[Samples]:
    """Yield the pieces between the delivery's lead and tail."""
    channels = None
    for piece in pieces:
        if channels is None:
            channels = piece.shape[1:]
            yield np.zeros((round(delivery.lead_s * sample_rate), *channels), np.float32)
        yield piece
    yield np.zeros((round(delivery.tail_s * sample_rate), *(channels or ())), np.float32)


def _limiter(gain_db: float, delivery: Delivery) -> list[str]:
    ceiling = 10 ** (delivery.peak_db / 20)
    return [
        f"aresample={_LIMITER_RATE}",
        f"volume={gain_db:.3f}dB",
        f"alimiter=limit={ceiling:.4f}:attack=5:release=30:level=0:latency=1",
    ]


def _find_gain_db(pieces: Iterable[Samples], sample_rate: int, delivery: Delivery, target_db: float) -> float:
    """Return the gain that gives the target level after the limiter.

    The level is measured on all of the audio. What the limiter takes from it is measured on an excerpt.
    """

    def level_db(audio: Iterable[Samples], rate: int) -> float:
        return rms_db(audio) if delivery.loudness_lufs is None else loudness_lufs(audio, rate)

    excerpt: list[Samples] = []
    whole_db = level_db(_keeping_excerpt(in_blocks(pieces, _BLOCK_S * sample_rate), excerpt), sample_rate)
    if whole_db <= SILENT_DB:  # It is too short for a loudness, which the RMS of speech is close to.
        return target_db - rms_db(excerpt)
    excerpt_db = level_db(excerpt, sample_rate)
    plain_gain_db = target_db - whole_db
    if excerpt_db <= SILENT_DB:
        return plain_gain_db
    gain_db = plain_gain_db
    for _ in range(_MAX_TRIES):
        reached_db = level_db(filtered(excerpt, sample_rate, _limiter(gain_db, delivery)), _LIMITER_RATE)
        missing_db = excerpt_db + plain_gain_db - reached_db
        if abs(missing_db) < _TOLERANCE_DB:
            break
        gain_db = min(gain_db + 1.3 * missing_db, plain_gain_db + _MAX_LIMITING_DB)  # The limiter takes part of it.
    return gain_db


def _keeping_excerpt(blocks: Iterable[Samples], excerpt: list[Samples]) -> Iterator[Samples]:
    """Yield the blocks, and keep an even spread of them in `excerpt`."""
    stride = 1
    for number, block in enumerate(blocks):
        if len(excerpt) == _MAX_EXCERPT_BLOCKS:
            del excerpt[1::2]
            stride *= 2
        if number % stride == 0:
            excerpt.append(block.copy())
        yield block


def _room_tone(level_db: float, sample_rate: int) -> Samples:
    """Return soft noise, most of it low, that loops without a seam."""
    num_samples = _ROOM_TONE_S * sample_rate
    frequencies_hz = np.fft.rfftfreq(num_samples, 1 / sample_rate)
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(num_samples))
    noise = np.fft.irfft(spectrum * (frequencies_hz > 30) / np.hypot(1, frequencies_hz / _ROOM_TONE_CORNER_HZ))
    return (noise / noise.std() * 10 ** (level_db / 20)).astype(np.float32)


_OPUS_RATE = 48_000  # Opus has no 44.1 kHz.
_SYNTHETIC = Labels({"comment": SYNTHETIC_TAG})


def write_audio(
    path: Path,
    pieces: Iterable[Samples],
    sample_rate: int = SAMPLE_RATE,
    labels: Labels = NO_LABELS,
    bit_rate: int | None = None,
) -> float:
    """Write `pieces` end to end, holding one at a time, and return the duration in seconds."""
    name = check_audio_path(path)
    with replacing(path) as partial:
        pieces = iter(pieces)
        first = list(itertools.islice(pieces, 1))
        layout = layout_of(first[0]) if first else "mono"
        pieces = itertools.chain(first, pieces)
        num_samples = sum(_encode(file_url(partial), name, pieces, sample_rate, labels, bit_rate, layout))
        if name == "mp3":
            mend_id3_comment(partial)
        return num_samples / sample_rate


def file_url(path: Path) -> str:
    """Return the name under which FFmpeg writes a file itself. Through a Python file, a full disk is a traceback."""
    return f"file:{path.absolute()}"


def write_speech(path: Path, pieces: Iterable[Samples], sample_rate: int = SAMPLE_RATE) -> float:
    """Write synthetic speech, with a tag that says so."""
    return write_audio(path, pieces, sample_rate, _SYNTHETIC)


def deliver_speech(
    path: Path,
    source: Source,
    delivery: Delivery,
    progress: Progress,
    labels: Labels = NO_LABELS,
    source_rate: int = SAMPLE_RATE,
) -> float:
    """Master synthetic speech for a delivery and write it. Return the duration in seconds."""
    sample_rate = delivery.sample_rate or source_rate
    if delivery.sample_rate and check_audio_path(path) == "opus":
        sample_rate = _OPUS_RATE
    pieces = mastered(source, source_rate, delivery, sample_rate, progress)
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
    if name == "mp3":
        buffer.write(id3_comment(SYNTHETIC_TAG))
    labels = NO_LABELS if name in ("mp3", "wav") else _SYNTHETIC  # Many clients take a WAV's header for 44 bytes.
    num_sent = 0
    for _ in _encode(unseekable, name, pieces, SAMPLE_RATE, labels):
        yield bytes(buffer.getbuffer()[num_sent:])
        num_sent = buffer.tell()
    yield bytes(buffer.getbuffer()[num_sent:])


def _encode(
    sink: Any,
    name: str,
    pieces: Iterable[Samples],
    sample_rate: int,
    labels: Labels,
    bit_rate: int | None = None,
    layout: str = "mono",
) -> Iterator[int]:
    """Encode the pieces into `sink`, and yield each one's length once it is written."""
    chosen = FORMATS[name]
    options = {"flush_packets": "1", "fflags": "bitexact"}
    if name == "aac":
        options["write_id3v2"] = "1"
    if chosen.container == "mp4":
        options.update(brand=f"{name.upper()} ", movflags="+faststart")  # It can then play while it downloads.
    if name == "mp3" and not isinstance(sink, str):
        options["id3v2_version"] = "0"  # A stream has its tag already.
    if name == "mp3" and labels.cover:
        options["id3v2_version"] = "3"  # Windows shows no cover from a later tag.
    position = 0
    with av.open(sink, "w", chosen.container, options=options) as container:
        stream: Any = container.add_stream(chosen.codec, rate=sample_rate, layout=layout)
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
