"""Reads a span of a long file without decoding what comes before it."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.audio.io.tracks import Track, mix_weights, open_track, opened
from engine.audio.spec import SAMPLE_RATE, Samples, resample
from engine.errors import SwaraError

LEAD_S = 1.0  # The most that is read before a span.
_PREROLL_S = 0.8  # A lossy decoder needs time to settle after a seek.
_MARGIN_S = 0.05  # For the resampler.
_LANDMARK_EVERY_S = 5


class Landmark(NamedTuple):
    """Where a frame of an MP3 lies. Its frames carry no times, so FFmpeg would find one by reading all before it."""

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
    mono = np.einsum("i,ti->t", mix_weights(covariance), block)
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
