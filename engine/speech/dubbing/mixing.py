"""Writes a dub: as audio, or as the sound track of its video."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine.audio.filtering import filtered, in_blocks
from engine.audio.finishing import SPEECH_LEVEL_DB
from engine.audio.io.encode import deliver_speech
from engine.audio.io.video import VIDEO_RATE, Video, own_sound, write_video
from engine.audio.loudness import loudness_lufs
from engine.audio.mastering import mastered
from engine.audio.presets import Delivery
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.runtime.progress import Progress
from engine.speech.chapters.store import Chapter
from engine.speech.dubbing.fitting import placed

_OLD_SOUND_LUFS = SPEECH_LEVEL_DB + 3 - 18  # 18 LU under the speech, which measures 3 LU more in two channels.
_MAX_OLD_GAIN_DB = -6.0


def write_dub(chapter: Chapter, path: Path, delivery: Delivery, progress: Progress) -> float:
    """Write the dub as audio, and return its length in seconds."""
    return deliver_speech(path, functools.partial(placed, chapter), _in_sync(delivery), progress)


def write_dubbed_video(
    chapter: Chapter, video: Video, keep_sound: bool, path: Path, delivery: Delivery, progress: Progress
) -> float:
    """Write the video with the dub as its sound, and with `keep_sound` its own sound low under that."""
    old_gain = None
    if keep_sound and video.has_sound:
        old_lufs = loudness_lufs(_reporting(own_sound(video), video, progress), VIDEO_RATE)
        old_gain = 10 ** (min(_OLD_SOUND_LUFS - old_lufs, _MAX_OLD_GAIN_DB) / 20)

    def sound(progress: Progress) -> Iterator[Samples]:
        speech = filtered(placed(chapter, progress), SAMPLE_RATE, [f"aresample={VIDEO_RATE}"])
        return speech if old_gain is None else _mixed(speech, own_sound(video), old_gain)

    pieces = mastered(sound, VIDEO_RATE, _in_sync(delivery), VIDEO_RATE, progress)
    return write_video(path, video, pieces, delivery.bit_rate)


def _in_sync(delivery: Delivery) -> Delivery:
    """Return a delivery that adds nothing at the ends, which would move the speech off its cues."""
    return dataclasses.replace(delivery, lead_s=0.0, tail_s=0.0)


def _reporting(sound: Iterator[Samples], video: Video, progress: Progress) -> Iterator[Samples]:
    for block in in_blocks(sound, 10 * VIDEO_RATE):
        progress(0.0, f"Measuring the sound of {video.path.name}")
        yield block


def _mixed(speech: Iterator[Samples], old: Iterator[Samples], old_gain: float) -> Iterator[Samples]:
    """Yield [samples, 2], until the longer of the two ends."""
    for voice, under in itertools.zip_longest(in_blocks(speech, VIDEO_RATE), in_blocks(old, VIDEO_RATE)):
        mix = np.zeros((max(len(part) for part in (voice, under) if part is not None), 2), np.float32)
        if voice is not None:
            mix[: len(voice)] += voice[:, None]
        if under is not None:
            mix[: len(under)] += old_gain * under
        yield mix
