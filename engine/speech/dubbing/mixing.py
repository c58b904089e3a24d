"""Lays a video's own sound and music under a dub, and ducks them while someone speaks."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.analysis.activity import Span
from engine.audio.filtering import SILENT_DB, filtered, in_blocks, loudness_lufs
from engine.audio.finishing import SPEECH_LEVEL_DB
from engine.audio.io.video import VIDEO_RATE, sound_of
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.runtime.progress import Progress

_SPEECH_LUFS = SPEECH_LEVEL_DB + 3  # It measures 3 LU more in two channels.
_DUCKED_LUFS = _SPEECH_LUFS - 18
_MUSIC_LUFS = _SPEECH_LUFS - 8  # Between the lines.
_LEAST_DUCKING_DB = 6.0
_ATTACK_S = 0.15
_RELEASE_S = 0.35
_LEAST_GAP_S = 0.8  # In a shorter gap the sound stays low, or it would pump.
_FADE_OUT_S = 1.5


@dataclass(frozen=True)
class Bed:
    """A sound that lies under the speech, with its gain between the lines and under them."""

    blocks: Callable[[], Iterable[Samples]]  # Each is [samples, 2], at `VIDEO_RATE`.
    open_db: float
    ducked_db: float


def own_sound_bed(video: Path, progress: Progress) -> Bed:
    """Return a video's sound, which keeps its level between the lines."""
    ducked_db = min(_DUCKED_LUFS - _loudness_of(video, progress), -_LEAST_DUCKING_DB)
    return Bed(lambda: sound_of(video), 0.0, ducked_db)


def music_bed(music: Path, duration_s: float, progress: Progress) -> Bed:
    """Return music that is repeated or cut to a length, and fades out at its end."""
    lufs = check_music(music, progress)

    def blocks() -> Iterator[Samples]:
        num_left = round(duration_s * VIDEO_RATE)
        while num_left:
            for block in in_blocks(sound_of(music), VIDEO_RATE):
                to_end_s = (num_left - np.arange(min(len(block), num_left), dtype=np.float32)) / VIDEO_RATE
                yield block[:num_left] * (to_end_s / _FADE_OUT_S).clip(max=1)[:, None]
                num_left -= len(to_end_s)
                if not num_left:
                    return

    return Bed(blocks, _MUSIC_LUFS - lufs, _DUCKED_LUFS - lufs)


def check_music(music: Path, progress: Progress) -> float:
    """Return the loudness of music in LUFS, or refuse a file that has none."""
    lufs = _loudness_of(music, progress)
    if lufs <= SILENT_DB:
        raise SwaraError(f"{music.name} is silent, or shorter than half a second. Give other music, or none.")
    return lufs


def _loudness_of(path: Path, progress: Progress) -> float:
    def reporting() -> Iterator[Samples]:
        for block in in_blocks(sound_of(path), 10 * VIDEO_RATE):
            progress(0.0, f"Measuring the sound of {path.name}")
            yield block

    return loudness_lufs(reporting(), VIDEO_RATE)


def mixed(speech: Iterable[Samples], beds: Sequence[Bed], speaking: Sequence[Span]) -> Iterator[Samples]:
    """Yield speech at `VIDEO_RATE`, over beds that are ducked in the spans of `speaking`. With any, it is stereo."""
    speech = filtered(speech, SAMPLE_RATE, [f"aresample={VIDEO_RATE}"])
    if not beds:
        yield from speech
        return
    times_s, depths = _ducking_curve(speaking)
    tracks = [in_blocks(track, VIDEO_RATE) for track in (speech, *(bed.blocks() for bed in beds))]
    for second in itertools.count():
        voice, *unders = blocks = [next(track, np.zeros((0, 2), np.float32)) for track in tracks]
        mix = np.zeros((max(map(len, blocks)), 2), np.float32)
        if not len(mix):
            return
        mix[: len(voice)] += voice.reshape(len(voice), 1) if voice.ndim == 1 else voice
        depth = np.interp(second + np.arange(len(mix)) / VIDEO_RATE, times_s, depths)[:, None]
        for bed, under in zip(beds, unders, strict=True):
            gain_db = bed.open_db + (bed.ducked_db - bed.open_db) * depth[: len(under)]
            mix[: len(under)] += under * 10 ** (gain_db / 20)
        yield mix


def _ducking_curve(speaking: Sequence[Span]) -> tuple[np.ndarray, np.ndarray]:
    """Return the corners of a curve that is 1 while someone speaks, and 0 between: their times and their values."""
    joined: list[Span] = []
    for start_s, end_s in sorted(speaking):
        if joined and start_s - joined[-1][1] < _LEAST_GAP_S:
            joined[-1] = (joined[-1][0], max(end_s, joined[-1][1]))
        else:
            joined.append((start_s, end_s))
    corners_s = np.repeat(joined, 2, axis=1) + np.array([-_ATTACK_S, 0, 0, _RELEASE_S])
    return corners_s.ravel(), np.tile([0.0, 1.0, 1.0, 0.0], len(joined))
