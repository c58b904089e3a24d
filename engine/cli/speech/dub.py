"""`swara dub`"""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli.console import Commands, Result, add_command, report_progress, warn
from engine.cli.speech import flags
from engine.errors import SwaraError
from engine.runtime.progress import progress_span
from engine.storage.outputs import check_outputs
from engine.storage.workspace import name_key

if TYPE_CHECKING:
    from engine.audio.io.video import Video
    from engine.models.voice import Voice
    from engine.speech.dubbing.cues import Slot


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "dub", "speak subtitles, each in its own slot; run it again to resume", run)
    parser.add_argument("file", type=Path, metavar="FILE", help="a .srt or .vtt file")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--out", type=Path, metavar="FILE", help="an audio file, or with --video a video")
    action.add_argument("--list", action="store_true", help="only list who says what, and what is left out")
    flags.add_put_back_flag(parser)
    flags.add_voice_flag(parser)
    flags.add_cast_flag(parser, "for a speaker that the cues name (default: the voice of that name, or --voice)")
    parser.add_argument(
        "--video", type=Path, metavar="FILE", help="copy this video's picture, with the dub as its sound"
    )
    parser.add_argument("--keep_sound", action="store_true", help="keep the video's own sound, low under the dub")
    flags.add_delivery_flags(parser)
    flags.add_reading_flags(parser)


def run(arguments: Namespace) -> Result:
    from engine.speech.dubbing.cues import check_has_speech, left_out_of, read_slots, read_subtitle_file, speakers_in

    text, damage = read_subtitle_file(arguments.file)
    warn(damage)
    slots = read_slots(text, arguments.file.name, arguments.put_back)
    if arguments.list:
        return _list_turns(slots)
    check_has_speech(slots, arguments.file.name)
    delivery = flags.read_delivery(arguments)
    video = _checked_video(arguments)
    cast, uncast = _cast(speakers_in(slots), arguments)
    flags.tell_left_out(left_out_of(slots))

    from engine.jobs.chapter_jobs import speak_chapter
    from engine.speech.chapters.report import describe_doubts
    from engine.speech.chapters.unfinished import hidden_chapter
    from engine.speech.dubbing.dub import overruns, plan_dub, write_dub, write_dubbed_video

    progress = report_progress()
    video_s = video.duration_s if video else 0.0
    plan, voices = plan_dub(slots, cast, flags.read_options(arguments), video_s, progress_span(progress, 0, 0.01))
    warn([*uncast, *plan.warnings])
    with hidden_chapter(plan, voices) as chapter:
        speak_chapter(chapter, progress_span(progress, 0.01, 0.95))
        writing = progress_span(progress, 0.95, 1.0)
        if video:
            duration_s = write_dubbed_video(chapter, video, arguments.keep_sound, arguments.out, delivery, writing)
        else:
            duration_s = write_dub(chapter, arguments.out, delivery, writing)
        too_long = overruns(chapter)
        doubts = [*map(str, too_long), *describe_doubts(chapter)]
    warn(doubts)
    value = {
        "path": str(arguments.out),
        "duration_s": round(duration_s, 3),
        "too_long": [{"start_s": x.section.start_s, "text": x.text, "over_s": round(x.over_s, 2)} for x in too_long],
        "warnings": [*damage, *uncast, *plan.warnings, *doubts],
    }
    return Result(value, f"Wrote {duration_s:.1f} s to {arguments.out}")


def _list_turns(slots: list["Slot"]) -> Result:
    from engine.speech.chapters.joining import clock

    value = []
    lines = []
    for slot in slots:
        for turn in slot.turns:
            times = {"start_s": slot.start_s, "end_s": slot.end_s}
            value.append(
                times | {"speaker": turn.speaker, "text": turn.text, "left_out": flags.left_out_json(turn.left_out)}
            )
            said = f"{turn.speaker}: {turn.text}" if turn.speaker and turn.text else turn.text
            lines.append(f"{clock(slot.start_s, '.')}  {said}".rstrip())
            lines += [f"{'':14}{line}" for line in flags.left_out_lines(turn.left_out)]
    return Result(value, "\n".join(lines))


def _checked_video(arguments: Namespace) -> "Video | None":
    """Refuse files that cannot be written, and return the video if there is one."""
    from engine.audio.io.formats import check_audio_path
    from engine.audio.io.video import VIDEO_FORMATS, check_video_path, read_video

    check_outputs([arguments.out], [arguments.file, arguments.video])
    if arguments.video:
        video = read_video(arguments.video)
        check_video_path(arguments.out, video)
        return video
    if arguments.keep_sound or arguments.out.suffix.lower()[1:] in VIDEO_FORMATS:
        raise SwaraError("That needs a video. Give it with --video, or write only audio, such as dub.wav.")
    check_audio_path(arguments.out)
    return None


def _cast(speakers: list[str], arguments: Namespace) -> tuple[dict[str, "Voice | None"], list[str]]:
    """Return each speaker's voice, and a warning if any is left with that of --voice."""
    from engine.voices.library import list_voices, resolve_voice

    chosen = flags.read_cast(speakers, arguments.cast, "the cues")
    known = {name_key(entry.name) for entry in list_voices()}
    chosen = {name: name for name in speakers if name_key(name) in known} | chosen
    narrator = flags.optional_voice(arguments.voice)
    cast = {name: resolve_voice(chosen[name]) if name in chosen else narrator for name in speakers}
    uncast = ", ".join([name for name in speakers if name and name not in chosen][:20])
    warning = f"These are taken for speakers, and are not read out: {uncast}. Give each a voice with --cast NAME=VOICE."
    return cast, [warning] if uncast else []
