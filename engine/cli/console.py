"""What the commands share: flags in either spelling, progress and warnings on stderr, and the shape of a result."""

import argparse
import dataclasses
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from engine.audio.io.formats import DELIVERIES
from engine.models.registry import DEFAULT_MODEL, pretrained_models
from engine.runtime.settings import offered
from engine.text.languages.registry import LANGUAGES, codes_with_rules

Commands = Any  # What `add_subparsers` returns; argparse keeps its class private.


@dataclass(frozen=True)
class Result:
    value: Any  # Printed as JSON with `--json`.
    text: str  # Printed otherwise.
    status: int = 0
    with_warnings: bool = False  # Whether the JSON ends with the command's warnings.

    def as_json(self, warnings: Sequence[str]) -> str:
        value = self.value | {"warnings": warnings} if self.with_warnings else self.value
        return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    """Return a path or a dataclass as JSON can hold it."""
    return os.fspath(value) if isinstance(value, os.PathLike) else dataclasses.asdict(value)


def fields_of(value: object, *names: str) -> dict[str, Any]:
    """Return some attributes of a result, with its duration to a millisecond."""
    fields = {name: getattr(value, name) for name in names}
    return fields | {"duration_s": round(fields["duration_s"], 3)} if "duration_s" in fields else fields


def flags_of(arguments: argparse.Namespace, *others: str) -> dict[str, Any]:
    """Return a command's flags as its function's arguments, without `others` and those that were not given."""
    skipped = {"json", "run", *others}
    return {name: value for name, value in vars(arguments).items() if name not in skipped and value is not None}


class Parser(argparse.ArgumentParser):
    """Takes `--text-file` for `--text_file`. It takes no abbreviations, which a later flag could break."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words = list(sys.argv[1:] if args is None else args)
        spellings = {known.replace("-", "_"): known for known in self._option_string_actions}
        for index, word in enumerate(words):
            if word == "--":
                break
            flag, equals, value = word.partition("=")
            if flag.startswith("--") and (spelled := spellings.get(flag.replace("-", "_"))):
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
    """Add a flag for each setting of a dataclass. One that is not given is None, so that a preset can set it."""
    for field in offered(declared):
        about = field.metadata["about"]
        if field.default != "":
            about += f" (default: {field.default})"
        if isinstance(field.default, bool):
            parser.add_argument(f"--{field.name}", action=argparse.BooleanOptionalAction, help=about)
        else:
            choices = field.metadata["choices"] or None
            parser.add_argument(f"--{field.name}", type=type(field.default), choices=choices, help=about)


def add_language_flag(parser: Parser, with_plain: bool = False) -> None:
    """Add `--language`. `with_plain` also offers the languages that a model reads as they are written."""
    codes = ", ".join(LANGUAGES if with_plain else codes_with_rules())
    parser.add_argument("--language", metavar="L", help=f"one of {codes} (default: detected)")


def add_model_flag(parser: Parser, default: str = DEFAULT_MODEL) -> None:
    names = ", ".join(model.name for model in pretrained_models())
    parser.add_argument("--model", metavar="NAME", help=f"the speech model: {names} (default: {default})")


def add_consent_flag(parser: Parser) -> None:
    parser.add_argument("--consent", action="store_true", help="confirm that you have the speaker's consent")


def add_no_clean_flag(parser: Parser) -> None:
    about = "leave any noise and music in the clip that is cloned"
    parser.add_argument("--no_clean", dest="clean", action="store_false", help=about)


def add_voice_flag(parser: Any) -> None:
    parser.add_argument("--voice", metavar="NAME_OR_FILE", help="(default: a starting voice)")


def add_cast_flag(parser: Parser, about: str) -> None:
    parser.add_argument("--cast", action=_Cast, metavar="NAME=VOICE", help=about)


class _Cast(argparse.Action):
    """Gathers each NAME=VOICE into a dict."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, pair: Any, flag: str | None = None) -> None:
        name, _, voice = pair.partition("=")
        namespace.cast = (namespace.cast or {}) | {name: voice.strip()}


def add_check_flag(parser: Parser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="transcribe every sentence, and retake any that lost words"
    )


def add_pause_flags(parser: Parser, *endings: str) -> None:
    for ending in endings:
        about = f"the silence to put after a {ending}, 0 to 30 (default: the voice's own)"
        parser.add_argument(f"--{ending}_pause_s", type=float, metavar="SECONDS", help=about)


def add_delivery_flags(parser: Parser) -> None:
    parser.add_argument("--delivery", choices=list(DELIVERIES), help="set the rate, level, peaks and room tone for it")
    parser.add_argument("--loudness", type=float, metavar="LUFS", help="such as -16; it replaces the delivery's level")


class Console:
    """Shows a command's progress, notes and warnings on stderr, and keeps the warnings for `--json`."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._last_time = 0.0
        self._last_stage = ""

    def progress(self, fraction: float, message: str) -> None:
        """Rewrite one line on a terminal, or print a line every few seconds to a log."""
        on_terminal = sys.stderr.isatty()
        stage = message.split(" ")[0]
        if stage == self._last_stage and time.monotonic() - self._last_time < (0.1 if on_terminal else 5.0):
            return
        self._last_time = time.monotonic()
        self._last_stage = stage
        end_progress_line()
        print(f"{fraction:4.0%} {message}", end="" if on_terminal else "\n", file=sys.stderr, flush=True)

    def note(self, message: str) -> None:
        end_progress_line()
        print(message, file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self.note(f"warning: {message}")


def end_progress_line() -> None:
    """Clear the line of progress on a terminal."""
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr, flush=True)
