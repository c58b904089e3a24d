"""Reads any audio or video file, by its content, into mono samples."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soxr

from engine.audio.io.tracks import Track, mix_weights, open_track, opened
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError

MAX_DURATION_S = 4 * 3600.0
_BLOCK_S = 30


@dataclass(frozen=True)
class Recording:
    samples: Samples
    sample_rate: int
    clipped_fraction: float  # Share of samples that sit on the file's peak, before any mixing or resampling.
    truncated: bool  # The file holds less than its header promises.

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate


class TooLong(SwaraError):
    pass


def decode(path: Path, sample_rate: int | None = SAMPLE_RATE, max_duration_s: float = MAX_DURATION_S) -> Recording:
    """Decode `path` at `sample_rate`, or at its own rate for None."""
    with opened(path) as file:
        return decode_file(file, path.name, sample_rate, max_duration_s)


def decode_file(file: BinaryIO, name: str, sample_rate: int | None, max_duration_s: float) -> Recording:
    cut_wav = _is_cut_wav(file, file.seek(0, os.SEEK_END))
    with open_track(file, name) as track:
        return _Decoder(track, max_duration_s).read(sample_rate, cut_wav)


def _is_cut_wav(file: BinaryIO, file_size: int) -> bool:
    file.seek(0)
    header = file.read(12)
    if header[:4] != b"RIFF" or header[8:] != b"WAVE":
        return False
    (promised,) = struct.unpack("<I", header[4:8])
    written_to_a_pipe = promised >= 0x7FFF0000
    return not written_to_a_pipe and promised > file_size + 1024


class _Decoder:
    def __init__(self, track: Track, max_duration_s: float) -> None:
        self.track, self.name, self.rate, self.max_duration_s = track, track.name, track.rate, max_duration_s
        self._check_length(track.header_s)

    def read(self, sample_rate: int | None, truncated: bool) -> Recording:
        sample_rate = sample_rate or self.rate
        resampler = soxr.ResampleStream(self.rate, sample_rate, 1)
        covariance, num_samples, peaks, pieces = np.zeros(()), 0, [], []
        for block in self._blocks():
            self.track.check_numbers(block)
            num_samples += block.shape[1]
            self._check_length(num_samples / self.rate)
            magnitude = np.abs(block).max(axis=0)
            peaks.append((magnitude.max(), np.count_nonzero(magnitude >= 0.995 * magnitude.max())))
            covariance = covariance + np.einsum("it,jt->ij", block, block, dtype=np.float64)
            mono = np.einsum("i,it->t", mix_weights(covariance), block)
            pieces.append(mono if sample_rate == self.rate else resampler.resample_chunk(mono))
        if not num_samples:
            raise SwaraError(f"{self.name} holds no sound: it is empty or damaged.")
        if sample_rate != self.rate:
            pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
        top = max(peak for peak, _ in peaks)
        on_peak = sum(count for peak, count in peaks if peak >= 0.99 * top) if top > 0.001 else 0
        truncated = truncated or (self._length_is_exact() and num_samples / self.rate < self.track.promised_s - 0.15)
        return Recording(np.concatenate(pieces), sample_rate, float(on_peak / num_samples), truncated)

    def _length_is_exact(self) -> bool:
        """Raw streams have a length guessed from the bit rate. An MP3's Xing header also sets a start time."""
        kind = self.track.container.format.name
        if kind == "mp3":
            return bool(self.track.stream.start_time)
        return kind not in ("aac", "ac3", "amr", "mpeg", "mpegts")

    def _check_length(self, duration_s: float) -> None:
        if duration_s > self.max_duration_s:
            raise TooLong(f"{self.name} is longer than {self.max_duration_s / 60:g} minutes. Cut it shorter.")

    def _blocks(self) -> Iterator[Samples]:
        """Yield [channels, samples], about 30 s at a time."""
        pending: list[np.ndarray] = []
        num_pending = 0
        for _, frame in self.track.frames():
            pending.append(frame)
            num_pending += len(frame)
            if num_pending >= _BLOCK_S * self.rate:
                yield np.concatenate(pending).T
                pending, num_pending = [], 0
        if num_pending:
            yield np.concatenate(pending).T
