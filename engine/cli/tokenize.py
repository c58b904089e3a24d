"""`swara tokenize`"""

import dataclasses
from argparse import Namespace
from pathlib import Path

from engine.cli.console import Commands, Result, add_command, add_settings, read_settings, report_progress
from engine.codecs.options import TokenOptions
from engine.runtime.progress import ignore_progress


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "tokenize", "write a corpus as codec tokens; run it again to resume", run)
    about = "a dataset, or Parquet files or a Hub dataset to stream"
    parser.add_argument("--data_dir", required=True, metavar="PATH", help=about)
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER")
    add_settings(parser, TokenOptions)


def run(arguments: Namespace) -> Result:
    options = read_settings(arguments, TokenOptions)

    from engine.codecs.tokenizing import tokenize
    from engine.runtime.ranks import joined_ranks

    with joined_ranks() as ranks:
        progress = report_progress() if ranks.is_first else ignore_progress
        result = tokenize(arguments.data_dir, arguments.out, options, ranks, progress)
    if result is None:
        raise SystemExit(0)  # The first rank reports.
    return Result(dataclasses.asdict(result), result.describe(arguments.out))
