"""Runs that train on another computer, and are followed here through their backups.

Such a run's folder is an ordinary one, with `following.json` beside its config. Its checkpoints have no tensors until
something asks for them.
"""

import dataclasses
import json
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine.checkpoints.backup import REPORT_EVERY_S
from engine.checkpoints.checkpoint import MANIFEST, PIN, Checkpoint
from engine.checkpoints.hub_copy import CONFIG, LOG, METRICS, SAMPLE, HubCopy, Pointer, checkpoint_file, read_pointer
from engine.errors import SwaraError
from engine.hub.errors import explaining_failure, retrying
from engine.hub.names import is_repo_id
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.atomic import write_bytes, write_lock
from engine.storage.files import temporary_folder
from engine.storage.stored_json import read_json
from engine.training.config import TrainConfig, read_config
from engine.training.runs.folder import Run, runs_folder

FORMAT_VERSION = 1
PULL_EVERY_S = 30.0
_FILE = "following.json"
_SILENT_S = 10 * REPORT_EVERY_S  # Reports wait for uploads, and a large checkpoint's may take that long.

_pulled_at: dict[Path, float] = {}


@dataclass(frozen=True)
class Following:
    """The content of `following.json`."""

    repo: str
    name: str  # On the Hub. Here the run may be renamed.
    pointer: Pointer  # As it was at the last pull.
    problem: str = ""  # Why the pull after that failed, if it did.

    @property
    def copy(self) -> HubCopy:
        return HubCopy(self.repo, self.name, self.pointer.run_id)

    @property
    def is_silent(self) -> bool:
        """Whether the run says that it goes on, and has not reported for too long."""
        return self.pointer.status == "running" and time.time() - self.pointer.reported_at > _SILENT_S

    def describe(self) -> str:
        """Return what the run last reported, and when."""
        pointer = self.pointer
        when = time.strftime(" as of %d %b, %H:%M", time.localtime(pointer.reported_at)) if pointer.reported_at else ""
        said = pointer.message.removesuffix(".") or "it has not said how far it is"
        silence = "It has not reported since, so its computer may have stopped." if self.is_silent else ""
        return " ".join(filter(None, [f"From {self.repo}{when}: {said}.", silence, self.problem]))


def following_of(run: Run) -> Following | None:
    """Return where a run is followed from, or None if it is this computer's own."""
    path = run.folder / _FILE
    remedy = "Pull the run again, with its repository."
    return read_json(Following, path, FORMAT_VERSION, remedy) if path.exists() else None


def is_followed(run: Run) -> bool:
    return (run.folder / _FILE).exists()


def stop_following(run: Run) -> None:
    """Make a followed run this computer's own."""
    with _pulling():
        (run.folder / _FILE).unlink(missing_ok=True)


def pull(run: Run, repo: str | None = None, progress: Progress = ignore_progress) -> None:
    """Fetch a run's config, log, metrics, samples and manifests. Without `repo`, it must be followed already."""
    if repo is not None and not is_repo_id(repo):
        raise SwaraError(f"{repo[:100]!r} is not the name of a Hub repository, which is written owner/name.")
    with _pulling():
        try:
            known = following_of(run)
        except SwaraError:
            if repo is None:
                raise
            known = None
        if repo is None and known is None:
            raise SwaraError(f"{run.name} is not followed from the Hub. Name its repository, with --hf_repo.")
        name = known.name if known else run.name
        repo = repo or (known.repo if known else "")
        with explaining_failure(f"Cannot follow {name} from {repo}"):
            pointer = retrying(partial(read_pointer, repo, name))
            if pointer is None:
                raise SwaraError("it has no backup of that name. Check the name's case, and that the run has begun")
            _check_same_run(run, known, pointer)
            following = Following(repo, name, pointer)
            _fetch_records(run, following, progress, has_reported=known is None or known.pointer != pointer)
        _store(run, following)


def _check_same_run(run: Run, known: Following | None, pointer: Pointer) -> None:
    """Refuse to pull over another run, or over steps that the Hub lacks."""
    own = run.checkpoints.readable()
    run_id = own[-1].manifest.training.get("run_id") if own else None
    if known:
        is_other = run_id is not None and known.pointer.run_id != pointer.run_id
    else:
        is_other = run.exists and run_id != pointer.run_id and not is_followed(run)
    if is_other:
        raise SwaraError("the run of that name here is another one. Rename or delete it, and pull again")
    if not is_followed(run) and run.checkpoints.last_step() > max(pointer.steps, default=0):
        raise SwaraError(f"the run here is at step {run.checkpoints.last_step():,}, which is ahead of its backup")


def _fetch_records(run: Run, following: Following, progress: Progress, has_reported: bool) -> None:
    """Fetch what is new. The config is stored last, since a run exists once it has one."""
    copy = following.copy
    existed = run.exists
    files = retrying(copy.list_files)
    samples = [file for file in files if SAMPLE.fullmatch(file) and not _has_size(run.folder / file, files[file])]
    if existed and not (has_reported or samples) and _has_size(run.metrics.path, files.get(METRICS, -1)):
        copy.mirror_checkpoints(files, run.checkpoints)  # Anyone may have pinned or deleted one.
        return
    contents = copy.read([CONFIG, METRICS, LOG, *samples], progress)
    if CONFIG not in contents:
        raise SwaraError(f"its {CONFIG} has been deleted there")
    config = _config_for_here(contents.pop(CONFIG), following.repo)
    if existed and not run.exists:
        raise SwaraError("it has been renamed or deleted here")
    if not is_followed(run):  # If the pull is cut short, the next one still knows the run for its own.
        _store(run, dataclasses.replace(following, pointer=Pointer(following.pointer.run_id, [], None)))
    copy.mirror_checkpoints(files, run.checkpoints)
    for file, data in contents.items():
        write_bytes(run.folder / file, data)
    run.store(config)


def _has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size


def _config_for_here(stored: bytes, repo: str) -> TrainConfig:
    """Return a backup's config, without what was chosen to suit the other computer."""
    with temporary_folder() as folder:
        (folder / CONFIG).write_bytes(stored)
        return dataclasses.replace(read_config(folder / CONFIG), precision="auto", num_workers=-1, hf_repo=repo)


def pull_in_background(run: Run) -> None:
    """Start a pull of a followed run, unless one was started lately. A failure shows in the run's message."""
    if not is_followed(run) or time.monotonic() - _pulled_at.get(run.folder, -PULL_EVERY_S) < PULL_EVERY_S:
        return

    def pull_quietly() -> None:
        try:
            pull(run)
        except (SwaraError, OSError) as error:
            with suppress(SwaraError), _pulling():
                if following := following_of(run):
                    _store(run, dataclasses.replace(following, problem=str(error)))
        finally:
            _pulled_at[run.folder] = time.monotonic()

    _pulled_at[run.folder] = float("inf")  # No other starts until this one has ended.
    threading.Thread(target=pull_quietly, daemon=True).start()


def set_pinned(run: Run, checkpoint: Checkpoint, pinned: bool, advise: Callable[[str], None]) -> None:
    """Pin a checkpoint or unpin it, here and in the run's backup."""
    if following := following_of(run):
        if not _pin_on_hub(following.copy, checkpoint.step, pinned) and pinned:
            advise(f"{following.repo} no longer has step {checkpoint.step:,}, so it is kept only here.")
        checkpoint.pin(pinned)
        return
    checkpoint.pin(pinned)
    config = run.config()
    if not config.push_to_hub:
        return
    copy = HubCopy(config.hf_repo, run.name, checkpoint.manifest.training["run_id"])
    try:
        if not _pin_on_hub(copy, checkpoint.step, pinned) and pinned:
            advise(f"Step {checkpoint.step:,} goes to {config.hf_repo} with the run's next upload.")
    except SwaraError as error:
        advise(f"It is {'pinned' if pinned else 'unpinned'} only on this computer. {error}")


def _pin_on_hub(copy: HubCopy, step: int, pinned: bool) -> bool:
    """Pin or unpin a backup's checkpoint. Return whether the backup has it."""
    pin = checkpoint_file(step, PIN)
    with explaining_failure(f"Cannot change the backup in {copy.repo}"):
        files = copy.list_files()
        is_there = checkpoint_file(step, MANIFEST) in files
        if is_there and pinned != (pin in files):
            copy.commit({pin: b""} if pinned else {}, [] if pinned else [pin])
    return is_there


def _pulling() -> AbstractContextManager[None]:
    """Return the lock that pulls take turns by. It lies outside the runs, which may be renamed meanwhile."""
    return write_lock(runs_folder() / ".pulling")


def _store(run: Run, following: Following) -> None:
    stored = {"format_version": FORMAT_VERSION, **dataclasses.asdict(following)}
    write_bytes(run.folder / _FILE, json.dumps(stored, indent=1).encode())
