"""`swara chapters`"""

from argparse import Namespace
from typing import Any

from engine.cli.console import Commands, Result, add_command, add_group
from engine.cli.stored import shared
from engine.errors import SwaraError


def add_to(commands: Commands) -> None:
    actions = add_group(commands, "chapters", "list or delete the chapters, books and dubs that are kept")
    add_command(actions, "list", "show how much of each is spoken", run_list)
    shared.add_delete(actions, "chapter", run_delete)


def run_list(arguments: Namespace) -> Result:
    from engine.speech.chapters.store import list_chapters

    return shared.listing(list(map(_item, list_chapters())), _describe, "There are no chapters yet.")


def _item(name: str) -> dict[str, Any]:
    from engine.speech.chapters.store import chapter_folder, read_chapter
    from engine.upkeep.damage import chapter_problem

    item = {"name": name, "num_sentences": None, "num_spoken": None, "problem": chapter_problem(name)}
    try:
        chapter = read_chapter(chapter_folder(name))
    except SwaraError:
        return item
    num_sentences = len(chapter.plan.lines)
    problem = item["problem"] or chapter.describe_damage()
    num_spoken = num_sentences - len(chapter.missing())
    return item | {"num_sentences": num_sentences, "num_spoken": num_spoken, "problem": problem}


def _describe(item: dict[str, Any]) -> str:
    return "" if item["num_spoken"] is None else f"{item['num_spoken']:,} of {item['num_sentences']:,} spoken"


def run_delete(arguments: Namespace) -> Result:
    from engine.jobs.chapter_jobs import remove_chapter

    remove_chapter(arguments.name)
    return shared.deleted(arguments.name)
