"""One sitting of a run, from wherever it was to its end or its stop."""

import contextlib
import shutil
import time
from collections.abc import Callable

from engine.checkpoints.backup import Backup
from engine.errors import Cancelled, Interrupted, SwaraError
from engine.runtime.device import is_out_of_memory
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.training.loop import Loop
from engine.training.runs.folder import Run
from engine.training.starting import start_up
from engine.training.task import Setup, Task
from engine.training.tasks.registry import TASKS

_LAST_UPLOAD_S = 3600.0
_HURRIED_UPLOAD_S = 20.0  # Most schedulers kill a process 30 s after they signal it.


def make_task(setup: Setup) -> Task:
    """Build the task that the run's config names."""
    return TASKS[setup.config.task].build(setup)


def train(
    run: Run,
    ranks: Ranks,
    progress: Progress,
    echo: Callable[[str], None] | None = None,
    make: Callable[[Setup], Task] = make_task,
) -> str:
    """Return a closing sentence. Only the first rank reads or writes the run's folder."""
    started = time.monotonic()

    def say(message: str) -> None:
        if ranks.is_first:
            run.log(message)
            if echo:
                echo(message)

    backup = None
    if ranks.is_first:
        for staging in (*run.folder.glob(".upload-*"), *run.folder.glob(".download-*")):
            shutil.rmtree(staging, ignore_errors=True)
        if (config := run.config()).hf_repo:
            backup = Backup(config.hf_repo, run.folder, say)
    start = start_up(run, make, ranks, backup, progress, say)
    backup = backup if start.config.push_to_hub else None
    if backup and run.checkpoints.folders():
        backup.request()  # An earlier sitting may have ended before its last upload.
    try:
        Loop(run, start, ranks, backup, progress, say).train(started)
    except SwaraError as ending:
        _await_backup(backup, progress, _HURRIED_UPLOAD_S if isinstance(ending, Interrupted) else _LAST_UPLOAD_S)
        raise
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            raise SwaraError("Memory ran out. Lower --batch_size or --max_clip_s, then resume.") from error
        raise
    best = run.checkpoints.best() if ranks.is_first else None
    verdict = f" The best by held-out loss is step {best.step:,}." if best else ""
    return f"Finished at step {start.place.step:,}.{verdict}{_await_backup(backup, progress, _LAST_UPLOAD_S)}"


def _await_backup(backup: Backup | None, progress: Progress, patience_s: float) -> str:
    """Return what is wrong with the backup, if anything. A stop waits for it too, and a signal only briefly."""
    if backup is None:
        return ""
    deadline = time.monotonic() + patience_s
    while not backup.wait(0.5):
        if time.monotonic() > deadline:
            return " The last upload did not end in time. Resume sends it again."
        with contextlib.suppress(Cancelled):
            try:
                progress(1.0, f"Uploading to {backup.repo}")
            except Interrupted:
                deadline = min(deadline, time.monotonic() + _HURRIED_UPLOAD_S)
    return f" The backup is not up to date: {backup.problem}. Resume tries again." if backup.problem else ""
