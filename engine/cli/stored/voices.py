"""`swara voices`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from engine.cli.console import Commands, Result, add_command, add_group, warn
from engine.cli.stored import shared


def add_to(commands: Commands) -> None:
    actions = add_group(commands, "voices", "list, rename, delete, export or import voices")
    add_command(actions, "list", "show the saved voices, and the built-in ones", run_list)
    shared.add_rename(actions, "voice", run_rename)
    shared.add_delete(actions, "voice", run_delete)

    parser = shared.add_named(actions, "export", "write a voice to a file", run_export)
    about = "a .safetensors file, or a folder (default: this folder)"
    parser.add_argument("--out", type=Path, default=Path(), metavar="FILE", help=about)
    parser.add_argument("--with_reference", action="store_true", help="include the speaker's recording")

    parser = add_command(actions, "import", "add a voice from its file", run_import)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--name", help="(default: its own, with a number if that is taken)")

    about = "choose which of OpenAI's names a voice answers to in the speech API"
    parser = shared.add_named(actions, "alias", about, run_alias)
    parser.add_argument("aliases", nargs="*", metavar="ALIAS", help="such as alloy; with none, it answers to none")


def run_list(arguments: Namespace) -> Result:
    from engine.upkeep.damage import damage_beside_voices, voice_problems
    from engine.voices import library

    items: list[dict[str, Any]] = []
    problems = voice_problems()
    for entry in library.list_voices():
        problem = problems.get(entry.name)
        own_aliases = library.aliases_of(entry.name)
        items.append({"name": entry.name, "origin": entry.origin, "aliases": own_aliases, "problem": problem})
    warn(damage_beside_voices())
    return shared.listing(items, _describe, "")


def _describe(item: dict[str, Any]) -> str:
    return ", also as ".join([item["origin"], *item["aliases"]])


def run_rename(arguments: Namespace) -> Result:
    from engine.jobs.refinements import rename_voice

    return shared.renamed(arguments.name, rename_voice(arguments.name, arguments.new_name))


def run_delete(arguments: Namespace) -> Result:
    from engine.upkeep.removing import needs_of_voice, remove_voice

    needs = needs_of_voice(arguments.name)
    remove_voice(arguments.name)
    return shared.deleted(arguments.name, needs)


def run_export(arguments: Namespace) -> Result:
    from engine.voices.library import export_voice

    path = export_voice(arguments.name, arguments.out, arguments.with_reference)
    return Result({"name": arguments.name, "path": str(path)}, f"Wrote {path}")


def run_import(arguments: Namespace) -> Result:
    from engine.voices.library import import_voice

    name = import_voice(arguments.file, arguments.name)
    return Result({"name": name}, f"Imported as {name}.")


def run_alias(arguments: Namespace) -> Result:
    from engine.text.quoting import in_series
    from engine.voices import library

    name = library.load_voice(arguments.name).name
    wanted = [alias.lower() for alias in arguments.aliases]
    library.set_aliases(name, wanted)
    text = f"Speech clients that ask for {in_series(wanted)} get {name}." if wanted else f"{name} has no alias."
    return Result({"name": name, "aliases": wanted}, text)
