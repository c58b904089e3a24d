"""Opens the sound track of any audio or video file, by its content."""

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
    def __init__(self, name: str, container: av.container.InputContainer) -> None:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise SwaraError(f"{name} has no sound track that can be read. Use {_FORMATS_READ}.")
        self.name, self.container, self.stream = name, container, container.streams.audio[0]
        self.rate = self.stream.rate
        if self.rate not in _RATES:
            raise SwaraError(f"{name} is damaged or has an unusable sample rate ({self.rate} Hz; 4 to 768 kHz work).")
        self.promised_s = float((self.stream.duration or 0) * (self.stream.time_base or 0))

    @property
    def header_s(self) -> float:
        return self.promised_s or (self.container.duration or 0) / av.time_base

    def sample_at(self, timestamp: int | None) -> int:
        return round((timestamp or 0) * (self.stream.time_base or 0) * self.rate)

    def frames(self) -> Iterator[tuple[int, Samples]]:
        """Yield each frame's timestamp in samples, and its [samples, channels]. Damaged packets are passed over."""
        converter, source, layout = None, None, None
        for packet in self.packets():
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                continue
            for frame in frames:
                if converter is None or source != (frame.format.name, frame.layout.name, frame.rate):
                    source, layout = (frame.format.name, frame.layout.name, frame.rate), layout or frame.layout
                    converter = av.AudioResampler("flt", layout, self.rate)
                position, frame.pts = self.sample_at(frame.pts), None
                for converted in converter.resample(frame):
                    yield position, np.asarray(converted.to_ndarray(), np.float32).reshape(converted.samples, -1)

    def packets(self) -> Iterator[av.Packet]:
        try:
            yield from self.container.demux(self.stream)
        except (av.InvalidDataError, av.EOFError):
            return

    def check_numbers(self, samples: Samples) -> None:
        if not np.isfinite(samples).all():
            raise SwaraError(f"{self.name} holds samples that are not numbers (NaN or infinity). Export it again.")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def open_track(file: BinaryIO, name: str, first_byte: int = 0) -> Iterator[Track]:
    """Only a `.pcm` file is known by its name, since it has no header: it is mono, 16 kHz and 16-bit."""
    file.seek(0)
    if not (magic := file.read(4)):
        raise SwaraError(f"{name} is empty (0 bytes).")
    is_headerless = name.lower().endswith(".pcm") and magic not in (b"RIFF", b"fLaC", b"OggS")
    options = {"protocol_whitelist": "none", **(_HEADERLESS if is_headerless else {"format_whitelist": _CONTAINERS})}
    kind = "s16le" if is_headerless else None
    try:
        with av.open(_Nameless(file, first_byte), "r", kind, options, **_LENIENT_TAGS) as container:
            yield Track(name, container)
    except av.FFmpegError as error:
        raise SwaraError(f"{name} is not audio that can be read. Use {_FORMATS_READ}.") from error


class _Nameless:
    """A file from `first_byte` on. FFmpeg does not see its name, so a wrong suffix cannot mislead it."""

    def __init__(self, file: BinaryIO, first_byte: int) -> None:
        file.seek(first_byte)
        self.read, self._file, self._first = file.read, file, first_byte

    def tell(self) -> int:
        return self._file.tell() - self._first

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset if whence else offset + self._first, whence) - self._first
        except (OSError, ValueError):  # Probing a tiny file seeks before its start.
            return -1


def mix_weights(covariance: np.ndarray) -> Samples:
    """Average the channels that carry sound, turning over any that would cancel the loudest."""
    power = covariance.diagonal()
    loudest = power.argmax()
    weights = np.where(covariance[loudest] < -0.3 * np.sqrt(power * power[loudest]), -1.0, 1.0)
    weights *= power >= 0.01 * power[loudest]
    return (weights / np.abs(weights).sum()).astype(np.float32)
