"""Backups of a run on the Hub: uploaded in the background, and fetched to resume from on another machine.

A repository can hold many runs. `NAME/latest.json` lists the checkpoints that arrived whole, and is written last.
Their files lie under `NAME/ID/`, where the id is drawn when a run starts, so a new run of the same name overwrites
nothing.
"""

import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from huggingface_hub import errors, utils

from engine.checkpoints.checkpoint import MANIFEST, MODEL, TRAINING, Checkpoint, Checkpoints, DamagedCheckpoint
from engine.errors import SwaraError
from engine.hub.downloads import hub_client
from engine.hub.errors import describe_failure, explaining_failure
from engine.storage.atomic import creating_folder
from engine.storage.files import retry_if_in_use
from engine.storage.stored_json import parse_json

FORMAT_VERSION = 1
_METRICS = "metrics.jsonl"
_CONFIG = "config.toml"
_WAITS_S = (1, 2, 4, 8)  # Between the tries of one request.
T = TypeVar("T")


@dataclass(frozen=True)
class _Pointer:
    """The content of `latest.json`."""

    run_id: str
    steps: list[int]
    best: int | None


def _retrying(request: Callable[[], T]) -> T:
    """Make a request, and retry it with exponential backoff after a transient failure."""
    for wait_s in _WAITS_S:
        try:
            return request()
        except SwaraError:
            raise
        except Exception as error:  # The client raises its own, its transport's and the file system's errors.
            response = getattr(error, "response", None)
            status = getattr(response, "status_code", 500)
            if status < 500 and status not in (408, 409, 429):
                raise
            time.sleep(wait_s)
    return request()


class Backup:
    """One run's copy in a private repository. A thread uploads, so training never waits for the Hub."""

    def __init__(self, repo: str, run_folder: Path, say: Callable[[str], None]) -> None:
        utils.disable_progress_bars()
        self.repo = repo
        self.run_folder = run_folder
        self.say = say
        self.checkpoints = Checkpoints(run_folder / "checkpoints")
        self.problem: str | None = None  # Why the last upload failed, if it did.
        self._api = hub_client()
        self._pointer_path = f"{run_folder.name}/latest.json"
        self._changed = threading.Condition()
        self._num_asked = 0
        self._num_done = 0

    def restore(self) -> Checkpoint | None:
        """Fetch the newest healthy checkpoint and the best one. Return None only if the Hub says that it has none."""
        try:
            pointer = _retrying(self._read_pointer)
        except Exception as error:
            raise SwaraError(
                f"Cannot tell whether {self.repo} has a backup of this run: {describe_failure(error)}. "
                "Try again, or give --resume none to start from step 0 whatever it has."
            ) from None
        if pointer is None:
            return None
        remote = f"{self.run_folder.name}/{pointer.run_id}"
        newest = None
        for step in sorted(pointer.steps, reverse=True):
            if newest is None or step == pointer.best:
                self.say(f"Fetching step {step} from {self.repo}.")
                with creating_folder(self.checkpoints.folder_of(step)) as folder:
                    self._fetch(f"{remote}/checkpoints/step_{step}", (MANIFEST, MODEL, TRAINING), folder)
            if newest is None:
                newest = self.checkpoints.newest_healthy(self.say)
        if newest is None:
            raise DamagedCheckpoint(Path(self.repo) / remote, "no copy on the Hub is whole")
        self._fetch(remote, (_METRICS,), self.run_folder)
        return newest

    def request(self) -> None:
        """Bring the Hub up to date, without waiting for it."""
        with self._changed:
            if not self._num_asked:
                threading.Thread(target=self._serve, daemon=True).start()
            self._num_asked += 1
            self._changed.notify_all()

    def wait(self, timeout_s: float) -> bool:
        """Wait for the uploads that were requested. Return whether all have ended, even if by failing."""
        with self._changed:
            return self._changed.wait_for(lambda: self._num_done == self._num_asked, timeout_s)

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._num_done < self._num_asked)
                asked = self._num_asked
            try:
                self._upload_what_is_new()
                self.problem = None
            except Exception as error:
                self.problem = describe_failure(error)
                self.say(f"The backup to {self.repo} failed: {self.problem}. It is tried again at the next save.")
            with self._changed:
                self._num_done = asked
                self._changed.notify_all()

    def _upload_what_is_new(self) -> None:
        """Upload those of the newest, the best and the pinned that the Hub lacks, and then the pointer."""
        _retrying(self._check_repository)
        pointer = _retrying(self._read_pointer)
        kept = self.checkpoints.readable()
        best = self.checkpoints.best()
        run_id = kept[-1].manifest.training["run_id"]
        steps = set(pointer.steps if pointer and pointer.run_id == run_id else ())
        pinned = [checkpoint for checkpoint in kept if checkpoint.is_pinned]
        if kept[-1].step in steps:  # Its scores may have come since.
            metrics, path = (self.run_folder / _METRICS).read_bytes(), f"{self.run_folder.name}/{run_id}/{_METRICS}"
            _retrying(lambda: self._api.upload_file(path_or_fileobj=metrics, path_in_repo=path, repo_id=self.repo))
        for checkpoint in (kept[-1], best, *pinned):
            if checkpoint and checkpoint.step not in steps:
                self._upload(checkpoint, f"{self.run_folder.name}/{run_id}")
                steps.add(checkpoint.step)
        if pointer and pointer.run_id != run_id and max(pointer.steps) > max(steps):
            self.say(f"{self.repo} holds a longer run of this name, so a new machine would go on from that one.")
            return
        self._write_pointer(_Pointer(run_id, sorted(steps), best.step if best else None))
        self.say(f"Step {max(steps)} is backed up in {self.repo}.")

    def _check_repository(self) -> None:
        self._api.create_repo(self.repo, private=True, exist_ok=True)
        if self._api.repo_info(self.repo).private is False:
            raise SwaraError("the repository is public, and a backup goes only to a private one")

    def _upload(self, checkpoint: Checkpoint, remote: str) -> None:
        """Upload a checkpoint with its samples, and the run's metrics and config.

        The files are linked into a folder of their own first, so that pruning cannot take them away.
        """
        name = checkpoint.folder.name
        with tempfile.TemporaryDirectory(prefix=".upload-", dir=self.run_folder, ignore_cleanup_errors=True) as staging:
            shutil.copytree(checkpoint.folder, Path(staging, "checkpoints", name), copy_function=_link)
            for samples in self.run_folder.glob(f"samples/{name}"):
                shutil.copytree(samples, Path(staging, "samples", name))
            for record in (_METRICS, _CONFIG):
                shutil.copyfile(self.run_folder / record, Path(staging, record))
            _retrying(lambda: self._api.upload_folder(repo_id=self.repo, folder_path=staging, path_in_repo=remote))

    def _read_pointer(self) -> _Pointer | None:
        try:
            with tempfile.TemporaryDirectory() as folder:
                path = self._api.hf_hub_download(self.repo, self._pointer_path, local_dir=folder)
                data = Path(path).read_bytes()
        except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError, errors.RevisionNotFoundError) as error:
            if error.response.status_code != 404:  # To someone who is logged out, a private repository is a 401.
                raise
            return None
        return parse_json(_Pointer, data, f"{self._pointer_path} in {self.repo}", FORMAT_VERSION)

    def _write_pointer(self, pointer: _Pointer) -> None:
        data = json.dumps({"format_version": FORMAT_VERSION, **asdict(pointer)}).encode()
        path = self._pointer_path
        _retrying(lambda: self._api.upload_file(path_or_fileobj=data, path_in_repo=path, repo_id=self.repo))

    def _fetch(self, remote: str, names: tuple[str, ...], folder: Path) -> None:
        with tempfile.TemporaryDirectory(prefix=".download-", dir=self.run_folder) as staging:
            for name in names:
                download = partial(self._api.hf_hub_download, self.repo, f"{remote}/{name}", local_dir=staging)
                with explaining_failure(f"Cannot fetch the backup from {self.repo}"):
                    path = _retrying(download)
                retry_if_in_use(partial(Path(path).replace, folder / name))


def remove_staging(run_folder: Path) -> None:
    """Delete what a killed upload or download left in a run's folder."""
    for pattern in (".upload-*", ".download-*"):
        for staging in run_folder.glob(pattern):
            shutil.rmtree(staging, ignore_errors=True)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every file system has links.
        shutil.copyfile(source, target)
