"""Starts a job's worker, detached from this process."""

import os
import site
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from engine.errors import SwaraError
from engine.jobs.state import Job, JobState, Unfinished
from engine.jobs.worker import work
from engine.runtime.progress import Progress
from engine.storage.leftovers import sweep_leftovers
from engine.storage.stored_json import NewerFormat

_START_S = 60.0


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
