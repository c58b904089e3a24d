"""Starts a job's detached worker, and is that worker: `python -m engine.jobs.worker FOLDER` runs one job."""

import contextlib
import dataclasses
import os
import pkgutil
import signal
import site
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from engine.errors import STOPPED, Cancelled, Interrupted, SwaraError, file_error
from engine.jobs.scheduling import lower_priority, wait_in_queue
from engine.jobs.state import Job, JobState, Status, Unfinished
from engine.runtime.progress import Progress, ignore_progress
from engine.runtime.startup import start_and_exit_quickly
from engine.storage.files import sweep_leftovers
from engine.storage.stored_json import NewerFormat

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
_START_S = 60.0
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
    signals = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    previous_handlers = {number: signal.signal(number, reporter.on_signal) for number in signals}
    try:
        with wait_in_queue(state.queue, reporter):
            reporter.set_status("running", "Starting")
            do_job = pkgutil.resolve_name(_KINDS[state.kind])
            closing = do_job(reporter, **state.arguments, **extras)
        if state.unfinished:
            reporter.state = JobState(state.unfinished.kind, state.unfinished.arguments)
            reporter.set_status("stopped", f"{closing} {_STILL_UNFINISHED}".strip())
        else:
            reporter.set_status("finished", closing)
    except (Cancelled, KeyboardInterrupt):
        reporter.set_status("stopped", STOPPED)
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


def launch(
    job: Job, kind: str, arguments: dict[str, Any], queue: str | None = None, unfinished: Unfinished | None = None
) -> None:
    """Start a detached worker for the job, and return once it is alive. `arguments` must be JSON."""
    job.folder.mkdir(parents=True, exist_ok=True)
    with job.gate():
        _claim(job, JobState(kind, arguments, queue, message="Starting", unfinished=unfinished))
        worker = _spawn(job)
        threading.Thread(target=worker.wait, daemon=True).start()  # Reaps it.
        deadline = time.monotonic() + _START_S
        while worker.returncode is None and not job.has_worker() and time.monotonic() < deadline:
            time.sleep(0.02)


def work_here(job: Job, state: JobState, watcher: Progress, **extras: Any) -> JobState:
    """Do the job in this process. It shows in the studio, and can be stopped from there, like a detached one."""
    with job.gate():
        _claim(job, state)
        held = job.worker_lock().acquire(timeout=_START_S)
    with held:
        return work(job, watcher, **extras)


def resume(job: Job, afresh: JobState | None = None) -> None:
    """Launch the job again, with the arguments that it stored. If those are lost, `afresh` says what to do."""
    state = afresh if afresh and job.damage() else job.stored_state() or afresh
    if state is None:
        raise SwaraError("There is nothing to resume.")
    launch(job, state.kind, state.arguments, state.queue, state.unfinished)


def _claim(job: Job, state: JobState) -> None:
    """Make the folder ready for a new worker. The caller holds the gate."""
    try:
        stored = job.stored_state()
    except NewerFormat:
        raise
    except SwaraError:  # It is damaged, and is about to be replaced.
        stored = None
    if stored and not stored.is_active:
        with job.worker_lock().acquire(timeout=_START_S):  # The last worker may still be on its way out.
            pass
    if job.has_worker():
        raise SwaraError("Work is still going on here. Wait for it to end, or stop it.")
    sweep_leftovers()
    job.stop_file.unlink(missing_ok=True)
    job.store(state)


def worker_environment() -> dict[str, str]:
    """Return an environment in which a worker finds this very engine, installed or not, and writes UTF-8."""
    environment = {**os.environ, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"}
    root = Path(__file__).resolve().parents[2]
    # PYTHONPATH comes before the standard library, which an old backport among the installed packages would then hide.
    if root not in (Path(folder).resolve() for folder in (*site.getsitepackages(), site.getusersitepackages())):
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))
    return environment


def _spawn(job: Job) -> subprocess.Popen[bytes]:
    # With DETACHED_PROCESS, a venv's launcher would open a console window, and closing that would kill the worker.
    windows_flags = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    with job.log.open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "engine.jobs.worker", str(job.folder)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            env=worker_environment(),
            start_new_session=True,
            creationflags=windows_flags,
        )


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
