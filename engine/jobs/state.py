"""A job's folder: what to do, how far it is, and whether its worker is alive.

A worker holds a file lock for as long as it lives, and the system lets go of it however the worker ends. So status is
true after a kill or a reboot. A job is stopped through a file that the worker looks for, so no process id is ever
trusted or signalled.
"""

import dataclasses
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from engine.errors import SwaraError
from engine.storage.atomic import write_bytes
from engine.storage.files import retry_if_in_use
from engine.storage.stored_json import parse_json

FORMAT_VERSION = 1
Status = Literal["queued", "running", "finished", "stopped", "failed"]
_DIED = "The worker ended without a word: it was killed, or the computer stopped. Resume goes on where it was."
_START_AGAIN = "Only the record of the job is lost, and the work can be started again."


@dataclass(frozen=True)
class Unfinished:
    """A stopped job in whose folder another has been started."""

    kind: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class JobState:
    """The content of `state.json`."""

    kind: str
    arguments: dict[str, Any] = field(default_factory=dict)
    queue: str | None = None  # Jobs that name the same queue run one at a time, in order.
    status: Status = "queued"
    fraction: float = 0.0
    message: str = ""  # What is being done, or the cause of a failure, or how it ended.
    updated_at: float = 0.0
    unfinished: Unfinished | None = None  # It is the folder's job again once this one has finished.

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running")


@dataclass(frozen=True)
class Job:
    """The folder of one piece of long work, which any process may watch or stop."""

    folder: Path

    @classmethod
    def inside(cls, owner: Path) -> "Job":
        """Return the job that a dataset, a chapter or a comparison has in its folder."""
        return cls(owner / "job")

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    @property
    def state_file(self) -> Path:
        return self.folder / "state.json"

    @property
    def stop_file(self) -> Path:
        return self.folder / "stop"

    def worker_lock(self) -> FileLock:
        """Return the lock that the worker holds for as long as it lives."""
        return FileLock(self.folder / "worker.lock")

    def gate(self) -> FileLock:
        """Return the lock round starting a job and probing its worker lock, so that no probe is taken for a worker."""
        return FileLock(self.folder / "gate.lock")

    def state(self) -> JobState | None:
        """Return the state, or None if the job was never started. A dead worker or a damaged file means "failed"."""
        try:
            state = self.stored_state()
            if state is None or not state.is_active:
                return state
            with self.gate():
                has_worker = self.has_worker()
                state = self.stored_state() or state  # The worker may have ended well since the first reading.
        except SwaraError as error:
            return JobState("", status="running" if self.has_worker() else "failed", message=str(error))
        if state.is_active and not has_worker:
            return dataclasses.replace(state, status="failed", message=_DIED)
        return state

    def damage(self) -> str | None:
        """Return why the stored state cannot be read, if it cannot."""
        try:
            self.stored_state()
        except SwaraError as error:
            return str(error)
        return None

    def is_active(self) -> bool:
        """Return whether the job is queued or running."""
        state = self.state()
        return state is not None and state.is_active

    def has_worker(self) -> bool:
        try:
            with self.worker_lock().acquire(timeout=0):
                return False
        except Timeout:
            return True

    def stop(self) -> None:
        """Ask the worker to stop, without waiting for it."""
        if self.is_active():
            self.stop_file.touch()

    def stored_state(self) -> JobState | None:
        """Return the state as the worker last wrote it, or None if the job was never started."""
        path = self.state_file
        try:
            data = retry_if_in_use(path.read_bytes)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SwaraError(f"Cannot read {path}: {error.strerror}. {_START_AGAIN}") from error
        return parse_json(JobState, data, str(path), FORMAT_VERSION, _START_AGAIN)

    def change_arguments(self, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        """Store what `change` makes of an idle job's arguments, as when its folder has been renamed."""
        state = None if self.damage() else self.stored_state()
        if state:
            unfinished = state.unfinished and Unfinished(state.unfinished.kind, change(state.unfinished.arguments))
            self.store(dataclasses.replace(state, arguments=change(state.arguments), unfinished=unfinished))

    def store(self, state: JobState) -> None:
        stored = {"format_version": FORMAT_VERSION, **dataclasses.asdict(state), "updated_at": time.time()}
        write_bytes(self.state_file, json.dumps(stored, indent=1).encode())
