"""`swara speak`"""

import itertools
from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from engine.checkpoints.checkpoint import read_checkpoint
from engine.cli.console import Commands, Result, add_command, add_language_flag, report_progress, warn
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.runtime.progress import Progress, progress_span
from engine.storage.workspace import name_key

if TYPE_CHECKING:
    from engine.models.voice import Voice


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "speak", "speak a text into an audio file; run it again to resume", run)
    words = parser.add_mutually_exclusive_group(required=True)
    words.add_argument("--text", help="what to say")
    words.add_argument("--text_file", type=Path, metavar="FILE", help="a text or Markdown file to read out")
    words.add_argument("--script", type=Path, metavar="FILE", help="rows of `Name: line`, and pauses as [pause 1.5]")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a .wav, .flac, .mp3 or .opus file")
    parser.add_argument("--subtitles", type=Path, metavar="FILE", help="also write a .srt or .vtt file")
    parser.add_argument(
        "--check", action="store_true", help="transcribe every sentence, and retake any that lost words"
    )
    about = "for a name in the script (default: the voice of that name)"
    parser.add_argument("--cast", action="append", default=[], metavar="NAME=VOICE", help=about)
    speaker = parser.add_mutually_exclusive_group()
    speaker.add_argument("--voice", metavar="NAME_OR_FILE", help="(default: a starting voice)")
    speaker.add_argument("--reference", type=Path, metavar="CLIP", help="clone this clip, without saving the voice")
    parser.add_argument("--consent", action="store_true", help="confirm that you have the speaker's consent")
    parser.add_argument("--checkpoint", type=Path, metavar="FOLDER", help="speak with a training run's checkpoint")
    add_language_flag(parser)
    for control in fields(Controls):
        about = "{low} to {high}; {about} (default: %(default)s)".format(**control.metadata)
        parser.add_argument(f"--{control.name}", type=type(control.default), default=control.default, help=about)


def run(arguments: Namespace) -> Result:
    from engine.audio.io.encode import check_audio_path
    from engine.speech.chapters import narration
    from engine.speech.chapters.scripts import NARRATOR, read_turns, speakers_of
    from engine.speech.chapters.subtitles import check_subtitle_path
    from engine.storage.text_files import read_text
    from engine.text.prepare import MAX_TEXT_CHARS, prepare_text

    controls = Controls(**{control.name: getattr(arguments, control.name) for control in fields(Controls)})
    check_audio_path(arguments.out)
    if arguments.subtitles:
        check_subtitle_path(arguments.subtitles)
    file = arguments.text_file or arguments.script
    for source, target in itertools.product((file, arguments.reference), (arguments.out, arguments.subtitles)):
        if source and target and source.resolve() == target.resolve():
            raise SwaraError(f"That would overwrite {source}. Choose another file to write.")
    text = read_text(file, max_bytes=4 * MAX_TEXT_CHARS) if file else arguments.text
    script = read_turns(text, is_script=arguments.script is not None)
    if arguments.reference and not arguments.checkpoint:
        prepare_text(text, arguments.language)  # Refuses bad text before the wait for a clone.
    cast, progress = _cast(speakers_of(script[1]), arguments.cast), report_progress()
    cast[NARRATOR], advice = _choose_voice(arguments, progress)
    plan, voices = narration.plan_chapter(script, cast, arguments.language, controls, arguments.check, progress)
    warn(plan.warnings)
    with narration.passing_chapter((plan, voices)) as chapter:
        narration.narrate(chapter, progress_span(progress, 0.0, 0.97))
        duration_s = narration.export(chapter, arguments.out, arguments.subtitles, progress_span(progress, 0.97, 1.0))
        warn(doubts := narration.describe_doubts(chapter))
    value = {
        "path": str(arguments.out),
        "voice": voices[0].name,
        "duration_s": round(duration_s, 3),
        "warnings": [*advice, *plan.warnings, *doubts],
    }
    return Result(value, f"Wrote {duration_s:.1f} s of speech to {arguments.out}")


def _cast(speakers: list[str], given: list[str]) -> dict[str, "Voice | None"]:
    """A name that is not cast speaks in the voice of that name."""
    from engine.voices.library import resolve_voice

    chosen = {name_key(name): voice.strip() for name, _, voice in (pair.partition("=") for pair in given)}
    for name in (name for name, voice in chosen.items() if not voice or name not in map(name_key, speakers)):
        raise SwaraError(f"--cast takes NAME=VOICE, for a name that the script has. {name!r} does not fit.")
    cast: dict[str, Voice | None] = {}
    for name in filter(None, speakers):
        try:
            cast[name] = resolve_voice(chosen.get(name_key(name), name))
        except SwaraError as error:
            raise SwaraError(f'{error} Give {name} a voice with --cast "{name}=VOICE".') from error
    return cast


def _choose_voice(arguments: Namespace, progress: Progress) -> tuple["Voice | None", tuple[str, ...]]:
    from engine.voices.cloning import clone_voice, confirm_consent
    from engine.voices.library import resolve_voice
    from engine.voices.trained import through_checkpoint, trained_voice

    trained = trained_voice(read_checkpoint(arguments.checkpoint)) if arguments.checkpoint else None
    if arguments.voice is not None:
        voice = resolve_voice(arguments.voice)
        return (through_checkpoint(voice, trained, progress) if trained else voice), ()
    if arguments.reference is None:
        return trained, ()
    consent = confirm_consent(arguments.consent, "Add --consent")

    from engine.voices.reference import prepare_reference

    # --language is that of the text, and the clip may be in another.
    prepared = prepare_reference([arguments.reference], progress=progress)
    warn(prepared.advice)
    return clone_voice(prepared.reference, arguments.reference.stem, consent, progress, trained), prepared.advice
