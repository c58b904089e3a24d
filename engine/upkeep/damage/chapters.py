"""Damage in chapters. A take's is found when its chapter is opened."""

from pathlib import Path

from engine.errors import SwaraError
from engine.jobs.chapter_jobs import job_of
from engine.speech.chapters import store
from engine.speech.finished_files import read_finished
from engine.upkeep.damage.checks import check_once, check_whole, name_problems, problem_of


def chapter_problem(name: str) -> str | None:
    """Return what is wrong with a chapter, if anything."""
    return problem_of(lambda: _check_chapter(store.chapter_folder(name)))


def damage_in_chapters() -> list[str]:
    return name_problems("chapter", ((name, chapter_problem(name)) for name in store.list_chapters()))


def _check_chapter(folder: Path) -> None:
    check_once(_check_plan, folder / store.PLAN)
    job = job_of(folder.name)
    job.stored_state()
    check_whole(folder.glob("voices/*.safetensors"), "Its sentences still play, but it cannot speak new ones.")
    files = folder / "files"
    if not job.is_active() and read_finished(files) is None and files.is_dir():
        raise SwaraError("Its finished files are damaged. Make them again.")


def _check_plan(path: Path) -> None:
    store.read_chapter(path.parent)
