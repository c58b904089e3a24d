"""`swara bin`, `chapters` and `doctor`, and the listing, renaming and deleting that all stored things share."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, get_args

import engine
from engine.api.workspace import BinKind, ChapterInfo
from engine.cli.console import Commands, Parser, Result, add_command, add_group, fields_of
from engine.storage.bin import KEPT_DAYS
from engine.text.quoting import counted


def add_named(actions: Commands, name: str, about: str, run: Callable[[Namespace], Result]) -> Parser:
    """Add a command that acts on one thing, given by its name."""
    parser = add_command(actions, name, about, run)
    parser.add_argument("name", metavar="NAME")
    return parser


def add_rename(actions: Commands, kind: Any) -> None:
    def run(arguments: Namespace) -> Result:
        new_name = engine.rename(kind, arguments.name, arguments.new_name)
        return Result({"name": new_name}, f"{arguments.name} is now called {new_name}.")

    add_named(actions, "rename", f"give a {kind} another name", run).add_argument("new_name", metavar="NEW_NAME")


def add_delete(actions: Commands, kind: Any) -> None:
    def run(arguments: Namespace) -> Result:
        engine.delete(kind, arguments.name)
        text = f"{arguments.name} is in the bin. For {KEPT_DAYS} days, `swara bin restore` brings it back."
        return Result({"name": arguments.name}, text, with_warnings=True)

    add_named(actions, "delete", f"move a {kind} to the bin, which keeps it for {KEPT_DAYS} days", run)


def listing(items: Sequence[Any], describe: Callable[[Any], str], if_empty: str) -> Result:
    """Return a line for each item: its name, what `describe` says of it, and any `problem` on a line of its own."""
    width = max((len(item.name) for item in items), default=0)
    lines = []
    for item in items:
        lines.append(f"{item.name:{width}}  {describe(item)}".rstrip())
        if getattr(item, "problem", None):
            lines.append(f"{'':{width}}  {item.problem}")
    return Result(items, "\n".join(lines) or if_empty)


def add_chapters(commands: Commands) -> None:
    actions = add_group(commands, "chapters", "list or delete the chapters, books and dubs that are kept")
    add_command(actions, "list", "show how much of each is spoken", _list_chapters)
    add_delete(actions, "chapter")


def _list_chapters(arguments: Namespace) -> Result:
    def describe(chapter: ChapterInfo) -> str:
        return "" if chapter.num_spoken is None else f"{chapter.num_spoken:,} of {chapter.num_sentences:,} spoken"

    return listing(engine.list_chapters(), describe, "There are no chapters yet.")


def add_bin(commands: Commands) -> None:
    actions = add_group(commands, "bin", f"see or restore what was deleted in the last {KEPT_DAYS} days")
    add_command(actions, "list", "show what is in the bin, the newest first", _list_bin)
    restore = add_named(actions, "restore", "bring back the last thing of that name", _restore)
    empty = add_command(actions, "empty", "delete for good all that is in the bin, or what has one name", _empty_bin)
    empty.add_argument("name", nargs="?", metavar="NAME")
    for parser in (restore, empty):
        parser.add_argument("--kind", choices=get_args(BinKind), help="where things of several kinds have the name")


def _list_bin(arguments: Namespace) -> Result:
    return listing(engine.list_bin(), lambda item: f"{item.kind}, deleted {item.deleted_at}", "The bin is empty.")


def _restore(arguments: Namespace) -> Result:
    restored = engine.restore(arguments.name, arguments.kind)
    return Result(fields_of(restored, "name", "kind"), f"The {restored.kind} {restored.name} is back.")


def _empty_bin(arguments: Namespace) -> Result:
    num_deleted = engine.empty_bin(arguments.name, arguments.kind)
    return Result({"num_deleted": num_deleted}, f"Deleted {counted(num_deleted, 'thing')} for good.")


def add_doctor(commands: Commands) -> None:
    add_command(commands, "doctor", "check this installation, without downloading anything", _doctor)


def _doctor(arguments: Namespace) -> Result:
    checks = engine.doctor()
    is_healthy = all(check.ok for check in checks)
    lines = (f"{'ok' if check.ok else 'FAILED':7}{check.name:22}{check.detail}" for check in checks)
    return Result({"ok": is_healthy, "checks": checks}, "\n".join(lines), status=0 if is_healthy else 1)
