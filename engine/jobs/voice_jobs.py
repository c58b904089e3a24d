"""Refining a saved voice, as a job. There is one at a time, and its result is saved beside the original."""

import dataclasses
import hashlib
import shutil

from engine.jobs.launching import launch
from engine.jobs.state import Job
from engine.runtime.progress import Progress
from engine.storage.workspace import MAX_NAME_CHARS, workspace_root
from engine.voices import library
from engine.voices.cloning import check_refinable

_SUFFIX = " refined"


def refining_job() -> Job:
    return Job(workspace_root() / "refining")


def start_refining(name: str) -> None:
    from engine.runtime.ranks import Ranks

    check_refinable(library.load_voice(name).reference, name)
    launch(refining_job(), "refine", {"name": name}, Ranks.alone().queue)


def refine(progress: Progress, name: str) -> str:
    """Do the `refine` job. If it was stopped on the same recording, it goes on from there."""
    from engine.training.tasks.finetune.refining import refine_voice

    voice = library.load_voice(name)
    reference = check_refinable(voice.reference, name)
    reference_hash = hashlib.sha256(reference.samples.tobytes() + str(reference.transcript).encode()).hexdigest()
    runs = refining_job().folder / "runs"
    folder = runs / reference_hash[:16]
    if not folder.exists():  # What is there was stopped, and is of another recording.
        shutil.rmtree(runs, ignore_errors=True)
    refined = refine_voice(reference, voice.name, voice.consent, folder, progress)
    new_name = library.unused_name(voice.name[: MAX_NAME_CHARS - len(_SUFFIX)].rstrip() + _SUFFIX)
    library.save_voice(dataclasses.replace(refined, name=new_name))
    shutil.rmtree(runs, ignore_errors=True)
    return f"{voice.name} is refined, and saved as {new_name}."
