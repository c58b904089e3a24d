"""Plans a dub, fits its lines to their slots, and writes it as audio or as the sound track of its video.

A line that is too long is spoken faster by the model, with no time stretching. The video's own sound can be kept,
with constant ducking under the speech.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.filtering import filtered, in_blocks, loudness_lufs
from engine.audio.finishing import SPEECH_LEVEL_DB, audible_span, fade_edges
from engine.audio.io.encode import deliver_speech, mastered
from engine.audio.io.formats import Delivery
from engine.audio.io.video import VIDEO_RATE, Video, own_sound, write_video
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import SwaraError
from engine.models.voice import Voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.joining import clock
from engine.speech.chapters.narration import speak_faster
from engine.speech.chapters.planning import Planned, Planner, ReadingOptions
from engine.speech.chapters.store import Chapter, Plan, Section
from engine.speech.dubbing.cues import Slot
from engine.text.quoting import counted

_TURN_S = 0.1  # Between two speakers of one cue.

_GENTLE_SPEED_UP = 1.15  # A line is made this much faster before it uses the silence after its cue.
MAX_SPEED_UP = 1.4
_MIN_SPEED_STEP = 0.03  # Durations are whole frames, so a smaller step may change nothing.
_SPARE_S = 0.15  # A line that is this little over its cue, with room after it, is left alone.
_EDGE_S = 0.05  # Kept at each end of a line. A soft first sound lies in it.
_AUDIBLE = 0.02  # Of the peak. A breath before the first word is under this.
_LAST_ROOM_S = 3.0  # After the last cue, when no video ends sooner.
_LATE_S = 0.05  # A line may push the next one this much without being listed.

_DUCKED_LUFS = SPEECH_LEVEL_DB + 3 - 18  # 18 LU under the speech, which measures 3 LU more in two channels.
_MAX_DUCKED_GAIN_DB = -6.0


def plan_dub(
    slots: Sequence[Slot], cast: Mapping[str, Voice | None], options: ReadingOptions, video_s: float, progress: Progress
) -> Planned:
    """Plan the slots. `video_s` is the length of the video, or 0 if there is none. Nothing starts after its end."""
    planner = Planner(cast, options, progress)
    slots = [slot for slot in slots if not slot.is_silent]
    if late := [slot for slot in slots if 0 < video_s <= slot.start_s]:
        slots = slots[: -len(late)]
        message = (
            f"The video ends at {clock(video_s, '.')}, before the cue on line {late[0].turns[0].line} starts, at "
            f"{clock(late[0].start_s, '.')}. Check that the subtitles are this video's, and count from its start."
        )
        if not slots:
            raise SwaraError(message)
        planner.warnings.append(f"{message} Left out: {counted(len(late), 'line')}.")
    for index, slot in enumerate(slots):
        progress(index / len(slots), "Preparing the cues")
        for turn in slot.turns:
            planner.add_if_speakable(turn.text, turn.speaker, _TURN_S, f"Line {turn.line}")
        planner.end_section(f"Line {slot.turns[0].line}", start_s=slot.start_s, end_s=slot.end_s)
    if not planner.lines:
        raise SwaraError("There is nothing to speak: the cues have no words that Swara can read.")
    return planner.finish(kind="dub", video_s=video_s)


@dataclass(frozen=True)
class Overrun:
    """A line that is longer than its cue and the silence after it."""

    section: Section
    text: str
    over_s: float

    def __str__(self) -> str:
        minutes, seconds = divmod(self.section.start_s, 60)
        where = f"{self.section.title}, at {minutes:.0f}:{seconds:04.1f}"
        return f"{where}, is {self.over_s:.1f} s too long, so what follows starts late. Shorten it: {self.text}"


def fit_dub(chapter: Chapter, progress: Progress) -> None:
    """Speak again, faster, each slot that is too long. An acted line keeps its own timing."""
    sections = chapter.plan.sections
    for index, section in enumerate(sections):
        here = progress_span(progress, index / len(sections), index / len(sections))
        here(0.0, f"Fitting cue {index + 1:,} of {len(sections):,}")
        while speed_up := _needed_speed_up(chapter, section, _room_s(chapter.plan, index)):
            for number in section.numbers:
                speak_faster(chapter, number, speed_up, here)


def overruns(chapter: Chapter) -> list[Overrun]:
    """Return the slots that do not fit."""
    found = []
    for index, section in enumerate(chapter.plan.sections):
        over_s = len(_slot_audio(chapter, section)) / SAMPLE_RATE - _room_s(chapter.plan, index)
        if over_s > _LATE_S:
            written = " ".join(chapter.plan.lines[number].chunk.written for number in section.numbers)
            found.append(Overrun(section, written, over_s))
    return found


def _timeline(chapter: Chapter, progress: Progress) -> Iterator[Samples]:
    """Yield the dub from time zero. A line starts at its cue, or as soon as the one before it has ended."""
    plan = chapter.plan
    position = 0
    for index, section in enumerate(plan.sections):
        progress(index / len(plan.sections), "Writing the dub")
        start = max(position, to_samples(section.start_s))
        samples = _slot_audio(chapter, section)
        yield from _silence(start - position)
        yield samples
        position = start + len(samples)
    end_s = plan.video_s or max(section.end_s for section in plan.sections)
    yield from _silence(to_samples(end_s) - position)


def _slot_audio(chapter: Chapter, section: Section) -> Samples:
    """Return a slot's sentences end to end, without the silence before and after them."""
    parts = []
    for number in section.numbers:
        samples, notes = chapter.take(number)
        parts.append(np.pad(samples, (0, to_samples(chapter.plan.lines[number].pause_s / notes.haste**2))))
    joined = np.concatenate(parts)
    start, end = audible_span(joined, _EDGE_S, _AUDIBLE)
    return fade_edges(joined[start:end])


def _room_s(plan: Plan, index: int) -> float:
    """Return the time from a slot's start until something else must begin."""
    section = plan.sections[index]
    if index + 1 < len(plan.sections):
        return plan.sections[index + 1].start_s - section.start_s
    return (max(plan.video_s, section.end_s) if plan.video_s else section.end_s + _LAST_ROOM_S) - section.start_s


def _needed_speed_up(chapter: Chapter, section: Section, room_s: float) -> float | None:
    """Return how much faster than the chapter's speed to speak a slot, or None if it is as good as it gets."""
    all_notes = [chapter.required_notes(number) for number in section.numbers]
    if any(notes.is_acted for notes in all_notes):
        return None
    speed_up = min(notes.haste for notes in all_notes)
    length_s = len(_slot_audio(chapter, section)) / SAMPLE_RATE
    cue_s = section.end_s - section.start_s

    def to_fit(wanted_s: float) -> float:
        return max(speed_up * length_s / wanted_s + 0.01, speed_up + _MIN_SPEED_STEP) if wanted_s > 0 else math.inf

    wanted = speed_up
    if length_s > cue_s + _SPARE_S:
        wanted = min(to_fit(cue_s), _GENTLE_SPEED_UP)
    if length_s > room_s:
        wanted = max(wanted, min(to_fit(room_s), MAX_SPEED_UP))
    return wanted if wanted > speed_up else None


def _silence(num_samples: int) -> Iterator[Samples]:
    """Yield silence a few seconds at a time, since a video may have an hour of it."""
    for start in range(0, num_samples, 10 * SAMPLE_RATE):
        yield np.zeros(min(10 * SAMPLE_RATE, num_samples - start), np.float32)


def write_dub(chapter: Chapter, path: Path, delivery: Delivery, progress: Progress) -> float:
    """Write the dub as audio, and return its length in seconds."""
    return deliver_speech(path, functools.partial(_timeline, chapter), _without_lead_and_tail(delivery), progress)


def write_dubbed_video(
    chapter: Chapter, video: Video, keep_sound: bool, path: Path, delivery: Delivery, progress: Progress
) -> float:
    """Write the video with the dub as its sound, and with `keep_sound` its own sound low under that."""
    ducked_gain = None
    if keep_sound and video.has_sound:
        old_lufs = loudness_lufs(_reporting(own_sound(video), video, progress), VIDEO_RATE)
        ducked_gain = 10 ** (min(_DUCKED_LUFS - old_lufs, _MAX_DUCKED_GAIN_DB) / 20)

    def sound(progress: Progress) -> Iterator[Samples]:
        speech = filtered(_timeline(chapter, progress), SAMPLE_RATE, [f"aresample={VIDEO_RATE}"])
        return speech if ducked_gain is None else _mixed(speech, own_sound(video), ducked_gain)

    pieces = mastered(sound, VIDEO_RATE, _without_lead_and_tail(delivery), VIDEO_RATE, progress)
    return write_video(path, video, pieces, delivery.bit_rate)


def _without_lead_and_tail(delivery: Delivery) -> Delivery:
    """Return a delivery that adds nothing at the ends, which would move the speech off its cues."""
    return dataclasses.replace(delivery, lead_s=0.0, tail_s=0.0)


def _reporting(sound: Iterator[Samples], video: Video, progress: Progress) -> Iterator[Samples]:
    for block in in_blocks(sound, 10 * VIDEO_RATE):
        progress(0.0, f"Measuring the sound of {video.path.name}")
        yield block


def _mixed(speech: Iterator[Samples], old: Iterator[Samples], ducked_gain: float) -> Iterator[Samples]:
    """Yield [samples, 2], until the longer of the two ends."""
    for voice, under in itertools.zip_longest(in_blocks(speech, VIDEO_RATE), in_blocks(old, VIDEO_RATE)):
        mix = np.zeros((max(len(part) for part in (voice, under) if part is not None), 2), np.float32)
        if voice is not None:
            mix[: len(voice)] += voice[:, None]
        if under is not None:
            mix[: len(under)] += ducked_gain * under
        yield mix
