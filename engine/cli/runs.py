"""`swara runs list` and `swara runs stop`"""

import time
from argparse import Namespace
from typing import Any

from engine.cli.console import Commands, Result, add_command, report_progress
from engine.jobs.training_jobs import Summary, job_of, summarise
from engine.training.runs.folder import list_runs, load_run


def add_to(commands: Commands) -> None:
    group = commands.add_parser("runs", help="list training runs, or stop one")
    actions = group.add_subparsers(title="commands", required=True, metavar="COMMAND")
    add_command(actions, "list", "show each run's status, step and checkpoints", show)
    parser = add_command(actions, "stop", "stop a run, and wait until it has saved", stop)
    parser.add_argument("name", metavar="NAME")


def as_json(summary: Summary) -> dict[str, Any]:
    """Return what `--json` prints for a run."""
    return {
        "name": summary.name,
        "status": summary.state.status,
        "step": summary.step,
        "checkpoints": [str(folder) for folder in summary.checkpoints],
        "message": summary.state.message,
    }


def show(arguments: Namespace) -> Result:
    summaries = [summarise(run) for run in list_runs()]
    width = max((len(summary.name) for summary in summaries), default=0)
    lines = [_table_row(summary, width) for summary in summaries]
    return Result([as_json(summary) for summary in summaries], "\n".join(lines) or "There are no runs yet.")


def stop(arguments: Namespace) -> Result:
    run = load_run(arguments.name)
    progress = report_progress()
    job_of(run).stop()
    summary = summarise(run)
    while summary.state.is_active:
        progress(summary.state.fraction, f"Waiting for {run.name} to save")
        time.sleep(0.2)
        summary = summarise(run)
    return Result(as_json(summary), f"{run.name} is {summary.state.status} at step {summary.step:,}.")


def _table_row(summary: Summary, name_width: int) -> str:
    state = summary.state
    return f"{summary.name:{name_width}}  {state.status:8}  step {summary.step:<9,}  {state.message}"
