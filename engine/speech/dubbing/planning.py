"""Plans a dub: a section for each slot."""

from collections.abc import Mapping, Sequence

from engine.errors import SwaraError
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.speech.chapters.planning import Planned, Planner, ReadingOptions
from engine.speech.chapters.subtitles import clock
from engine.speech.dubbing.slots import Slot
from engine.text.quoting import counted

_TURN_S = 0.1  # Between two speakers of one cue.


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
