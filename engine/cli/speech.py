"""`swara speak`, `convert`, `text` and `words`"""

from argparse import Namespace
from pathlib import Path

import engine
from engine.cli import console
from engine.cli.console import Commands, Result, add_command, add_group, fields_of, flags_of
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.registry import MODELS
from engine.runtime.settings import offered
from engine.runtime.startup import preload_torch
from engine.text.quoting import counted


def add_speak(commands: Commands) -> None:
    parser = add_command(commands, "speak", "speak a text into an audio file; run it again to resume", _speak)
    words = parser.add_mutually_exclusive_group(required=True)
    words.add_argument("--text", help="what to say")
    words.add_argument("--text_file", type=Path, metavar="FILE", help="a text or Markdown file to read out")
    words.add_argument("--script", type=Path, metavar="FILE", help="rows of `Name: line`, and pauses as [pause 1.5]")
    about = "a CSV with the columns text, voice and file; each row becomes a file in the folder of --out"
    words.add_argument("--batch", type=Path, metavar="FILE", help=about)
    about = "a .wav, .flac, .mp3, .m4a or .opus file"
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=about)
    console.add_delivery_flags(parser)
    parser.add_argument("--subtitles", type=Path, metavar="FILE", help="also write a .srt or .vtt file")
    console.add_pause_flags(parser, "sentence", "paragraph")
    console.add_check_flag(parser)
    console.add_cast_flag(parser, "for a name in the script (default: the voice of that name)")
    speaker = parser.add_mutually_exclusive_group()
    console.add_voice_flag(speaker)
    speaker.add_argument("--reference", type=Path, metavar="CLIP", help="clone this clip, without saving the voice")
    console.add_consent_flag(parser)
    parser.add_argument("--reference_text", metavar="TEXT", help="what that clip says (default: transcribed)")
    console.add_no_clean_flag(parser)
    console.add_model_flag(parser, default="the voice's own")
    parser.add_argument(
        "--checkpoint", type=Path, metavar="FOLDER", help="speak with a checkpoint: a run's, or F5-TTS's"
    )
    console.add_language_flag(parser, with_plain=True)
    for control in offered(Controls):
        models = ", ".join(model.name for model in MODELS.values() if control.name in model.offered_controls)
        about = "{low} to {high}; {about}".format(**control.metadata) + f" (for {models}; default: %(default)s)"
        parser.add_argument(f"--{control.name}", type=type(control.default), default=control.default, help=about)


def _warm_up() -> None:
    """Load the rules and the dictionary for English while torch's libraries load."""
    from engine.text.g2p import phonemize
    from engine.text.prepare import prepare_text

    preload_torch()
    phonemize(prepare_text("We walked home and read the letter again.").chunks[0].spoken)


def _speak(arguments: Namespace) -> Result:
    _warm_up()
    if arguments.batch:
        return _speak_batch(arguments)
    flags = flags_of(arguments, "text", "text_file", "script")
    text = arguments.text_file or arguments.script or arguments.text
    made = engine.speak_to_file(text, script=bool(arguments.script), **flags)
    text = f"Wrote {made.duration_s:.1f} s of speech to {made.path}"
    return Result(fields_of(made, "path", "voice", "duration_s"), text, with_warnings=True)


def _speak_batch(arguments: Namespace) -> Result:
    if arguments.subtitles or arguments.cast:
        raise SwaraError("A batch takes no --subtitles or --cast. Name each row's voice in its voice column.")
    made = engine.speak_batch(arguments.batch, **flags_of(arguments, "batch"))
    text = f"{made.path} has {counted(len(made.files), 'file')}, {made.num_kept:,} of them from an earlier run."
    if made.rejected:
        text += f" Left out: {counted(len(made.rejected), 'row')}."
    return Result(fields_of(made, "path", "files", "num_kept", "rejected"), text, with_warnings=True)


def add_convert(commands: Commands) -> None:
    about = "say an acted line in a voice, with its timing, melody and stress"
    parser = add_command(commands, "convert", about, _convert)
    parser.add_argument("clip", type=Path, metavar="CLIP", help="audio or video, of up to a minute")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="an audio file")
    console.add_voice_flag(parser)
    parser.add_argument("--text", help="what the clip says (default: transcribed)")
    console.add_language_flag(parser)
    console.add_delivery_flags(parser)


def _convert(arguments: Namespace) -> Result:
    made = engine.convert(**flags_of(arguments))
    assert made.written_s is not None
    value = {"path": arguments.out, **fields_of(made, "voice", "transcript"), "duration_s": round(made.written_s, 3)}
    text = f"Transcript: {made.transcript}\nWrote {made.written_s:.1f} s of speech to {arguments.out}"
    return Result(value, text, with_warnings=True)


def add_text(commands: Commands) -> None:
    parser = add_command(commands, "text", "show how a text will be split and spoken", _preview)
    parser.add_argument("text", metavar="TEXT")
    console.add_language_flag(parser)


def _preview(arguments: Namespace) -> Result:
    chunks = engine.preview_text(**flags_of(arguments))
    described = [fields_of(chunk, "written", "spoken", "words") for chunk in chunks] if arguments.json else []
    return Result({"chunks": described}, "\n".join(chunk.spoken for chunk in chunks), with_warnings=True)


def add_words(commands: Commands) -> None:
    actions = add_group(commands, "words", "show or edit the pronunciation list")
    add_command(actions, "list", "show every entry", _list_words)

    parser = add_command(actions, "set", "add an entry, or change one", _set_word)
    parser.add_argument("written", metavar="WORD", help="a word or a phrase, as texts have it")
    parser.add_argument("spoken", metavar="RESPELLING", help="how to say it, in Latin or Devanagari letters")

    parser = add_command(actions, "delete", "remove an entry", _delete_word)
    parser.add_argument("written", metavar="WORD")


def _list_words(arguments: Namespace) -> Result:
    from engine.text.pronunciations import format_pronunciations

    entries = engine.list_pronunciations()
    value = [{"written": written, "spoken": spoken} for written, spoken in entries.items()]
    return Result(value, format_pronunciations(entries) or "The pronunciation list is empty.")


def _set_word(arguments: Namespace) -> Result:
    engine.set_pronunciation(arguments.written, arguments.spoken)
    return Result(flags_of(arguments), f"{arguments.written} is now said as {arguments.spoken}.")


def _delete_word(arguments: Namespace) -> Result:
    engine.delete_pronunciation(arguments.written)
    return Result(flags_of(arguments), f"{arguments.written} is no longer in the list.")
