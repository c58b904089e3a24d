"""Speaking a chapter, as a job."""

from engine.errors import SwaraError
from engine.jobs.foreground import in_foreground
from engine.jobs.launching import launch
from engine.jobs.state import Job
from engine.models.large import free_large_model
from engine.runtime.progress import Progress
from engine.speech.chapters import narration
from engine.speech.chapters.store import chapter_folder, new_chapter_folder, read_chapter, write_chapter
from engine.storage.files import remove_folder


def job_of(name: str | None) -> Job:
    return Job(chapter_folder(name) / "job")


def start_chapter(name: str, planned: narration.Planned) -> str:
    """Store a planned chapter and start speaking it. Return the name that it was stored under."""
    name = write_chapter(new_chapter_folder(name), *planned).folder.name
    free_large_model()  # The job loads its own.
    launch(job_of(name), "chapter", {"name": name}, "chapters")
    return name


def remove_chapter(name: str | None) -> None:
    """Delete a chapter, unless it is being spoken."""
    if job_of(name).is_active():
        raise SwaraError(f"{name} is still being spoken. Stop it first.")
    remove_folder(chapter_folder(name))


def narrate(progress: Progress, name: str) -> str:
    """Do the `chapter` job: speak the sentences that are not yet spoken."""
    chapter = read_chapter(chapter_folder(name))
    with in_foreground():
        narration.narrate(chapter, progress)
    done = "spoken and checked" if chapter.plan.check else "spoken"
    return f"All {len(chapter.plan.lines):,} sentences are {done}."
