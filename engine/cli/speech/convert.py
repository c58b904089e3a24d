"""`swara convert`"""

from argparse import Namespace
from pathlib import Path

from engine.cli.console import Commands, Result, add_command, add_language_flag, report_progress, warn
from engine.cli.speech import flags
from engine.runtime.progress import progress_span
from engine.storage.outputs import check_outputs


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "convert", "say an acted line in a voice, with its timing, melody and stress", run)
    parser.add_argument("clip", type=Path, metavar="CLIP", help="audio or video, of up to a minute")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="an audio file")
    flags.add_voice_flag(parser)
    parser.add_argument("--text", help="what the clip says (default: transcribed)")
    add_language_flag(parser)
    flags.add_delivery_flags(parser)


def run(arguments: Namespace) -> Result:
    from engine.audio.io.formats import check_audio_path

    check_audio_path(arguments.out)
    check_outputs([arguments.out], [arguments.clip])
    delivery = flags.read_delivery(arguments)

    from engine.audio.io.encode import deliver_speech
    from engine.jobs.scheduling import in_foreground
    from engine.speech import acting
    from engine.speech.chapters.planning import ReadingOptions
    from engine.text.languages.registry import parse_language

    language = parse_language(arguments.language)
    voice = flags.optional_voice(arguments.voice)
    performance = acting.read_performance(arguments.clip)
    progress = report_progress()
    with in_foreground():
        text = (arguments.text or "").strip()
        text = text or acting.transcribe_performance(performance, language, progress_span(progress, 0.0, 0.4))
        acted = acting.act(performance, text, voice, ReadingOptions(language), progress_span(progress, 0.4, 1.0))
    warn(acted.warnings)
    duration_s = deliver_speech(arguments.out, lambda _: [acted.rendered.samples], delivery, progress)
    value = {
        "path": str(arguments.out),
        "voice": acted.take.voice.name,
        "transcript": text,
        "duration_s": round(duration_s, 3),
        "warnings": acted.warnings,
    }
    return Result(value, f"Transcript: {text}\nWrote {duration_s:.1f} s of speech to {arguments.out}")
