"""`swara speak`"""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from engine.checkpoints.checkpoint import read_checkpoint
from engine.cli.console import Commands, Result, add_command, add_language_flag, report_progress, warn
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.progress import Progress

if TYPE_CHECKING:
    from engine.models.voice import Voice


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "speak", "speak a text into an audio file", run)
    words = parser.add_mutually_exclusive_group(required=True)
    words.add_argument("--text", help="what to say")
    words.add_argument("--text_file", type=Path, metavar="FILE", help="a text or Markdown file to read out")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a .wav or .flac file to write")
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
    from engine.audio.encode import check_audio_path, write_audio
    from engine.speech.synthesis import plan_take
    from engine.storage.text_files import read_text
    from engine.text.prepare import MAX_TEXT_CHARS, prepare_text

    controls = Controls(**{control.name: getattr(arguments, control.name) for control in fields(Controls)})
    check_audio_path(arguments.out)
    text = read_text(arguments.text_file, max_bytes=4 * MAX_TEXT_CHARS) if arguments.text_file else arguments.text
    if arguments.reference:
        if not arguments.checkpoint:
            prepare_text(text, arguments.language)  # Refuses bad text before the wait for a clone.
        if arguments.out.resolve() == arguments.reference.resolve():
            raise SwaraError(f"--out would overwrite the recording {arguments.reference}. Choose another file.")
    progress = report_progress()
    voice, advice = _choose_voice(arguments, progress)
    take = plan_take(text, voice, arguments.language, controls, progress)
    warn(take.text.warnings)
    duration_s = write_audio(arguments.out, (piece.samples for piece in take.pieces(progress)))
    value = {
        "path": str(arguments.out),
        "voice": take.voice.name,
        "duration_s": round(duration_s, 3),
        "warnings": [*advice, *take.text.warnings],
    }
    return Result(value, f"Wrote {duration_s:.1f} s of speech to {arguments.out}")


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
