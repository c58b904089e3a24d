"""`swara speak`"""

import itertools
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.checkpoints.checkpoint import read_checkpoint
from engine.cli.console import (
    Commands,
    Result,
    add_command,
    add_language_flag,
    add_model_flag,
    add_no_clean_flag,
    read_settings,
    report_progress,
    warn,
)
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.registry import MODELS
from engine.runtime.progress import Progress, progress_span
from engine.runtime.settings import offered
from engine.storage.workspace import name_key

if TYPE_CHECKING:
    from engine.models.voice import Voice
    from engine.voices.choosing import ModelChoice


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
    parser.add_argument("--reference_text", metavar="TEXT", help="what that clip says (default: transcribed)")
    add_no_clean_flag(parser)
    add_model_flag(parser, default="the voice's own")
    parser.add_argument("--checkpoint", type=Path, metavar="FOLDER", help="speak with a training run's checkpoint")
    add_language_flag(parser, with_plain=True)
    for control in offered(Controls):
        models = ", ".join(model.name for model in MODELS.values() if control.name in model.offered_controls)
        about = "{low} to {high}; {about}".format(**control.metadata) + f" (for {models}; default: %(default)s)"
        parser.add_argument(f"--{control.name}", type=type(control.default), default=control.default, help=about)


def run(arguments: Namespace) -> Result:
    from engine.jobs.foreground import in_foreground
    from engine.speech.chapters import narration
    from engine.speech.chapters.scripts import NARRATOR, read_turns, speakers_of
    from engine.speech.chapters.unfinished import hidden_chapter
    from engine.storage.text_files import read_text
    from engine.text.prepare import MAX_TEXT_CHARS
    from engine.voices.choosing import choose_model

    if arguments.no_clean and arguments.reference is None:
        raise SwaraError("--no_clean is for the clip of --reference. Leave it out, or give a clip.")
    if arguments.reference_text and arguments.reference is None:
        raise SwaraError("--reference_text is for the clip of --reference. Leave it out, or give a clip.")
    controls = read_settings(arguments, Controls)
    text_file = arguments.text_file or arguments.script
    _check_outputs(arguments, inputs=[text_file, arguments.reference])
    text = read_text(text_file, max_bytes=4 * MAX_TEXT_CHARS) if text_file else arguments.text
    script = read_turns(text, is_script=arguments.script is not None)
    progress = report_progress()
    checkpoint = read_checkpoint(arguments.checkpoint) if arguments.checkpoint else None
    choice = choose_model(arguments.model, checkpoint)
    if arguments.reference:
        choice.check_text(text, arguments.language, progress)

    cast = _cast(speakers_of(script), arguments.cast)
    if checkpoint is None:  # A checkpoint speaks only the narrator's lines.
        cast = {name: choice.voice_for(voice, progress) for name, voice in cast.items()}
    cast[NARRATOR], advice = _narrator(arguments, choice, progress)
    plan, voices = narration.plan_chapter(
        script, cast, arguments.language, controls, arguments.check, progress, default_model=choice.model
    )
    warn(plan.warnings)

    with hidden_chapter(plan, voices) as chapter, in_foreground():
        narration.narrate(chapter, progress_span(progress, 0.0, 0.97))
        duration_s = narration.export(chapter, arguments.out, arguments.subtitles, progress_span(progress, 0.97, 1.0))
        doubts = narration.describe_doubts(chapter)
    warn(doubts)
    value = {
        "path": str(arguments.out),
        "voice": voices[0].name,
        "duration_s": round(duration_s, 3),
        "warnings": [*advice, *plan.warnings, *doubts],
    }
    return Result(value, f"Wrote {duration_s:.1f} s of speech to {arguments.out}")


def _check_outputs(arguments: Namespace, inputs: list[Path | None]) -> None:
    """Refuse a file that cannot be written, or that is one of the inputs."""
    from engine.audio.io.encode import check_audio_path
    from engine.speech.chapters.subtitles import check_subtitle_path

    check_audio_path(arguments.out)
    if arguments.subtitles:
        check_subtitle_path(arguments.subtitles)
    for source, target in itertools.product(inputs, [arguments.out, arguments.subtitles]):
        if source and target and source.resolve() == target.resolve():
            raise SwaraError(f"That would overwrite {source}. Choose another file to write.")


def _cast(speakers: list[str], pairs: list[str]) -> dict[str, "Voice | None"]:
    """Return each named speaker's voice. A name that is not cast speaks in the voice of that name."""
    from engine.voices.library import resolve_voice

    speaker_keys = {name_key(name) for name in speakers}
    chosen = {}
    for pair in pairs:
        name, _, voice = pair.partition("=")
        if not voice.strip() or name_key(name) not in speaker_keys:
            raise SwaraError(f"--cast takes NAME=VOICE, for a name that the script has. {name!r} does not fit.")
        chosen[name_key(name)] = voice.strip()

    cast: dict[str, Voice | None] = {}
    for name in filter(None, speakers):
        try:
            cast[name] = resolve_voice(chosen.get(name_key(name), name))
        except SwaraError as error:
            raise SwaraError(f'{error} Give {name} a voice with --cast "{name}=VOICE".') from error
    return cast


def _narrator(
    arguments: Namespace, choice: "ModelChoice", progress: Progress
) -> tuple["Voice | None", tuple[str, ...]]:
    """Return the voice that the flags name, and any advice about its clip."""
    from engine.voices.cloning import confirm_consent
    from engine.voices.library import resolve_voice

    if arguments.reference is None:
        voice = None if arguments.voice is None else resolve_voice(arguments.voice)
        return choice.voice_for(voice, progress), ()
    consent = confirm_consent(arguments.consent, "Add --consent")

    from engine.voices.reference import prepare_reference

    choice.fetch(progress)
    # --language is that of the text, and the clip may be in another.
    clean = not arguments.no_clean
    prepared = prepare_reference([arguments.reference], arguments.reference_text, None, progress, clean)
    warn(prepared.advice)
    return choice.clone(prepared.reference, arguments.reference.stem, consent, progress), prepared.advice
