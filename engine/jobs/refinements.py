"""The refinements that are under way or await the user's choice. Each has a folder, which is also its job's.

A refinement belongs to a saved voice, which it knows by its content. So it follows a voice that is renamed, and is
discarded with one that is deleted or replaced. No voice changes until the user chooses.
"""

import dataclasses
import hashlib
import json
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.jobs.state import Job, JobState
from engine.models.registry import model_of
from engine.models.voice import Voice, fingerprint, read_voice
from engine.storage.atomic import write_bytes, write_lock
from engine.storage.files import remove_file, remove_folder, rename
from engine.storage.integrity import is_whole
from engine.storage.stored_json import read_json
from engine.storage.workspace import MAX_NAME_CHARS, name_key, workspace_root
from engine.voices import library
from engine.voices.cloning import with_accent

FORMAT_VERSION = 1
REFINED_VOICE = "refined.safetensors"
BEFORE_AUDIO = "before.wav"
REFINED_AUDIO = "refined.wav"
RUNS = "runs"
_OWNER = "owner.json"
_DISCARDED = "discarded"
_ON_TAKES = "on-takes"
_SUFFIX = " refined"

changing = threading.RLock()
"""A lock that is held while refinements are listed or changed, since listing them tidies them too."""


@dataclass(frozen=True)
class Refinement:
    key: str
    name: str  # Of its voice, as that is called now.
    state: JobState
    damage: str = ""

    @property
    def job(self) -> Job:
        return job_of(self.key)

    @property
    def is_ready(self) -> bool:
        """Whether it awaits the user's choice."""
        return self.state.status == "finished"


@dataclass(frozen=True)
class _Owner:
    """The content of `owner.json`: the voice's last known name, and what tells it from another of that name."""

    name: str
    identity: str


def job_of(key: str) -> Job:
    return Job(_folder() / key)


def new_refinement(voice: Voice, on_takes: bool = False) -> str:
    """Make the folder in which a saved voice will be refined, and return its key."""
    key = str(time.time_ns())
    if on_takes:
        write_bytes(job_of(key).folder / _ON_TAKES, b"")
    _write_owner(job_of(key), voice)
    return key


def is_on_takes(key: str) -> bool:
    """Return whether a refinement trains on the voice's takes, and not just on its recording."""
    return (job_of(key).folder / _ON_TAKES).exists()


def list_refinements() -> list[Refinement]:
    """Return the refinements, oldest first. Any whose voice is gone is discarded."""
    with changing:
        with suppress(SwaraError, OSError):  # It is tried again at the next listing.
            _migrate_first_release()
        return [refinement for key in _keys() if (refinement := _read(key))]


def refinement_of(name: str) -> Refinement | None:
    return next((found for found in list_refinements() if name_key(found.name) == name_key(name)), None)


def voice_of(key: str) -> Voice | None:
    """Return the saved voice that a refinement belongs to, or None if that was deleted or replaced."""
    owner = _read_owner(key)
    if owner is None:
        return None
    saved = library.saved_files()
    if owner.name in saved:
        voice = library.load_voice(owner.name)
        if _identity(voice) == owner.identity:
            return voice
    taken = {_last_name(other) for other in _keys()}
    for name in saved:
        with suppress(SwaraError):  # A damaged voice is not the one.
            if name not in taken and _identity(voice := library.load_voice(name)) == owner.identity:
                _write_owner(job_of(key), voice)
                return voice
    return None


def keep_refined(key: str, beside: bool = False) -> str:
    """Save the refined voice in place of its voice, or `beside` it under a new name. Return the name that it has."""
    with changing:
        refinement = _read(key)
        voice = voice_of(key) if refinement and refinement.is_ready else None
        if voice is None:
            raise SwaraError("That refined voice is no longer on offer. It was chosen already, or its voice is gone.")
        refined = read_voice(job_of(key).folder / REFINED_VOICE)
        if voice.reference and voice.reference.accent:  # The user may have changed it since.
            refined = with_accent(refined, voice.reference.accent)
        name = voice.name
        if beside:
            name = library.unused_name(name[: MAX_NAME_CHARS - len(_SUFFIX)].rstrip() + _SUFFIX)
        library.save_voice(dataclasses.replace(refined, name=name), replace=not beside)
        discard(key)
        return name


def discard(key: str) -> None:
    """Stop a refinement and delete it. While its worker is on the way out, the folder waits for the next listing."""
    job = job_of(key)
    with changing:
        if not job.folder.is_dir():
            return
        write_bytes(job.folder / _DISCARDED, b"")
        write_bytes(job.stop_file, b"")
        with suppress(SwaraError):
            remove_file(job.folder / REFINED_VOICE)
            if not job.has_worker():
                remove_folder(job.folder)


def empty_if_discarded(key: str) -> None:
    """Delete what a discarded refinement holds of the speaker. Its worker calls this as it ends."""
    folder = job_of(key).folder
    if (folder / _DISCARDED).exists():
        shutil.rmtree(folder / RUNS, ignore_errors=True)
        for name in (REFINED_VOICE, BEFORE_AUDIO, REFINED_AUDIO):
            remove_file(folder / name)


def rename_voice(name: str, new_name: str) -> str:
    """Rename a saved voice, and have its refinement follow it and no copy of it."""
    with changing:
        refinement = refinement_of(name)
        new_name = library.rename_voice(name, new_name)
        if refinement:
            with suppress(SwaraError):  # The voice may be damaged.
                _write_owner(refinement.job, library.load_voice(new_name))
        return new_name


def delete_voice(name: str) -> None:
    """Move a saved voice to the bin, and discard its refinement."""
    with changing:
        refinement = refinement_of(name)
        library.delete_voice(name)
        if refinement:
            discard(refinement.key)


def _read(key: str) -> Refinement | None:
    """Return a refinement, or discard it if it is of no more use. A damaged one has failed."""
    job = job_of(key)
    try:
        job.stored_state()  # It raises if the state is damaged.
        state = job.state()
        if state is None:  # Another studio is about to launch it.
            return None
        was_saved_already = state.status == "finished" and not (job.folder / REFINED_VOICE).exists()
        voice = None if was_saved_already or (job.folder / _DISCARDED).exists() else voice_of(key)
        if voice is None:
            discard(key)
            return None
        if state.status == "finished" and not is_whole(job.folder / REFINED_VOICE):
            raise SwaraError(f"The refined voice {job.folder / REFINED_VOICE} is damaged. Resume refines it again.")
    except SwaraError as error:
        if (job.folder / _DISCARDED).exists():
            discard(key)
            return None
        state = JobState("refine", status="failed", message=str(error))
        return Refinement(key, _last_name(key) or "A voice", state, str(error))
    return Refinement(key, voice.name, state)


def _migrate_first_release() -> None:
    """Move the first release's one job, which knew its voice only by name, from `refining/` to a key of its own.

    Each step can be repeated, and the rename comes last, so a migration that was killed is finished by the next.
    """
    job = Job(workspace_root() / "refining")
    if not job.state_file.exists():
        return
    with write_lock(_folder() / "migration"):
        if not job.state_file.exists() or job.has_worker():  # Another process has moved it, or is still refining.
            return
        state = job.state()
        name = library.saved_name(str(state.arguments.get("name", ""))) if state else None
        if name and not (job.folder / _OWNER).exists():
            _write_owner(job, library.load_voice(name))
        key = str(job.folder.stat().st_mtime_ns)
        job.change_arguments(lambda _: {"key": key})
        rename(job.folder, job_of(key).folder)


def _identity(voice: Voice) -> str:
    """Return a hash of a voice that neither its name nor its accent changes."""
    model = model_of(voice.base)
    if model.with_accent:
        voice = model.with_accent(voice, model.accents[0])
    digest = hashlib.sha256(fingerprint(voice).encode())
    if voice.consent:
        digest.update(voice.consent.confirmed_at.encode())
    if voice.reference:
        digest.update(voice.reference.samples.tobytes())
    return digest.hexdigest()


def _read_owner(key: str) -> _Owner | None:
    path = job_of(key).folder / _OWNER
    return read_json(_Owner, path, FORMAT_VERSION, "Discard it, and refine again.") if path.exists() else None


def _write_owner(job: Job, voice: Voice) -> None:
    stored = {"format_version": FORMAT_VERSION, "name": voice.name, "identity": _identity(voice)}
    write_bytes(job.folder / _OWNER, json.dumps(stored, indent=1).encode())


def _last_name(key: str) -> str | None:
    """Return the name that a refinement's voice was last seen under, unless it is discarded or damaged."""
    with suppress(SwaraError):
        owner = _read_owner(key)
        if owner and not (job_of(key).folder / _DISCARDED).exists():
            return owner.name
    return None


def _keys() -> list[str]:
    return sorted(path.name for path in _folder().glob("[0-9]*") if path.is_dir())


def _folder() -> Path:
    return workspace_root() / "refinements"
