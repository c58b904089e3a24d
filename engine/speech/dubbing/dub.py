"""Plans a dub, fits its lines to their slots, and writes it as audio or as the sound track of its video.

A line that is too long is spoken faster by the model, with no time stretching.
"""

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.finishing import audible_span, fade_edges
from engine.audio.io.encode import Source, deliver_speech, mastered
from engine.audio.io.formats import Delivery
from engine.audio.io.video import VIDEO_RATE, Video, write_video
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import SwaraError
from engine.models.voice import Voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.joining import clock, duration_of
from engine.speech.chapters.narration import speak_faster
from engine.speech.chapters.planning import Planned, Planner, ReadingOptions
from engine.speech.chapters.store import Chapter, Plan, Section
from engine.speech.dubbing.cues import Slot
from engine.speech.dubbing.mixing import mixed, music_bed, own_sound_bed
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

    def describe(self, name: str = "") -> str:
        """Return a warning. With no `name`, the line is called by its place in the file of subtitles."""
        minutes, seconds = divmod(self.section.start_s, 60)
        where = f"{name or self.section.title}, at {minutes:.0f}:{seconds:04.1f}"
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
    """Return the slots that do not fit, and that cannot be spoken any faster."""
    found = []
    for index, section in enumerate(chapter.plan.sections):
        room_s = _room_s(chapter.plan, index)
        if duration_of(chapter, section.numbers) <= room_s:  # Its sound need not be read.
            continue
        over_s = len(_slot_audio(chapter, section)) / SAMPLE_RATE - room_s
        if over_s > _LATE_S and not _needed_speed_up(chapter, section, room_s):
            lines = (chapter.plan.lines[number] for number in section.numbers)
            text = " ".join(line.wording.typed if line.wording else line.chunk.written for line in lines)
            found.append(Overrun(section, text, over_s))
    return found


def _placed_slots(chapter: Chapter) -> Iterator[tuple[int, Samples]]:
    """Yield each slot's first sample and its audio. It starts at its cue, or as soon as the one before it has ended."""
    position = 0
    for section in chapter.plan.sections:
        start = max(position, to_samples(section.start_s))
        samples = _slot_audio(chapter, section)
        yield start, samples
        position = start + len(samples)


def _timeline(chapter: Chapter, progress: Progress) -> Iterator[Samples]:
    """Yield the dub's speech from time zero."""
    position = 0
    for index, (start, samples) in enumerate(_placed_slots(chapter)):
        progress(index / len(chapter.plan.sections), "Writing the dub")
        yield from _silence(start - position)
        yield samples
        position = start + len(samples)
    yield from _silence(to_samples(_end_s(chapter.plan)) - position)


def _end_s(plan: Plan) -> float:
    return plan.video_s or max(section.end_s for section in plan.sections)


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


def write_dub(chapter: Chapter, music: Path | None, path: Path, delivery: Delivery, progress: Progress) -> float:
    """Write the dub as audio, over any music, and return its length in seconds."""
    delivery = _without_lead_and_tail(delivery)
    if music is None:
        return deliver_speech(path, functools.partial(_timeline, chapter), delivery, progress)
    return deliver_speech(path, _mix(chapter, None, music, progress), delivery, progress, source_rate=VIDEO_RATE)


def write_dubbed_video(
    chapter: Chapter,
    video: Video,
    keep_sound: bool,
    music: Path | None,
    path: Path,
    delivery: Delivery,
    progress: Progress,
) -> float:
    """Write the video with the dub as its sound, over any music, and with `keep_sound` over its own sound."""
    sound = _mix(chapter, video.path if keep_sound and video.has_sound else None, music, progress)
    pieces = mastered(sound, VIDEO_RATE, _without_lead_and_tail(delivery), VIDEO_RATE, progress)
    return write_video(path, video, pieces, delivery.bit_rate)


def _mix(chapter: Chapter, own_sound: Path | None, music: Path | None, progress: Progress) -> Source:
    """Return the speech over its beds. They are also ducked to the end of each cue, where the old voice may talk."""
    speaking = []
    for section, (start, samples) in zip(chapter.plan.sections, _placed_slots(chapter), strict=True):
        speaking.append((section.start_s, max(section.end_s, (start + len(samples)) / SAMPLE_RATE)))
    beds = [own_sound_bed(own_sound, progress)] if own_sound else []
    if music:
        beds.append(music_bed(music, max(_end_s(chapter.plan), speaking[-1][1]), progress))
    return lambda progress: mixed(_timeline(chapter, progress), beds, speaking)


def _without_lead_and_tail(delivery: Delivery) -> Delivery:
    """Return a delivery that adds nothing at the ends, which would move the speech off its cues."""
    return dataclasses.replace(delivery, lead_s=0.0, tail_s=0.0)
