"""Opens the sound track of any audio or video file, by its content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from engine.audio.spec import Samples
from engine.errors import SwaraError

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


def mix_weights(covariance: np.ndarray) -> Samples:
    """Return weights that average the channels that carry sound, inverting any that would cancel the loudest."""
    power = covariance.diagonal()
    loudest = power.argmax()
    weights = np.where(covariance[loudest] < -0.3 * np.sqrt(power * power[loudest]), -1.0, 1.0)
    carries_sound = power >= 0.01 * power[loudest]
    weights *= carries_sound
    return (weights / np.abs(weights).sum()).astype(np.float32)
