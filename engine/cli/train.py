"""`swara train`"""

import argparse
import sys
from argparse import Namespace

from engine.cli.console import Commands, Result, add_command, end_progress_line, report_progress
from engine.cli.stored.runs import as_json
from engine.errors import SwaraError
from engine.runtime.settings import offered
from engine.training.config import TrainConfig, list_presets
from engine.training.runs.planning import DEFAULT_PRESET


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "train", "train a model, or go on with a run", run)
    parser.epilog = "A preset may change any default. A run that has checkpoints keeps the settings that it had."
    parser.add_argument("--run", dest="name", required=True, metavar="NAME", help="the run's name")
    presets = ", ".join(list_presets())
    parser.add_argument("--preset", help=f"{presets}, or a TOML file (default: {DEFAULT_PRESET})")
    parser.add_argument("--detach", action="store_true", help="leave the run to a worker, and return at once")
    for field in offered(TrainConfig):
        about = field.metadata["about"]
        if field.default != "":
            about += f" (default: {field.default})"
        if isinstance(field.default, bool):
            parser.add_argument(f"--{field.name}", action=argparse.BooleanOptionalAction, help=about)
        else:
            choices = field.metadata["choices"] or None
            parser.add_argument(f"--{field.name}", type=type(field.default), choices=choices, help=about)


def run(arguments: Namespace) -> Result:
    from engine.jobs.training_jobs import run_here, start_run, summarise

    given = {field.name: getattr(arguments, field.name) for field in offered(TrainConfig)}
    choices = {name: value for name, value in given.items() if value is not None}
    begin = start_run if arguments.detach else run_here
    started = begin(arguments.name, arguments.preset, choices, report_progress(), _say)
    if started is None:
        raise SystemExit(0)  # Under torchrun, the first rank reports for all.
    summary = summarise(started)
    if summary.state.status == "failed":
        raise SwaraError(summary.state.message)
    if arguments.detach:
        return Result(as_json(summary), f"{summary.name} is started. Watch it in the Train tab, or in {started.folder}")
    return Result(as_json(summary), f"{summary.state.message} The run is in {started.folder}")


def _say(message: str) -> None:
    end_progress_line()
    print(message, file=sys.stderr, flush=True)
