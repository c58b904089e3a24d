"""What the commands share: flags in either spelling, progress on stderr, and the shape of a result."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from engine.models.registry import DEFAULT_MODEL, pretrained_models
from engine.runtime.progress import Progress
from engine.runtime.settings import offered
from engine.text.languages.registry import LANGUAGES, codes_with_rules

Commands = Any  # What `add_subparsers` returns; argparse keeps its class private.


@dataclass(frozen=True)
class Result:
    value: Any  # Printed as JSON with `--json`.
    text: str  # Printed otherwise.
    status: int = 0


class Parser(argparse.ArgumentParser):
    """Takes `--text-file` for `--text_file`. It takes no abbreviations, which a later flag could break."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words = list(sys.argv[1:] if args is None else args)
        for index, word in enumerate(words):
            if word == "--":
                break
            flag, equals, value = word.partition("=")
            spelled = "--" + flag[2:].replace("-", "_")
            if flag.startswith("--") and spelled in self._option_string_actions:
                words[index] = spelled + equals + value
        return super().parse_known_args(words, namespace)


def add_command(commands: Commands, name: str, about: str, run: Callable[[argparse.Namespace], Result]) -> Parser:
    """Add a command that `run` carries out, with its `--json` flag."""
    parser = commands.add_parser(name, help=about, description=about)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON value")
    parser.set_defaults(run=run)
    return parser


def add_group(commands: Commands, name: str, about: str) -> Commands:
    """Add a command that only holds other commands, and return what to add those to."""
    group = commands.add_parser(name, help=about, description=about)
    return group.add_subparsers(title="commands", required=True, metavar="COMMAND")


def add_settings(parser: Parser, declared: Any) -> None:
    """Add a flag for each setting of a dataclass."""
    for field in offered(declared):
        about = field.metadata["about"]
        if field.default:
            about += " (default: %(default)s)"
        kind = type(field.default)
        choices = field.metadata["choices"] or None
        parser.add_argument(f"--{field.name}", type=kind, default=field.default, choices=choices, help=about)


def read_settings(arguments: argparse.Namespace, declared: Any) -> Any:
    """Return the dataclass `declared`, with the values of its flags."""
    return declared(**{field.name: getattr(arguments, field.name) for field in offered(declared)})


def add_language_flag(parser: Parser, with_plain: bool = False) -> None:
    """Add `--language`. `with_plain` also offers the languages that a model reads as they are written."""
    codes = ", ".join(LANGUAGES if with_plain else codes_with_rules())
    parser.add_argument("--language", metavar="L", help=f"one of {codes} (default: detected)")


def add_model_flag(parser: Parser, default: str = DEFAULT_MODEL) -> None:
    names = ", ".join(model.name for model in pretrained_models())
    parser.add_argument("--model", metavar="NAME", help=f"the speech model: {names} (default: {default})")


def add_no_clean_flag(parser: Parser) -> None:
    parser.add_argument("--no_clean", action="store_true", help="leave any noise and music in the clip that is cloned")


def report_progress() -> Progress:
    """Return a callback that rewrites one line on a terminal, and prints a line every few seconds to a log."""
    last_time = 0.0
    last_stage = ""

    def report(fraction: float, message: str) -> None:
        nonlocal last_time, last_stage
        on_terminal = sys.stderr.isatty()
        stage = message.split(" ")[0]
        interval_s = 0.1 if on_terminal else 5.0
        if stage == last_stage and time.monotonic() - last_time < interval_s:
            return
        last_time = time.monotonic()
        last_stage = stage
        end_progress_line()
        print(f"{fraction:4.0%} {message}", end="" if on_terminal else "\n", file=sys.stderr, flush=True)

    return report


def end_progress_line() -> None:
    """Clear the line of progress on a terminal."""
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr, flush=True)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        end_progress_line()
        print(f"warning: {message}", file=sys.stderr)
