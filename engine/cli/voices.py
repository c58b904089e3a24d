"""`swara clone` and `swara voices`"""

from argparse import Namespace
from pathlib import Path

import engine
from engine.cli import console, workspace
from engine.cli.console import Commands, Result, add_command, add_group, flags_of
from engine.models.registry import model_named
from engine.text.quoting import in_series


def add_clone(commands: Commands) -> None:
    parser = add_command(commands, "clone", "make a voice from one or more clips, and save it", _clone)
    parser.add_argument("clips", nargs="+", type=Path, metavar="CLIP", help="audio or video; 10 to 30 s works best")
    parser.add_argument("--name", required=True, help="what to call the voice")
    console.add_consent_flag(parser)
    parser.add_argument("--text", help="what the clips say, in order (default: transcribed)")
    console.add_language_flag(parser, with_plain=True)
    console.add_model_flag(parser)
    about = "clone with a run's checkpoint, or one of F5-TTS: its folder, its file or its Hub name"
    parser.add_argument("--checkpoint", type=Path, metavar="FOLDER", help=about)
    accents = ", ".join(model_named(None).accents)
    parser.add_argument("--accent", help=f"how the voice speaks English: {accents} (default: guessed)")
    console.add_no_clean_flag(parser)
    parser.add_argument("--refine", action="store_true", help="train on the clips for a closer likeness (3 minutes)")
    parser.add_argument("--replace", action="store_true", help="move a saved voice of the same name to the bin")


def _clone(arguments: Namespace) -> Result:
    from engine.voices.cloning import accent_of
    from engine.voices.library import saved_files

    voice = engine.clone(**flags_of(arguments))
    assert voice.reference
    value = {
        "name": voice.name,
        "path": saved_files()[voice.name],
        "language": voice.reference.language,
        "accent": accent_of(voice),
        "transcript": voice.reference.transcript,
        "reference_s": round(voice.reference.duration_s, 2),
    }
    lines = [f"{key.title()}: {value[key]}" for key in ("transcript", "accent") if value[key]]
    return Result(value, "\n".join([*lines, f"Saved the voice {voice.name!r} as {value['path']}"]), with_warnings=True)


def add_voices(commands: Commands) -> None:
    actions = add_group(commands, "voices", "list, score, rename, delete, export or import voices")
    add_command(actions, "list", "show the saved voices, and the built-in ones", _list)
    workspace.add_named(actions, "score", "say how close a clone is to its speaker, and what would help most", _score)
    workspace.add_rename(actions, "voice")
    workspace.add_delete(actions, "voice")

    parser = workspace.add_named(actions, "export", "write a voice to a file", _export)
    about = "a .safetensors file, or a folder (default: this folder)"
    parser.add_argument("--out", type=Path, metavar="FILE", help=about)
    parser.add_argument("--with_reference", action="store_true", help="include the speaker's recording")

    parser = add_command(actions, "import", "add a voice from its file", _import)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--name", help="(default: its own, with a number if that is taken)")

    about = "choose which of OpenAI's names a voice answers to in the speech API"
    parser = workspace.add_named(actions, "alias", about, _alias)
    parser.add_argument("aliases", nargs="*", metavar="ALIAS", help="such as alloy; with none, it answers to none")


def _list(arguments: Namespace) -> Result:
    return workspace.listing(engine.list_voices(), lambda voice: ", also as ".join([voice.origin, *voice.aliases]), "")


def _score(arguments: Namespace) -> Result:
    score = engine.score(arguments.name)
    scale = f"from a stranger at 0 to the speaker at 1 (judge: {score.judge})"
    return Result(score, f"{arguments.name} scores {score.share:.2f}, {scale}.\n{score.advice}")


def _export(arguments: Namespace) -> Result:
    path = engine.export_voice(**flags_of(arguments))
    return Result({"name": arguments.name, "path": path}, f"Wrote {path}")


def _import(arguments: Namespace) -> Result:
    name = engine.import_voice(**flags_of(arguments))
    return Result({"name": name}, f"Imported as {name}.")


def _alias(arguments: Namespace) -> Result:
    name = engine.set_aliases(**flags_of(arguments))
    aliases = [alias.lower() for alias in arguments.aliases]
    text = f"Speech clients that ask for {in_series(aliases)} get {name}." if aliases else f"{name} has no alias."
    return Result({"name": name, "aliases": aliases}, text)
