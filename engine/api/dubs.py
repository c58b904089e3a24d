"""Dubs of subtitles. `readings` says what they share with other long speech."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.api.calls import AnyPath, ShowProgress, entry_point, reporter, warn
from engine.api.readings import Reading, match_cast, optional_path, tell_left_out
from engine.api.text import subtitle_slots
from engine.api.voices import AnyVoice, find_voice, optional_voice
from engine.audio.io.formats import check_audio_path, choose_delivery
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.runtime.progress import progress_span
from engine.speech.chapters.joining import describe_doubts
from engine.speech.chapters.planning import ReadingOptions
from engine.speech.chapters.unfinished import hidden_chapter
from engine.storage.outputs import check_outputs
from engine.storage.workspace import name_key
from engine.text.left_out import LeftOut
from engine.voices import library

if TYPE_CHECKING:
    from engine.audio.io.video import Video


@dataclass(frozen=True, repr=False)
class Dub(Reading):
    duration_s: float
    too_long: list[dict[str, Any]]  # The `start_s`, `text` and `over_s` of each line that outlasts its cue.
    left_out: list[LeftOut]


@entry_point
def dub(
    file: AnyPath,
    voice: AnyVoice | None = None,
    *,
    out: AnyPath,
    cast: Mapping[str, AnyVoice] | None = None,
    video: AnyPath | None = None,
    keep_sound: bool = False,
    music: AnyPath | None = None,
    put_back: str | Sequence[str] = (),
    language: str | None = None,
    speed: float = Controls.speed,
    check: bool = False,
    delivery: str | None = None,
    loudness: float | None = None,
    progress: ShowProgress = True,
) -> Dub:
    """Speak the subtitles of a `.srt` or `.vtt` file, each in its own time slot, into `out`.

    A speaker has the voice that `cast` gives, or else the voice of that name, or else `voice`. With a `video`, `out`
    is a copy of its picture with the dub as its sound, and `keep_sound` keeps its own sound, lowered under speech.
    `music` is laid under the dub, and repeated or cut to its length.
    """
    from engine.jobs.chapter_jobs import speak_chapter
    from engine.speech.dubbing.cues import check_has_speech, left_out_of, speakers_in
    from engine.speech.dubbing.dub import overruns, plan_dub, write_dub, write_dubbed_video
    from engine.speech.dubbing.mixing import check_music

    file, out, music = Path(file), Path(out), optional_path(music)
    slots = subtitle_slots(file, put_back)
    check_has_speech(slots, file.name)
    finishing = choose_delivery(delivery, loudness)
    check_outputs([out], [file, optional_path(video), music])
    picture = _checked_video(optional_path(video), out, keep_sound)
    voices = _dub_cast(speakers_in(slots), cast or {}, voice)
    left_out = tell_left_out(left_out_of(slots))

    report = reporter(progress)
    if music:
        check_music(music, progress_span(report, 0, 0))
    options = ReadingOptions(language, Controls(speed=speed), check)
    video_s = picture.duration_s if picture else 0.0
    plan, used = plan_dub(slots, voices, options, video_s, progress_span(report, 0, 0.01))
    warn(plan.warnings)
    with hidden_chapter(plan, used) as chapter:
        speak_chapter(chapter, progress_span(report, 0.01, 0.95))
        writing = progress_span(report, 0.95, 1.0)
        if picture:
            duration_s = write_dubbed_video(chapter, picture, keep_sound, music, out, finishing, writing)
        else:
            duration_s = write_dub(chapter, music, out, finishing, writing)
        late = overruns(chapter)
        doubts = [*(x.describe() for x in late), *describe_doubts(chapter)]
    warn(doubts)
    too_long = [{"start_s": x.section.start_s, "text": x.text, "over_s": round(x.over_s, 2)} for x in late]
    return Dub(out, [out], duration_s, too_long, left_out)


def _checked_video(path: Path | None, out: Path, keep_sound: bool) -> "Video | None":
    """Refuse an `out` that a dub cannot be written as, and return the video if there is one."""
    from engine.audio.io.video import VIDEO_FORMATS, check_video_path, read_video

    if path:
        video = read_video(path)
        check_video_path(out, video)
        return video
    if keep_sound or out.suffix.lower()[1:] in VIDEO_FORMATS:
        raise SwaraError("That needs a video. Give it with --video, or write only audio, such as dub.wav.")
    check_audio_path(out)
    return None


def _dub_cast(speakers: Sequence[str], cast: Mapping[str, AnyVoice], voice: AnyVoice | None) -> dict[str, Voice | None]:
    """Return each speaker's voice, and warn if any is left with the narrator's."""
    known = {name_key(entry.name) for entry in library.list_voices()}
    chosen = {name: name for name in speakers if name_key(name) in known} | match_cast(speakers, cast, "the cues")
    narrator = optional_voice(voice)
    voices = {name: find_voice(chosen[name]) if name in chosen else narrator for name in speakers}
    if uncast := ", ".join([name for name in speakers if name and name not in chosen][:20]):
        advice = "Give each a voice with --cast NAME=VOICE."
        warn([f"These are taken for speakers, and are not read out: {uncast}. {advice}"])
    return voices
