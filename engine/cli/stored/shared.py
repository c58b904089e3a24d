"""What the commands on stored things share: their arguments, their tables and their results."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from engine.cli.console import Commands, Parser, Result, add_command, warn
from engine.storage.bin import KEPT_DAYS


def add_named(actions: Commands, name: str, about: str, run: Callable[..., Result]) -> Parser:
    """Add a command that acts on one thing, given by its name."""
    parser = add_command(actions, name, about, run)
    parser.add_argument("name", metavar="NAME")
    return parser


def add_rename(actions: Commands, noun: str, run: Callable[..., Result]) -> None:
    add_named(actions, "rename", f"give a {noun} another name", run).add_argument("new_name", metavar="NEW_NAME")


def add_delete(actions: Commands, noun: str, run: Callable[..., Result]) -> None:
    add_named(actions, "delete", f"move a {noun} to the bin, which keeps it for {KEPT_DAYS} days", run)


def listing(items: Sequence[Mapping[str, Any]], describe: Callable[[Any], str], if_empty: str) -> Result:
    """Return a line for each item: its name, what `describe` says of it, and any `problem` on a line of its own."""
    width = max((len(item["name"]) for item in items), default=0)
    lines = []
    for item in items:
        lines.append(f"{item['name']:{width}}  {describe(item)}".rstrip())
        if item.get("problem"):
            lines.append(f"{'':{width}}  {item['problem']}")
    return Result(items, "\n".join(lines) or if_empty)


def renamed(name: str, new_name: str) -> Result:
    return Result({"name": new_name}, f"{name} is now called {new_name}.")


def deleted(name: str, needs: Sequence[str] = ()) -> Result:
    """Report a deletion, with what depended on the thing."""
    warn(needs)
    text = f"{name} is in the bin. For {KEPT_DAYS} days, `swara bin restore` brings it back."
    return Result({"name": name, "warnings": list(needs)}, text)
