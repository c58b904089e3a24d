"""Parses the command line, runs one command, and turns a user's mistake into exit status 2."""

import os
import sys
from collections.abc import Sequence

from engine.api.calls import reporting_to
from engine.cli import datasets, evaluation, readings, speech, training, voices, workspace
from engine.cli.console import Console, Parser, end_progress_line
from engine.errors import SwaraError, file_error
from engine.runtime.startup import set_up_console, start_and_exit_quickly
from engine.text.languages.registry import names_with_rules
from engine.upkeep.sweeping import sweep
from engine.version import VERSION

_COMMANDS = (
    voices.add_clone, speech.add_speak, readings.add_book, readings.add_dub, readings.add_transcribe,
    speech.add_convert, voices.add_voices, workspace.add_chapters, evaluation.add_models, speech.add_text,
    speech.add_words, datasets.add_dataset, training.add_train, training.add_runs, evaluation.add_evaluate,
    datasets.add_tokenize, datasets.add_bench, evaluation.add_watermark, evaluation.add_publish, workspace.add_bin,
    workspace.add_doctor,
)  # fmt: skip


def build_parser() -> Parser:
    parser = Parser(prog="swara", description=f"Clone a voice and make it speak, in {names_with_rules()}.")
    parser.add_argument("--version", action="version", version=f"swara {VERSION}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for add_to in _COMMANDS:
        add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    set_up_console()
    start_and_exit_quickly()
    arguments = build_parser().parse_args(argv)
    try:
        sweep()
        console = Console()
        with reporting_to(console):
            result = arguments.run(arguments)
        end_progress_line()
        print(result.as_json(console.warnings) if arguments.json else result.text, flush=True)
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
