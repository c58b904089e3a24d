"""Runs one job and records how it ends: `python -m engine.jobs.worker FOLDER`."""

import contextlib
import dataclasses
import os
import pkgutil
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from engine.errors import Cancelled, Interrupted, SwaraError, file_error
from engine.jobs.scheduling import lower_priority, turn_in
from engine.jobs.state import Job, JobState, Status
from engine.runtime.progress import Progress, ignore_progress
from engine.runtime.startup import start_and_exit_quickly

# Each takes a progress callback and the job's arguments, and returns a closing sentence. They are imported by name,
# so that the worker holds its lock before any heavy library loads.
_KINDS = {
    "check": "engine.jobs.dataset_jobs:check",
    "compare": "engine.jobs.dataset_jobs:compare",
    "transcribe": "engine.jobs.dataset_jobs:transcribe",
    "slice": "engine.jobs.dataset_jobs:slice_into",
    "demo": "engine.jobs.dataset_jobs:demo",
    "tokenize": "engine.jobs.corpus_jobs:tokenize",
    "loader": "engine.jobs.corpus_jobs:time_loader",
    "chapter": "engine.jobs.chapter_jobs:narrate",
    "train": "engine.jobs.training_jobs:train",
    "refine": "engine.jobs.voice_jobs:refine",
    "grid": "engine.jobs.comparison_jobs:fill",
}
_BACKGROUND_KINDS = {"refine"}
_STORE_EVERY_S = 0.5
_STILL_UNFINISHED = "Not all the clips are here yet, since adding them was stopped. Resume goes on with that."


class _Reporter:
    """The job's progress callback. It raises `Cancelled` once a stop is asked for."""

    def __init__(self, job: Job, state: JobState, watcher: Progress) -> None:
        self.job = job
        self.state = state
        self.watcher = watcher
        self.signalled = False
        self._stored_at = 0.0

    def __call__(self, fraction: float, message: str) -> None:
        if self.signalled:
            raise Interrupted
        if self.job.stop_file.exists():
            raise Cancelled
        self.watcher(fraction, message)
        self.state = dataclasses.replace(self.state, fraction=fraction, message=message)
        if time.monotonic() - self._stored_at > _STORE_EVERY_S:
            self._stored_at = time.monotonic()
            with contextlib.suppress(SwaraError):  # On a full disk, the work's own next write says what is at stake.
                self.job.store(self.state)

    def set_status(self, status: Status, message: str) -> None:
        fraction = 1.0 if status == "finished" else self.state.fraction
        self.state = dataclasses.replace(self.state, status=status, fraction=fraction, message=message)
        self.job.store(self.state)

    def on_signal(self, number: int, frame: object) -> None:
        """Note a signal, so that the next report of progress stops the work."""
        if self.signalled and number == signal.SIGINT:
            raise KeyboardInterrupt  # A second Ctrl+C does not wait.
        self.signalled = True


def work(job: Job, watcher: Progress = ignore_progress, **extras: Any) -> JobState:
    """Do the job in this process, which holds its worker lock. `extras` are passed on beside its own arguments."""
    state = job.stored_state()
    if state is None or state.kind not in _KINDS:
        raise SwaraError(f"{job.folder} holds no job that this Swara knows.")
    reporter = _Reporter(job, state, watcher)
    previous_handlers = {}
    for number in (signal.SIGTERM, signal.SIGINT):
        previous_handlers[number] = signal.signal(number, reporter.on_signal)
    try:
        with turn_in(state.queue, reporter):
            reporter.set_status("running", "Starting")
            do_job = pkgutil.resolve_name(_KINDS[state.kind])
            closing = do_job(reporter, **state.arguments, **extras)
        if state.unfinished:
            reporter.state = JobState(state.unfinished.kind, state.unfinished.arguments)
            reporter.set_status("stopped", f"{closing} {_STILL_UNFINISHED}".strip())
        else:
            reporter.set_status("finished", closing)
    except (Cancelled, KeyboardInterrupt):
        reporter.set_status("stopped", "Stopped. Resume goes on from here.")
    except SwaraError as error:
        reporter.set_status("failed", str(error))
    except OSError as error:
        reporter.set_status("failed", str(file_error(error)))
    except Exception as error:
        with job.log.open("a", encoding="utf-8") as log:
            traceback.print_exc(file=log)
        reporter.set_status("failed", f"{type(error).__name__}: {error}. There is more in {job.log}")
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
    return reporter.state


def _append_output_to(log: Path) -> None:
    """Reopen stdout and stderr. On Windows the inherited ones do not append, and would write over a run's own lines."""
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(file.fileno(), stream.fileno())


def main(folder: Path) -> None:
    start_and_exit_quickly()
    job = Job(folder)
    _append_output_to(job.log)
    with job.worker_lock().acquire(timeout=30, poll_interval=0.005):
        stored = job.stored_state()
        if stored and stored.kind in _BACKGROUND_KINDS:
            lower_priority()
        state = work(job)
        print(f"{state.status}: {state.message}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
