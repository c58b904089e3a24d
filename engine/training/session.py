"""One session of a run, from wherever it was to its end or its stop."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from engine.checkpoints.backup import Backup
from engine.errors import STOPPED, Cancelled, Interrupted, SwaraError
from engine.runtime.device import is_out_of_memory
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.training.learner import Diverged
from engine.training.loop import Loop
from engine.training.runs.folder import Run, TensorBoardWriter
from engine.training.starting import prepare_run
from engine.training.task import Setup, Task
from engine.training.tasks.building import make_task
from engine.training.tasks.registry import too_little_learned

_LAST_UPLOAD_S = 3600.0
_HURRIED_UPLOAD_S = 20.0  # Most schedulers kill a process 30 s after they signal it.


def train(
    run: Run,
    ranks: Ranks,
    progress: Progress,
    echo: Callable[[str], None] | None = None,
    make: Callable[[Setup], Task] | None = None,
    with_board: bool = True,
) -> str:
    """Train the run to its end, and return a closing sentence. Only the first rank reads or writes its folder."""
    started = time.monotonic()

    def say(message: str) -> None:
        if ranks.is_first:
            run.log(message)
            if echo:
                echo(message)

    backup = None
    if ranks.is_first:
        repo = run.config().hf_repo
        if repo:
            backup = Backup(repo, run.folder, say)
    prepared = prepare_run(run, make or make_task, ranks, backup, progress, say)
    if not prepared.config.push_to_hub:  # The repository may be only for resuming from.
        backup = None

    def report(fraction: float, message: str) -> None:
        if backup:
            backup.report(fraction, message)
        progress(fraction, message)

    board = TensorBoardWriter(run.folder if ranks.is_first and with_board else None)

    def take_steps() -> str:
        with _explaining_failure(run), closing(board), prepared.fast_path.without_recompiling():
            loop = Loop(run, prepared, ranks, backup, report, say, board)
            loop.train(started + prepared.task.unbudgeted_s)
        return _describe_end(loop)

    return _with_backup(take_steps, backup, prepared.state.run_id, progress) if backup else take_steps()


def _with_backup(take_steps: Callable[[], str], backup: Backup, run_id: str, progress: Progress) -> str:
    """Take the steps while the backup uploads, tell it how they ended, and wait for its last upload."""
    backup.begin(run_id)
    try:
        ending = take_steps()
    except BaseException as error:
        if isinstance(error, Cancelled | KeyboardInterrupt):
            backup.finish("stopped", STOPPED)
        else:
            backup.finish("failed", str(error))
        is_hurried = isinstance(error, Interrupted | KeyboardInterrupt)
        _await_backup(backup, progress, _HURRIED_UPLOAD_S if is_hurried else _LAST_UPLOAD_S)
        raise
    backup.finish("finished", ending)
    return " ".join(filter(None, [ending, _await_backup(backup, progress, _LAST_UPLOAD_S)]))


@contextmanager
def _explaining_failure(run: Run) -> Iterator[None]:
    """Add the remedy to a divergence, and to running out of memory."""
    try:
        yield
    except Diverged as error:
        error.args = (f"{error} {_what_is_kept(run)}",)
        raise
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            raise SwaraError(
                "Memory ran out. Lower --batch_frames, --batch_size or --max_clip_s, then resume."
            ) from error
        raise


def _describe_end(loop: Loop) -> str:
    if too_little := too_little_learned(loop.config.task, loop.config.budget_steps):
        return too_little
    best = loop.run.checkpoints.best() if loop.ranks.is_first else None
    finished = f"Finished at step {loop.state.step:,}."
    return f"{finished} The best by held-out loss is step {best.step:,}." if best else finished


def _what_is_kept(run: Run) -> str:
    if step := run.checkpoints.last_step():
        return f"The last good checkpoint, of step {step:,}, is kept, and Resume goes on from there."
    return "No checkpoint was saved before that, so Resume starts from the beginning."


def _await_backup(backup: Backup, progress: Progress, timeout_s: float) -> str | None:
    """Wait for the last upload, and return what is wrong with the backup, if anything.

    A stop does not cut the wait short. After a signal it is brief.
    """
    deadline = time.monotonic() + timeout_s
    while not backup.wait(0.5):
        if time.monotonic() > deadline:
            return "The last upload did not end in time. Resume sends it again."
        try:
            progress(1.0, f"Uploading to {backup.repo}")
        except Interrupted:
            deadline = min(deadline, time.monotonic() + _HURRIED_UPLOAD_S)
        except Cancelled:
            pass
    if backup.problem:
        return f"The backup is not up to date: {backup.problem}. Resume tries again."
    return None
