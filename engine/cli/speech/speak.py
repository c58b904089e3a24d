"""`swara speak`"""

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
from engine.cli.speech import flags
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.registry import MODELS
from engine.runtime.progress import Progress, progress_span
from engine.runtime.settings import offered
from engine.storage.outputs import FolderJournal, check_outputs
from engine.text.quoting import counted

if TYPE_CHECKING:
    from engine.models.voice import Voice
    from engine.speech.chapters.planning import ReadingOptions
    from engine.voices.cloning import ModelChoice

_OTHER_COMMANDS = {"book": "swara book", "dub": "swara dub", "act": "swara convert"}


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "speak", "speak a text into an audio file; run it again to resume", run)
    words = parser.add_mutually_exclusive_group(required=True)
    words.add_argument("--text", help="what to say")
    words.add_argument("--text_file", type=Path, metavar="FILE", help="a text or Markdown file to read out")
    words.add_argument("--script", type=Path, metavar="FILE", help="rows of `Name: line`, and pauses as [pause 1.5]")
    about = "a CSV with the columns text, voice and file; each row becomes a file in the folder of --out"
    words.add_argument("--batch", type=Path, metavar="FILE", help=about)
    about = "a .wav, .flac, .mp3, .m4a or .opus file"
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=about)
    flags.add_delivery_flags(parser)
    parser.add_argument("--subtitles", type=Path, metavar="FILE", help="also write a .srt or .vtt file")
    flags.add_check_flag(parser)
    flags.add_cast_flag(parser, "for a name in the script (default: the voice of that name)")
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
    if arguments.no_clean and arguments.reference is None:
        raise SwaraError("--no_clean is for the clip of --reference. Leave it out, or give a clip.")
    if arguments.reference_text and arguments.reference is None:
        raise SwaraError("--reference_text is for the clip of --reference. Leave it out, or give a clip.")
    return _speak_text(arguments) if arguments.batch is None else _speak_batch(arguments)


def _speak_text(arguments: Namespace) -> Result:
    from engine.jobs.scheduling import in_foreground
    from engine.speech.chapters.joining import write_chapter_audio
    from engine.speech.chapters.narration import narrate
    from engine.speech.chapters.planning import plan_chapter
    from engine.speech.chapters.report import describe_doubts
    from engine.speech.chapters.scripts import NARRATOR, read_turns, speakers_of
    from engine.speech.chapters.unfinished import hidden_chapter

    delivery = flags.read_delivery(arguments)
    text_file = arguments.text_file or arguments.script
    _check_outputs(arguments, inputs=[text_file, arguments.reference])
    text, damage = _read_text_file(text_file) if text_file else (arguments.text, ())
    warn(damage)
    script = read_turns(text, is_script=arguments.script is not None)
    progress = report_progress()
    choice, options = _read_choices(arguments)
    if arguments.reference:
        choice.check_text(text, arguments.language, progress)

    cast = _cast(speakers_of(script), arguments.cast)
    if arguments.checkpoint is None:  # A checkpoint speaks only the narrator's lines.
        cast = {name: choice.voice_for(voice, progress) for name, voice in cast.items()}
    cast[NARRATOR], advice = _narrator(arguments, choice, progress)
    plan, voices = plan_chapter(script, cast, options, progress)
    warn(plan.warnings)

    with hidden_chapter(plan, voices) as chapter, in_foreground():
        narrate(chapter, progress_span(progress, 0.0, 0.97))
        writing = progress_span(progress, 0.97, 1.0)
        duration_s = write_chapter_audio(chapter, arguments.out, arguments.subtitles, delivery, writing)
        doubts = describe_doubts(chapter)
    warn(doubts)
    value = {
        "path": str(arguments.out),
        "voice": voices[0].name,
        "duration_s": round(duration_s, 3),
        "warnings": [*damage, *advice, *plan.warnings, *doubts],
    }
    return Result(value, f"Wrote {duration_s:.1f} s of speech to {arguments.out}")


def _speak_batch(arguments: Namespace) -> Result:
    from engine.jobs.scheduling import in_foreground
    from engine.speech.batches.planning import plan_batch, row_path, run_batch
    from engine.speech.batches.table import MAX_TABLE_BYTES, read_table
    from engine.speech.chapters.report import describe_doubts
    from engine.speech.chapters.unfinished import hidden_chapter
    from engine.storage.text_files import read_prose
    from engine.voices.library import load_voice

    if arguments.subtitles or arguments.cast:
        raise SwaraError("A batch takes no --subtitles or --cast. Name each row's voice in its voice column.")
    delivery = flags.read_delivery(arguments)
    flags.check_folder(arguments.out)
    text, damage = read_prose(arguments.batch, MAX_TABLE_BYTES)
    warn(damage)
    table = read_table(text, arguments.batch.name)
    progress = report_progress()
    choice, options = _read_choices(arguments)
    voice, advice = _narrator(arguments, choice, progress)

    def find_voice(name: str) -> "Voice | None":
        return load_voice(name) if arguments.checkpoint else choice.voice_for(load_voice(name), progress)

    (plan, voices), bad_rows = plan_batch(table, voice, find_voice, options, progress_span(progress, 0.0, 0.01))
    warn(plan.warnings)
    audio_format = "mp3" if arguments.delivery else "wav"
    paths = {section: row_path(section, arguments.out, audio_format) for section in plan.sections}
    check_outputs(paths.values(), [arguments.batch, arguments.reference])
    with hidden_chapter(plan, voices) as chapter, in_foreground():
        made = run_batch(chapter, paths, FolderJournal(arguments.out, arguments.batch), delivery, progress)
        doubts = describe_doubts(chapter)
    warn(doubts)
    value = {
        "path": str(arguments.out),
        "files": [str(path) for path in made.files],
        "num_kept": made.num_kept,
        "rejected": [{"line": row.line, "reason": row.reason} for row in bad_rows],
        "warnings": [*damage, *advice, *plan.warnings, *doubts],
    }
    text = f"{arguments.out} has {counted(len(made.files), 'file')}, {made.num_kept:,} of them from an earlier run."
    return Result(value, f"{text} Left out: {counted(len(bad_rows), 'row')}." if bad_rows else text)


def _read_choices(arguments: Namespace) -> tuple["ModelChoice", "ReadingOptions"]:
    from engine.speech.chapters.planning import ReadingOptions
    from engine.voices.cloning import choose_model

    controls = read_settings(arguments, Controls)
    choice = choose_model(arguments.model, read_checkpoint(arguments.checkpoint) if arguments.checkpoint else None)
    return choice, ReadingOptions(arguments.language, controls, arguments.check, choice.model)


def _read_text_file(path: Path) -> tuple[str, tuple[str, ...]]:
    """Read a text, with any warning of damage. A file of another kind is pointed to the command that reads it."""
    from engine.speech.file_kinds import kind_of_file, refuse_unread
    from engine.storage.text_files import read_prose
    from engine.text.prepare import MAX_TEXT_CHARS

    refuse_unread(path)
    kind = kind_of_file(path)
    if kind in _OTHER_COMMANDS and path.suffix.lower() not in (".html", ".htm"):
        raise SwaraError(f"{path.name} is not a plain text. Use `{_OTHER_COMMANDS[kind]}` for it.")
    return read_prose(path, max_bytes=4 * MAX_TEXT_CHARS)


def _check_outputs(arguments: Namespace, inputs: list[Path | None]) -> None:
    """Refuse a file that cannot be written, or that is one of the inputs."""
    from engine.audio.io.formats import check_audio_path
    from engine.speech.chapters.joining import check_subtitle_path

    check_audio_path(arguments.out)
    if arguments.subtitles:
        check_subtitle_path(arguments.subtitles)
    check_outputs([arguments.out, arguments.subtitles], inputs)


def _cast(speakers: list[str], pairs: list[str]) -> dict[str, "Voice | None"]:
    """Return each named speaker's voice. A name that is not cast speaks in the voice of that name."""
    from engine.voices.library import resolve_voice

    chosen = flags.read_cast(speakers, pairs, "the script")
    cast: dict[str, Voice | None] = {}
    for name in filter(None, speakers):
        try:
            cast[name] = resolve_voice(chosen.get(name, name))
        except SwaraError as error:
            raise SwaraError(f'{error} Give {name} a voice with --cast "{name}=VOICE".') from error
    return cast


def _narrator(
    arguments: Namespace, choice: "ModelChoice", progress: Progress
) -> tuple["Voice | None", tuple[str, ...]]:
    """Return the voice that the flags name, and any advice about its clip."""
    from engine.voices.cloning import confirm_consent

    if arguments.reference is None:
        return choice.voice_for(flags.optional_voice(arguments.voice), progress), ()
    consent = confirm_consent(arguments.consent, "Add --consent")

    from engine.voices.reference import prepare_reference

    choice.fetch(progress)
    # --language is that of the text, and the clip may be in another.
    clean = not arguments.no_clean
    prepared = prepare_reference([arguments.reference], arguments.reference_text, None, progress, clean)
    warn(prepared.advice)
    return choice.clone(prepared.reference, arguments.reference.stem, consent, progress), prepared.advice
