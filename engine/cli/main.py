"""Parses the command line, runs one command, and turns a user's mistake into exit status 2."""

import json
import os
import sys
from collections.abc import Sequence

from engine.cli import (
    bench,
    clone,
    dataset,
    doctor,
    evaluate,
    models,
    publish,
    text,
    tokenize,
    train,
    watermark,
)
from engine.cli.console import Parser, end_progress_line
from engine.cli.speech import book, convert, dub, speak
from engine.cli.stored import bin, chapters, runs, voices, words
from engine.errors import SwaraError, file_error
from engine.runtime.startup import set_up_console, start_and_exit_quickly
from engine.text.languages.registry import names_with_rules
from engine.upkeep.sweeping import sweep
from engine.version import VERSION

_COMMANDS = (
    clone, speak, book, dub, convert, voices, chapters, models, text, words, dataset, train, runs, evaluate, tokenize,
    bench, watermark, publish, bin, doctor,
)  # fmt: skip


def build_parser() -> Parser:
    parser = Parser(prog="swara", description=f"Clone a voice and make it speak, in {names_with_rules()}.")
    parser.add_argument("--version", action="version", version=f"swara {VERSION}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in _COMMANDS:
        command.add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    set_up_console()
    start_and_exit_quickly()
    arguments = build_parser().parse_args(argv)
    try:
        sweep()
        result = arguments.run(arguments)
        end_progress_line()
        print(json.dumps(result.value, ensure_ascii=False) if arguments.json else result.text, flush=True)
    except SwaraError as error:
        return _refuse(error)
    except KeyboardInterrupt:
        print("\nswara: cancelled.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        return _refuse(file_error(error))
    return int(result.status)


def _refuse(error: SwaraError) -> int:
    end_progress_line()
    print(f"swara: {error}", file=sys.stderr)
    return 2
