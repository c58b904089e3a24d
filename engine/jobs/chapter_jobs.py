"""Speaking a chapter of any kind and writing its files, as a job."""

import dataclasses
from pathlib import Path
from typing import Any

from engine.errors import Cancelled, SwaraError
from engine.jobs.scheduling import in_foreground
from engine.jobs.state import Job, JobState
from engine.jobs.worker import launch, work_here
from engine.models.registry import free_large_model
from engine.models.voice import fingerprint
from engine.runtime.model_thread import on_model_thread
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters import joining, narration, store
from engine.speech.chapters.corrections import with_changes_of
from engine.speech.chapters.output import Output
from engine.speech.chapters.planning import Planned
from engine.speech.chapters.store import Chapter
from engine.speech.dubbing.dub import fit_dub
from engine.speech.finished_files import make_files
from engine.storage.atomic import write_bytes
from engine.storage.bin import put_in_bin
from engine.storage.holds import check_not_held
from engine.storage.integrity import value_checksum
from engine.text.quoting import counted

_SPEAKING_SHARE = 0.93  # Of the progress bar.
_FIRST_TAKES_SHARE = 0.7  # Of a dub's speaking.


def job_of(name: str | None) -> Job:
    return Job.inside(store.chapter_folder(name))


def store_chapter(
    name: str, planned: Planned, cover: bytes | None = None, video: Path | None = None, music: Path | None = None
) -> Chapter:
    """Store a planned chapter under a new name, with a book's cover or copies of a dub's video and music."""
    return store.write_chapter(store.new_chapter_folder(name), *planned, cover, video, music)


def start_chapter(name: str, output: Output) -> None:
    """Start the job that speaks what a chapter lacks, and makes its files."""
    on_model_thread(free_large_model)  # The job loads its own.
    launch(job_of(name), "chapter", {"name": name, "output": dataclasses.asdict(output)}, "chapters")


def last_output(name: str) -> Output | None:
    """Return the files that a chapter's job was last asked for, if any."""
    state = job_of(name).state()
    return Output(**state.arguments["output"]) if state and state.arguments.get("output") else None


def store_book(source: Path, planned: Planned, cover: bytes | None) -> Chapter:
    """Store the plan of a book that is read from the shell, in the chapter that holds its earlier takes if any does."""
    plan, voices = planned
    identity = (str(source.resolve()), [fingerprint(voice) for voice in voices.values()])
    plan = dataclasses.replace(plan, origin=value_checksum(identity, 20))
    earlier = next((chapter for chapter in store.readable_chapters() if chapter.plan.origin == plan.origin), None)
    if earlier is None:
        return store_chapter(store.unused_chapter_name(plan.title), (plan, voices), cover)
    check_idle(earlier.folder.name)
    store.write_voices(earlier.folder, voices)  # In case a copy is damaged.
    earlier.cover_path.unlink(missing_ok=True)
    if cover:
        write_bytes(earlier.cover_path, cover)
    return store.write_plan(earlier.folder, with_changes_of(earlier, plan))


def speak_here(chapter: Chapter, watcher: Progress) -> str:
    """Speak what a chapter lacks in this process, as a job that the page shows too. Return its closing sentence."""
    name = chapter.folder.name
    state = work_here(job_of(name), JobState("chapter", {"name": name}), watcher)
    if state.status == "stopped":
        raise Cancelled
    if state.status != "finished":
        raise SwaraError(state.message)
    return state.message


def check_idle(name: str | None) -> None:
    """Refuse to change a chapter that is being spoken or written out."""
    if job_of(name).is_active():
        raise SwaraError(f"{name} is still being spoken. Stop it first.")
    check_not_held(store.chapter_folder(name))


def remove_chapter(name: str | None) -> None:
    """Move a chapter to the bin, unless it is being spoken."""
    check_idle(name)
    put_in_bin("chapter", store.chapter_folder(name))


def speak_chapter(chapter: Chapter, progress: Progress) -> int:
    """Speak the sentences that have no take, fit a dub's to their cues, and return how many lacked one."""
    with in_foreground():
        if chapter.plan.kind != "dub":
            return narration.narrate(chapter, progress)
        num_spoken = narration.narrate(chapter, progress_span(progress, 0.0, _FIRST_TAKES_SHARE))
        fit_dub(chapter, progress_span(progress, _FIRST_TAKES_SHARE, 1.0))
        return num_spoken


def narrate(progress: Progress, name: str, output: dict[str, Any] | None = None) -> str:
    """Do the `chapter` job: speak the sentences that are not yet spoken, and make the files of `output`."""
    chapter = store.read_chapter(store.chapter_folder(name))
    plan = chapter.plan
    num_spoken = speak_chapter(chapter, progress_span(progress, 0.0, _SPEAKING_SHARE))
    if output is not None:
        make_files(chapter, Output(**output), progress_span(progress, _SPEAKING_SHARE, 1.0))
    closing = f"All {len(plan.lines):,} sentences are spoken." if len(plan.lines) > 1 else "The sentence is spoken."
    if 0 < num_spoken < len(plan.lines):
        closing += f" This run made {counted(num_spoken, 'take')}."
    return f"{closing} {joining.tally(chapter)}" if plan.check else closing
