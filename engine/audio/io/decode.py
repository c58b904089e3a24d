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
    """A decoded file, with what decoding showed of its faults."""

    samples: Samples
    sample_rate: int
    clipped_fraction: float  # Share of samples that sit on the file's peak, before any mixing or resampling.
    truncated: bool  # The file holds less than its header promises.

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate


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
        mono = np.einsum("i,it->t", mix_weights(covariance), block)
        pieces.append(resampler.resample_chunk(mono) if needs_resampling else mono)
    if not num_samples:
        raise SwaraError(f"{track.name} holds no sound: it is empty or damaged.")
    if needs_resampling:
        pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    clipped_fraction = _count_on_top(peaks) / num_samples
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
    """Return a block's largest magnitude, and how many of its samples sit on that."""
    magnitude = np.abs(block).max(axis=0)
    peak = magnitude.max()
    return peak, int(np.count_nonzero(magnitude >= 0.995 * peak))


def _count_on_top(peaks: list[tuple[np.float32, int]]) -> int:
    """Return how many samples sit on the whole file's peak. A nearly silent file has none."""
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
    (promised,) = struct.unpack("<I", header[4:8])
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
