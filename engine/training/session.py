"""One session of a run, from wherever it was to its end or its stop."""

import time
from collections.abc import Callable
from contextlib import closing

from engine.checkpoints.backup import Backup
from engine.errors import Cancelled, Interrupted, SwaraError
from engine.runtime.device import is_out_of_memory
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.training.learner import Diverged
from engine.training.loop import Loop
from engine.training.runs.folder import Run, TensorBoardWriter
from engine.training.starting import PreparedRun, prepare_run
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
    if backup is None or not prepared.config.push_to_hub:  # The repository may be only for resuming from.
        return _run_loop(run, prepared, ranks, None, progress, say, started, with_board)

    def report(fraction: float, message: str) -> None:
        backup.report(fraction, message)
        progress(fraction, message)

    backup.begin(prepared.state.run_id)
    try:
        ending = _run_loop(run, prepared, ranks, backup, report, say, started, with_board)
    except BaseException as error:
        if isinstance(error, Cancelled | KeyboardInterrupt):
            backup.finish("stopped", "Stopped. Resume goes on from here.")
        else:
            backup.finish("failed", str(error))
        is_hurried = isinstance(error, Interrupted | KeyboardInterrupt)
        _await_backup(backup, progress, _HURRIED_UPLOAD_S if is_hurried else _LAST_UPLOAD_S)
        raise
    backup.finish("finished", ending)
    return " ".join(filter(None, [ending, _await_backup(backup, progress, _LAST_UPLOAD_S)]))


def _run_loop(
    run: Run,
    prepared: PreparedRun,
    ranks: Ranks,
    backup: Backup | None,
    progress: Progress,
    say: Callable[[str], None],
    started: float,
    with_board: bool,
) -> str:
    """Take the steps, and return how they have ended. A failure that the user can mend says how."""
    board = TensorBoardWriter(run.folder if ranks.is_first and with_board else None)
    try:
        with closing(board), prepared.fast_path.without_recompiling():
            loop = Loop(run, prepared, ranks, backup, progress, say, board)
            loop.train(started + prepared.task.unbudgeted_s)
    except Diverged as error:
        error.args = (f"{error} {_what_is_kept(run)}",)
        raise
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            raise SwaraError(
                "Memory ran out. Lower --batch_frames, --batch_size or --max_clip_s, then resume."
            ) from error
        raise
    sentences = [f"Finished at step {prepared.state.step:,}."]
    best = run.checkpoints.best() if ranks.is_first else None
    if too_little := too_little_learned(loop.config.task, loop.config.budget_steps):
        sentences = [too_little]
    elif best:
        sentences.append(f"The best by held-out loss is step {best.step:,}.")
    return " ".join(sentences)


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
