"""`swara bench loader`"""

import dataclasses
from argparse import Namespace

from engine.cli.console import Commands, Result, add_command, add_settings, read_settings, report_progress
from engine.codecs.options import DEFAULT_MODELS
from engine.corpus.long_recordings.options import ENCODERS, WindowOptions


def add_to(commands: Commands) -> None:
    group = commands.add_parser("bench", help="measure this computer")
    actions = group.add_subparsers(title="commands", required=True, metavar="COMMAND")
    parser = add_command(actions, "loader", "time the loading of windows, and recommend a worker count", run)
    parser.add_argument("--data_dir", required=True, metavar="PATH", help="a list of long recordings, or a dataset")
    parser.add_argument("--encoders", nargs="*", choices=ENCODERS, default=ENCODERS, help="(default: all)")
    parser.add_argument("--codec", choices=tuple(DEFAULT_MODELS), default="encodec")
    parser.add_argument("--model", default="", help="other weights for the codec, as a Hub name or a folder")
    parser.add_argument("--seconds", type=float, default=4.0, help="for each trial (default: %(default)s)")
    add_settings(parser, WindowOptions)


def run(arguments: Namespace) -> Result:
    options = read_settings(arguments, WindowOptions)
    codec = (arguments.codec, arguments.model)

    from engine.bench import measure_loader

    report = measure_loader(
        arguments.data_dir, options, arguments.encoders, codec, arguments.seconds, report_progress()
    )
    return Result(dataclasses.asdict(report), report.describe())
