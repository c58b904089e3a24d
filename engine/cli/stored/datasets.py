"""`swara dataset list`, `rename`, `delete` and `export`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from engine.cli.console import Commands, Result, add_command, report_progress, warn
from engine.cli.stored import shared
from engine.corpus.dataset import by_name, list_datasets, load_dataset
from engine.corpus.summary import spell_duration, summarise
from engine.errors import SwaraError
from engine.text.quoting import counted


def add_to(actions: Commands) -> None:
    """Add the commands to the group `swara dataset`."""
    add_command(actions, "list", "show the workspace's datasets", run_list)
    shared.add_rename(actions, "dataset", run_rename)
    shared.add_delete(actions, "dataset", run_delete)
    parser = shared.add_named(actions, "export", "copy the usable clips, with their edits and their audio", run_export)
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER_OR_ZIP", help="a new folder, or a .zip file")


def run_list(arguments: Namespace) -> Result:
    from engine.upkeep.damage import damage_in_corpora

    warn(damage_in_corpora())
    return shared.listing(list(map(_item, list_datasets())), _describe, "There are no datasets yet.")


def _item(name: str) -> dict[str, Any]:
    from engine.upkeep.damage import dataset_problem

    item = {"name": name, "path": None, "num_clips": None, "duration_s": None, "problem": dataset_problem(name)}
    try:
        dataset = load_dataset(name)
        summary = summarise(dataset)
    except SwaraError as error:
        return item | {"problem": str(error)}
    return item | {"path": str(dataset.source), "num_clips": summary.num_clips, "duration_s": round(summary.total_s, 3)}


def _describe(item: dict[str, Any]) -> str:
    if item["path"] is None:
        return ""
    return f"{counted(item['num_clips'], 'clip')}, {spell_duration(item['duration_s'])} usable, in {item['path']}"


def run_rename(arguments: Namespace) -> Result:
    from engine.upkeep.moving import rename_dataset

    return shared.renamed(arguments.name, rename_dataset(arguments.name, arguments.new_name))


def run_delete(arguments: Namespace) -> Result:
    from engine.upkeep.removing import needs_of_dataset, remove_dataset

    needs = needs_of_dataset(arguments.name)
    remove_dataset(arguments.name)
    return shared.deleted(arguments.name, needs)


def run_export(arguments: Namespace) -> Result:
    from engine.corpus.exporting import export_dataset
    from engine.corpus.importing.sources import open_dataset

    progress = report_progress()
    dataset = open_dataset(by_name(arguments.name), progress)
    num_clips = export_dataset(dataset, arguments.out, progress)
    value = {"name": dataset.name, "path": str(arguments.out), "num_clips": num_clips}
    return Result(value, f"Wrote {counted(num_clips, 'clip')} to {arguments.out}")
