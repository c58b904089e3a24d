"""`swara bin`"""

from argparse import Namespace
from datetime import UTC, datetime

from engine.cli.console import Commands, Result, add_command, add_group
from engine.cli.stored import shared
from engine.errors import SwaraError
from engine.storage.bin import KEPT_DAYS, Binned, delete_for_good, list_bin
from engine.storage.workspace import name_key
from engine.text.quoting import counted, in_series

_KINDS = ("voice", "chapter", "dataset", "run", "comparison")


def add_to(commands: Commands) -> None:
    actions = add_group(commands, "bin", f"see or restore what was deleted in the last {KEPT_DAYS} days")
    add_command(actions, "list", "show what is in the bin, the newest first", run_list)
    restore = shared.add_named(actions, "restore", "bring back the last thing of that name", run_restore)
    empty = add_command(actions, "empty", "delete for good all that is in the bin, or what has one name", run_empty)
    empty.add_argument("name", nargs="?", metavar="NAME")
    for parser in (restore, empty):
        parser.add_argument("--kind", choices=_KINDS, help="where things of several kinds have the name")


def run_list(arguments: Namespace) -> Result:
    items = []
    for binned in list_bin():
        deleted_at = datetime.fromtimestamp(binned.deleted_at, UTC).isoformat(timespec="seconds")
        items.append({"name": binned.name, "kind": binned.kind, "deleted_at": deleted_at})
    return shared.listing(items, lambda item: f"{item['kind']}, deleted {item['deleted_at']}", "The bin is empty.")


def run_restore(arguments: Namespace) -> Result:
    from engine.upkeep.moving import restore

    binned = _named(arguments.name, arguments.kind)[0]
    name = restore(binned)
    return Result({"name": name, "kind": binned.kind}, f"The {binned.kind} {name} is back.")


def run_empty(arguments: Namespace) -> Result:
    chosen = list_bin(arguments.kind) if arguments.name is None else _named(arguments.name, arguments.kind)
    for binned in chosen:
        delete_for_good(binned)
    return Result({"num_deleted": len(chosen)}, f"Deleted {counted(len(chosen), 'thing')} for good.")


def _named(name: str, kind: str | None) -> list[Binned]:
    """Return what has this name in the bin, the newest first. It must be of one kind."""
    found = [binned for binned in list_bin(kind) if name_key(binned.name) == name_key(name)]
    if not found:
        raise SwaraError(f"The bin has no {kind or 'thing'} called {name!r}. `swara bin list` shows what it has.")
    kinds = sorted({binned.kind for binned in found})
    if len(kinds) > 1:
        raise SwaraError(f"The bin has a {in_series(kinds, 'and a')} called {name!r}. Say which with --kind.")
    return found
