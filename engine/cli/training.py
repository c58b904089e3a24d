"""`swara train` and `swara runs`"""

import os
from argparse import Namespace
from pathlib import Path

import engine
from engine.api.workspace import RunInfo
from engine.cli import workspace
from engine.cli.console import Commands, Result, add_command, add_group, add_settings, fields_of, flags_of
from engine.training.config import TrainConfig, list_presets
from engine.training.runs.planning import DEFAULT_PRESET


def add_train(commands: Commands) -> None:
    parser = add_command(commands, "train", "train a model, or go on with a run", _train)
    parser.epilog = "A preset may change any default. A run that has checkpoints keeps the settings that it had."
    parser.add_argument("--run", dest="name", required=True, metavar="NAME", help="the run's name")
    presets = ", ".join(list_presets())
    parser.add_argument("--preset", help=f"{presets}, or a TOML file (default: {DEFAULT_PRESET})")
    parser.add_argument("--detach", action="store_true", help="leave the run to a worker, and return at once")
    parser.add_argument("--dry_run", action="store_true", help="print the plan, time a few steps, and make no run")
    add_settings(parser, TrainConfig)


def _train(arguments: Namespace) -> Result:
    flags = flags_of(arguments, "detach", "dry_run")
    if arguments.dry_run:
        return Result(engine.plan_training(**flags), "No run was made. Leave --dry_run out to start it.")
    run = engine.train(wait=False, in_process=not arguments.detach, **flags)
    if arguments.detach:
        return _run_result(run, f"{run.name} is started. Watch it in the Train tab, or in {run.folder}")
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and os.environ["RANK"] != "0":
        raise SystemExit(0)  # Under torchrun, the first rank reports for all.
    return _run_result(run, f"{run.message} The run is in {run.folder}")


def add_runs(commands: Commands) -> None:
    actions = add_group(commands, "runs", "list, follow, stop, pin, export, rename or delete training runs")
    add_command(actions, "list", "show each run's status, step and checkpoints", _list)
    workspace.add_named(actions, "stop", "stop a run, and wait until it has saved", _stop)
    parser = workspace.add_named(actions, "pull", "follow a run from its backup on the Hub, or refresh it", _pull)
    parser.add_argument("--hf_repo", metavar="REPO", help="as owner/name (default: the one that it is followed from)")
    parser.add_argument("--step", type=int, metavar="N", help="fetch this checkpoint's speaking weights now")
    parser.add_argument("--wait", action="store_true", help="keep it fresh until it ends")
    parser = workspace.add_named(actions, "pin", "keep a checkpoint from being deleted, here and on the Hub", _pin)
    parser.add_argument("step", type=int, metavar="STEP")
    parser.add_argument("--undo", action="store_true", help="let it be deleted again")
    parser = workspace.add_named(actions, "export", "write an F5 run as F5-TTS's own tools read it", _export)
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER")
    parser.add_argument("--checkpoint", type=Path, metavar="FOLDER", help="one of the run's (default: the last)")
    workspace.add_rename(actions, "run")
    workspace.add_delete(actions, "run")


def _list(arguments: Namespace) -> Result:
    def describe(run: RunInfo) -> str:
        return f"{run.status:8}  step {run.step:<9,}  {'' if run.message == run.problem else run.message}"

    return workspace.listing(engine.list_runs(), describe, "There are no runs yet.")


def _stop(arguments: Namespace) -> Result:
    run = engine.Run(arguments.name).stop()
    return _run_result(run, f"{run.name} is {run.status} at step {run.step:,}.")


def _pull(arguments: Namespace) -> Result:
    run = engine.pull_run(**flags_of(arguments, "wait"))
    if arguments.wait:
        run.wait()
    return _run_result(run, f"{run.name} is {run.status} at step {run.step:,}. {run.message} It is in {run.folder}")


def _pin(arguments: Namespace) -> Result:
    run = engine.Run(arguments.name)
    pinned = not arguments.undo
    value = {"name": run.name, "step": arguments.step, "pinned": pinned, "path": run.pin(arguments.step, pinned)}
    return Result(value, f"Step {arguments.step:,} of {run.name} is {'pinned' if pinned else 'no longer pinned'}.")


def _export(arguments: Namespace) -> Result:
    folder = engine.Run(arguments.name).export(arguments.out, arguments.checkpoint)
    return Result({"path": folder}, f"Wrote the weights, their vocabulary and their config to {folder}")


def _run_result(run: "engine.Run", text: str) -> Result:
    return Result(fields_of(run, "name", "status", "step", "checkpoints", "message"), text)
