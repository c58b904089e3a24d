"""Decodes any audio or video file to mono samples with FFmpeg (PyAV). The format is told by content, not by suffix.

`decode` reads a whole file. `read_span` seeks in a long one, without decoding what comes before the span.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np
import soxr

from engine.audio.spec import SAMPLE_RATE, Recording, Samples, resample
from engine.errors import SwaraError

MAX_DURATION_S = 4 * 3600.0
_BLOCK_S = 30
LEAD_S = 1.0  # The most that is read before a span.
_PREROLL_S = 0.8  # A lossy decoder needs time to settle after a seek.
_MARGIN_S = 0.05  # For the resampler.
_LANDMARK_EVERY_S = 5
_RATES = range(4_000, 768_001)
# Playlists and scripts are left out: FFmpeg would follow them to other files and to the network.
_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,caf,au,asf,avi,amr,flv,mpeg,mpegts,ac3,wv,nistsphere"
_FORMATS_READ = "WAV, FLAC, MP3, Ogg, Opus, m4a, webm or a video with sound"
_HEADERLESS = {"format_whitelist": "s16le", "sample_rate": "16000", "ch_layout": "mono"}
# Up to PyAV 18, a tag that is not UTF-8 is an error without this argument. PyAV 19 has no such argument.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}


class Track:
    """The first sound track of an open container."""

    def __init__(self, name: str, container: av.container.InputContainer) -> None:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise SwaraError(f"{name} has no sound track that can be read. Use {_FORMATS_READ}.")
        self.name = name
        self.container = container
        self.stream = container.streams.audio[0]
        self.rate = self.stream.rate
        if self.rate not in _RATES:
            raise SwaraError(f"{name} is damaged or has an unusable sample rate ({self.rate} Hz; 4 to 768 kHz work).")
        self.promised_s = float((self.stream.duration or 0) * (self.stream.time_base or 0))

    @property
    def header_s(self) -> float:
        """The length that the track's header gives, or else the container's, or else 0."""
        return self.promised_s or (self.container.duration or 0) / av.time_base

    def sample_at(self, timestamp: int | None) -> int:
        """Convert a timestamp of the stream to a number of samples."""
        return round((timestamp or 0) * (self.stream.time_base or 0) * self.rate)

    def frames(self, layout: av.AudioLayout | str | None = None) -> Iterator[tuple[int, Samples]]:
        """Yield each frame's timestamp in samples, and its [samples, channels]. Damaged packets are passed over.

        A stream may change its format midway. All frames have `layout`, or else that of the first.
        """
        converter = None
        converter_input = None
        for packet in self.packets():
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                continue
            for frame in frames:
                frame_format = (frame.format.name, frame.layout.name, frame.rate)
                if converter is None or converter_input != frame_format:
                    converter_input = frame_format
                    layout = layout or frame.layout
                    converter = av.AudioResampler("flt", layout, self.rate)
                position = self.sample_at(frame.pts)
                frame.pts = None
                for converted in converter.resample(frame):
                    yield position, np.asarray(converted.to_ndarray(), np.float32).reshape(converted.samples, -1)

    def packets(self) -> Iterator[av.Packet]:
        """Yield the track's packets, up to the end of the file or to damage that cannot be read past."""
        try:
            yield from self.container.demux(self.stream)
        except (av.InvalidDataError, av.EOFError):
            return

    def check_numbers(self, samples: Samples) -> None:
        if not np.isfinite(samples).all():
            raise SwaraError(f"{self.name} holds samples that are not numbers (NaN or infinity). Export it again.")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Open a file for reading. A failure to read it, then or in the block, is a SwaraError."""
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def open_track(file: BinaryIO, name: str, first_byte: int = 0) -> Iterator[Track]:
    """Open a file's sound track, from `first_byte` on."""
    try:
        with open_container(file, name, first_byte) as container:
            yield Track(name, container)
    except av.FFmpegError as error:
        raise SwaraError(f"{name} is not audio that can be read. Use {_FORMATS_READ}.") from error


def open_container(file: BinaryIO, name: str, first_byte: int = 0) -> av.container.InputContainer:
    """Open an audio or video file by its content, or raise FFmpeg's error.

    Only a `.pcm` file is known by its name, since it has no header: it is mono, 16 kHz and 16-bit.
    """
    file.seek(0)
    magic = file.read(4)
    if not magic:
        raise SwaraError(f"{name} is empty (0 bytes).")
    container_format = None
    options = {"protocol_whitelist": "none", "format_whitelist": _CONTAINERS}
    if name.lower().endswith(".pcm") and magic not in (b"RIFF", b"fLaC", b"OggS"):
        container_format = "s16le"
        options |= _HEADERLESS
    return av.open(_Nameless(file, first_byte), "r", container_format, options, **_LENIENT_TAGS)


class _Nameless:
    """A file from `first_byte` on. FFmpeg does not see its name, so a wrong suffix cannot mislead it."""

    def __init__(self, file: BinaryIO, first_byte: int) -> None:
        file.seek(first_byte)
        self.read = file.read
        self._file = file
        self._first_byte = first_byte

    def tell(self) -> int:
        return self._file.tell() - self._first_byte

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_SET:
            offset += self._first_byte
        try:
            return self._file.seek(offset, whence) - self._first_byte
        except (OSError, ValueError):  # Probing a tiny file seeks before its start.
            return -1


def _downmix_weights(covariance: np.ndarray) -> Samples:
    """Return weights that average the channels that carry sound, inverting any that would cancel the loudest."""
    power = covariance.diagonal()
    loudest = power.argmax()
    weights = np.where(covariance[loudest] < -0.3 * np.sqrt(power * power[loudest]), -1.0, 1.0)
    carries_sound = power >= 0.01 * power[loudest]
    weights *= carries_sound
    return (weights / np.abs(weights).sum()).astype(np.float32)


class TooLong(SwaraError):
    """The file is longer than the caller allows."""


def decode(path: Path, sample_rate: int | None = SAMPLE_RATE, max_duration_s: float = MAX_DURATION_S) -> Recording:
    """Decode `path` at `sample_rate`, or at its own rate for None."""
    with opened(path) as file:
        return decode_file(file, path.name, sample_rate, max_duration_s)


def decode_file(file: BinaryIO, name: str, sample_rate: int | None, max_duration_s: float) -> Recording:
    """Decode an open file as `decode` does. `name` is for messages."""
    is_cut_wav = _is_cut_wav(file)
    with open_track(file, name) as track:
        _check_duration(name, track.header_s, max_duration_s)
        return _decode_track(track, sample_rate or track.rate, max_duration_s, is_cut_wav)


def _decode_track(track: Track, sample_rate: int, max_duration_s: float, is_cut_wav: bool) -> Recording:
    """Mix a track to mono and resample it, a block at a time."""
    needs_resampling = sample_rate != track.rate
    resampler = soxr.ResampleStream(track.rate, sample_rate, 1)
    covariance = np.zeros(())  # Of the channels, over all the blocks so far.
    num_samples = 0
    peaks = []
    pieces = []
    for block in _blocks(track):
        track.check_numbers(block)
        num_samples += block.shape[1]
        _check_duration(track.name, num_samples / track.rate, max_duration_s)
        peaks.append(_peak_of(block))
        covariance = covariance + np.einsum("it,jt->ij", block, block, dtype=np.float64)
        mono = np.einsum("i,it->t", _downmix_weights(covariance), block)
        pieces.append(resampler.resample_chunk(mono) if needs_resampling else mono)
    if not num_samples:
        raise SwaraError(f"{track.name} holds no sound: it is empty or damaged.")
    if needs_resampling:
        pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    clipped_fraction = _count_clipped(peaks) / num_samples
    ends_early = _has_exact_length(track) and num_samples / track.rate < track.promised_s - 0.15
    return Recording(np.concatenate(pieces), sample_rate, clipped_fraction, is_cut_wav or ends_early)


def _blocks(track: Track) -> Iterator[Samples]:
    """Yield [channels, samples], about 30 s at a time."""
    pending: list[np.ndarray] = []
    num_pending = 0
    for _, frame in track.frames():
        pending.append(frame)
        num_pending += len(frame)
        if num_pending >= _BLOCK_S * track.rate:
            yield np.concatenate(pending).T
            pending = []
            num_pending = 0
    if num_pending:
        yield np.concatenate(pending).T


def _peak_of(block: Samples) -> tuple[np.float32, int]:
    """Return a block's peak magnitude, and how many of its samples are at that peak."""
    magnitude = np.abs(block).max(axis=0)
    peak = magnitude.max()
    return peak, int(np.count_nonzero(magnitude >= 0.995 * peak))


def _count_clipped(peaks: list[tuple[np.float32, int]]) -> int:
    """Return how many samples are at the whole file's peak. A nearly silent file has none."""
    top = max(peak for peak, _ in peaks)
    if top <= 0.001:
        return 0
    return sum(count for peak, count in peaks if peak >= 0.99 * top)


def _check_duration(name: str, duration_s: float, max_duration_s: float) -> None:
    if duration_s > max_duration_s:
        limit = "1 minute" if max_duration_s == 60 else f"{max_duration_s / 60:g} minutes"
        raise TooLong(f"{name} is longer than {limit}. Cut it shorter.")


def _is_cut_wav(file: BinaryIO) -> bool:
    """Return whether the file is a WAV that holds less than its header says."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(12)
    if header[:4] != b"RIFF" or header[8:] != b"WAVE":
        return False
    promised = int.from_bytes(header[4:8], "little")
    written_to_a_pipe = promised >= 0x7FFF0000
    return not written_to_a_pipe and promised > file_size + 1024


def _has_exact_length(track: Track) -> bool:
    """Return whether the header's length can be trusted.

    Raw streams have a length guessed from the bit rate. An MP3's Xing header gives the true one, and a start time.
    """
    container = track.container.format.name
    if container == "mp3":
        return bool(track.stream.start_time)
    return container not in ("aac", "ac3", "amr", "mpeg", "mpegts")


class Landmark(NamedTuple):
    """A seek point of an MP3. Its frames carry no times, so FFmpeg would find one by reading all before it."""

    time_s: float
    byte: int


def survey(path: Path) -> tuple[float, list[Landmark]]:
    """Return a file's length in seconds, or 0 if it does not say, and an MP3's landmarks. Nothing is decoded."""
    with opened(path) as file, open_track(file, path.name) as track:
        if track.container.format.name != "mp3":
            return track.header_s, []
        return _survey_mp3(track)


def _survey_mp3(track: Track) -> tuple[float, list[Landmark]]:
    origin = track.sample_at(track.stream.start_time)
    end = 0
    landmarks: list[Landmark] = []
    for packet in track.packets():
        if packet.pts is None or packet.pos is None:
            continue
        time_s = (track.sample_at(packet.pts) - origin) / track.rate
        end = track.sample_at(packet.pts + (packet.duration or 0)) - origin
        if time_s >= _LANDMARK_EVERY_S * (len(landmarks) + 1):
            landmarks.append(Landmark(time_s, packet.pos))
    duration_s = end / track.rate
    if origin and track.promised_s:  # A Xing header, which sets the start time, also gives the true length.
        duration_s = min(duration_s, track.promised_s)
    return duration_s, landmarks


def read_span(
    path: Path, start: int, count: int, sample_rate: int = SAMPLE_RATE, landmark: Landmark | None = None
) -> Samples:
    """Return `decode(path, sample_rate).samples[start : start + count]`. A `landmark` must lie `LEAD_S` before it."""
    first_byte = landmark.byte if landmark else 0
    with opened(path) as file, open_track(file, path.name, first_byte) as track:
        # Starting on a sample that both rates share keeps the resampler in phase with a full decode.
        step = track.rate // math.gcd(track.rate, sample_rate)
        first = max(0, int((start / sample_rate - _MARGIN_S) * track.rate) // step * step)
        last = math.ceil(((start + count) / sample_rate + _MARGIN_S) * track.rate)
        origin = -round(landmark.time_s * track.rate) if landmark else _seek(track, first)
        block = _read_between(track, first, last, origin)
        if not len(block):
            return np.zeros(0, np.float32)
        track.check_numbers(block)
    covariance = np.einsum("ti,tj->ij", block, block, dtype=np.float64)
    mono = np.einsum("i,ti->t", _downmix_weights(covariance), block)
    margin = start - first * sample_rate // track.rate
    return resample(mono, track.rate, sample_rate)[margin:][:count]


def _seek(track: Track, first: int) -> int | None:
    """Go to before sample `first`, and return the timestamp of sample 0. It is None if no seek was needed."""
    if first <= 2 * _PREROLL_S * track.rate:
        return None
    origin, _ = next(track.frames(), (0, None))
    wanted_s = (origin + first) / track.rate - _PREROLL_S
    track.container.seek(int(wanted_s / (track.stream.time_base or 1)), stream=track.stream)
    return origin


def _read_between(track: Track, first: int, last: int, origin: int | None) -> Samples:
    """Return [samples, channels], from sample `first` to at least `last`. `origin` is the timestamp of sample 0.

    Timestamps are trusted until the span starts, and from there samples are counted.
    """
    kept: list[Samples] = []
    position = 0
    for timestamp, frame in track.frames():
        if origin is not None and not kept:
            position = timestamp - origin
            if position > first + len(frame):
                raise SwaraError(f"{track.name} is damaged, or cannot be read by seeking. Convert it to FLAC or Opus.")
        if position + len(frame) > first:
            kept.append(frame[max(0, first - position) :])
        position += len(frame)
        if position >= last:
            break
    return np.concatenate(kept) if kept else np.zeros((0, 1), np.float32)
