"""`swara runs`"""

import time
from argparse import Namespace
from typing import Any

from engine.cli.console import Commands, Result, add_command, add_group, report_progress
from engine.cli.stored import shared
from engine.jobs.training_jobs import Summary, job_of, summarise
from engine.training.runs.folder import list_runs, load_run


def add_to(commands: Commands) -> None:
    actions = add_group(commands, "runs", "list, stop, rename or delete training runs")
    add_command(actions, "list", "show each run's status, step and checkpoints", show)
    shared.add_named(actions, "stop", "stop a run, and wait until it has saved", stop)
    shared.add_rename(actions, "run", rename)
    shared.add_delete(actions, "run", delete)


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
    from engine.upkeep.damage import run_problem

    items = [as_json(summarise(run)) | {"problem": run_problem(run.name)} for run in list_runs()]
    return shared.listing(items, _describe, "There are no runs yet.")


def _describe(item: dict[str, Any]) -> str:
    message = "" if item["message"] == item["problem"] else item["message"]
    return f"{item['status']:8}  step {item['step']:<9,}  {message}"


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


def rename(arguments: Namespace) -> Result:
    from engine.upkeep.moving import rename_run

    return shared.renamed(arguments.name, rename_run(arguments.name, arguments.new_name))


def delete(arguments: Namespace) -> Result:
    from engine.upkeep.removing import needs_of_run, remove_run

    needs = needs_of_run(arguments.name)
    remove_run(arguments.name)
    return shared.deleted(arguments.name, needs)
