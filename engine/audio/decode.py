"""Reads any audio or video file, by its content, into mono samples."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soxr

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError

MAX_DURATION_S = 4 * 3600.0
_RATES = range(4_000, 768_001)
_BLOCK_S = 30
# Playlists and scripts are left out: FFmpeg would follow them to other files and to the network.
_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,caf,au,asf,avi,amr,flv,mpeg,mpegts,ac3,wv,nistsphere"
_FORMATS_READ = "WAV, FLAC, MP3, Ogg, Opus, m4a, webm or a video with sound"


@dataclass(frozen=True)
class Recording:
    samples: Samples
    sample_rate: int
    clipped_fraction: float  # Share of samples that sit on the file's peak, before any mixing or resampling.
    truncated: bool  # The file holds less than its header promises.

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate


def decode(path: Path, sample_rate: int | None = SAMPLE_RATE, max_duration_s: float = MAX_DURATION_S) -> Recording:
    """Decode `path` at `sample_rate`, or at its own rate for None."""
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise SwaraError(f"{path.name} is empty (0 bytes).")
            cut_wav = _is_cut_wav(file, path.stat().st_size)
            options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
            with av.open(_Nameless(file), "r", options=options, metadata_errors="ignore") as container:
                return _Decoder(path.name, container, max_duration_s).read(sample_rate, cut_wav)
    except av.FFmpegError as error:
        raise SwaraError(f"{path.name} is not audio that can be read. Use {_FORMATS_READ}.") from error
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror}.") from error


class _Nameless:
    """Hides a file's name from FFmpeg, so that a wrong suffix cannot mislead it."""

    def __init__(self, file: BinaryIO) -> None:
        file.seek(0)
        self.read, self.tell, self._file = file.read, file.tell, file

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:  # Probing a tiny file seeks before its start.
            return -1


def _is_cut_wav(file: BinaryIO, file_size: int) -> bool:
    file.seek(0)
    header = file.read(12)
    if header[:4] != b"RIFF" or header[8:] != b"WAVE":
        return False
    (promised,) = struct.unpack("<I", header[4:8])
    written_to_a_pipe = promised >= 0x7FFF0000
    return not written_to_a_pipe and promised > file_size + 1024


class _Decoder:
    def __init__(self, name: str, container: av.container.InputContainer, max_duration_s: float) -> None:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise SwaraError(f"{name} has no sound track that can be read. Use {_FORMATS_READ}.")
        self.name, self.container, self.max_duration_s = name, container, max_duration_s
        self.stream = container.streams.audio[0]
        self.rate = self.stream.rate
        if self.rate not in _RATES:
            raise SwaraError(f"{name} is damaged or has an unusable sample rate ({self.rate} Hz; 4 to 768 kHz work).")
        self.promised_s = float((self.stream.duration or 0) * (self.stream.time_base or 0))
        self._check_length(self.promised_s or (container.duration or 0) / av.time_base)

    def read(self, sample_rate: int | None, truncated: bool) -> Recording:
        sample_rate = sample_rate or self.rate
        resampler = soxr.ResampleStream(self.rate, sample_rate, 1)
        covariance, num_samples, peaks, pieces = np.zeros(()), 0, [], []
        for block in self._blocks():
            if not np.isfinite(block).all():
                raise SwaraError(f"{self.name} holds samples that are not numbers (NaN or infinity). Export it again.")
            num_samples += block.shape[1]
            self._check_length(num_samples / self.rate)
            magnitude = np.abs(block).max(axis=0)
            peaks.append((magnitude.max(), np.count_nonzero(magnitude >= 0.995 * magnitude.max())))
            covariance = covariance + np.einsum("it,jt->ij", block, block, dtype=np.float64)
            mono = np.einsum("i,it->t", _mix_weights(covariance), block)
            pieces.append(mono if sample_rate == self.rate else resampler.resample_chunk(mono))
        if not num_samples:
            raise SwaraError(f"{self.name} holds no sound: it is empty or damaged.")
        if sample_rate != self.rate:
            pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
        top = max(peak for peak, _ in peaks)
        on_peak = sum(count for peak, count in peaks if peak >= 0.99 * top) if top > 0.001 else 0
        truncated = truncated or (self._length_is_exact() and num_samples / self.rate < self.promised_s - 0.15)
        return Recording(np.concatenate(pieces), sample_rate, float(on_peak / num_samples), truncated)

    def _length_is_exact(self) -> bool:
        """Raw streams have a length guessed from the bit rate. An MP3's Xing header also sets a start time."""
        kind = self.container.format.name
        return bool(self.stream.start_time) if kind == "mp3" else kind not in ("aac", "ac3", "amr", "mpeg", "mpegts")

    def _check_length(self, duration_s: float) -> None:
        if duration_s > self.max_duration_s:
            raise SwaraError(f"{self.name} is longer than {self.max_duration_s / 60:g} minutes. Cut it shorter.")

    def _blocks(self) -> Iterator[Samples]:
        """Yield [channels, samples], about 30 s at a time."""
        pending: list[np.ndarray] = []
        num_pending = 0
        for frame in self._frames():
            pending.append(frame.to_ndarray().reshape(frame.samples, -1))
            num_pending += frame.samples
            if num_pending >= _BLOCK_S * self.rate:
                yield np.concatenate(pending).T
                pending, num_pending = [], 0
        if num_pending:
            yield np.concatenate(pending).T

    def _frames(self) -> Iterator[av.AudioFrame]:
        """Yield float frames in the first frame's layout. Damaged packets are passed over."""
        converter, source, layout = None, None, None
        for packet in self._packets():
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                continue
            for frame in frames:
                if converter is None or source != (frame.format.name, frame.layout.name, frame.rate):
                    source, layout = (frame.format.name, frame.layout.name, frame.rate), layout or frame.layout
                    converter = av.AudioResampler("flt", layout, self.rate)
                frame.pts = None
                yield from converter.resample(frame)

    def _packets(self) -> Iterator[av.Packet]:
        try:
            yield from self.container.demux(self.stream)
        except (av.InvalidDataError, av.EOFError):
            return


def _mix_weights(covariance: np.ndarray) -> Samples:
    """Average the channels that carry sound, turning over any that would cancel the loudest."""
    power = covariance.diagonal()
    loudest = power.argmax()
    weights = np.where(covariance[loudest] < -0.3 * np.sqrt(power * power[loudest]), -1.0, 1.0)
    weights *= power >= 0.01 * power[loudest]
    return (weights / np.abs(weights).sum()).astype(np.float32)
