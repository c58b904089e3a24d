"""Training runs as jobs: checking, launching, resuming and listing them."""

import contextlib
import signal
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import Cancelled, Interrupted, SwaraError
from engine.jobs.state import Job, JobState
from engine.jobs.worker import launch, work_here
from engine.runtime.progress import Progress
from engine.training.config import TrainConfig
from engine.training.runs import following
from engine.training.runs.folder import Run, list_runs, load_run, name_run
from engine.training.runs.planning import goes_on, plan_config, set_aside

if TYPE_CHECKING:
    from engine.runtime.ranks import Ranks
    from engine.training.runs.forecast import Plan

Say = Callable[[str], None]
_NEVER_STARTED = JobState("train", status="stopped", message="It was never started. Resume starts it.")


@dataclass(frozen=True)
class Summary:
    """One line of the list of runs."""

    name: str
    state: JobState
    step: int
    checkpoints: list[Path]  # Oldest first.


def job_of(run: Run) -> Job:
    return Job(run.folder)


def summarise(run: Run) -> Summary:
    """Return a run's status, its latest step and its checkpoints."""
    state = _reported_state(run) or job_of(run).state() or _NEVER_STARTED
    step = max(run.checkpoints.last_step(), run.metrics.last_step())
    return Summary(run.name, state, step, run.checkpoints.folders())


def _reported_state(run: Run) -> JobState | None:
    """Return the state that a followed run has reported, or None if the run is this computer's own."""
    try:
        followed = following.following_of(run)
    except SwaraError as error:
        return JobState("train", status="failed", message=str(error))
    if followed is None:
        return None
    pointer = followed.pointer
    status = "failed" if followed.is_silent else pointer.status
    return JobState("train", {}, None, status, pointer.fraction, followed.describe(), pointer.reported_at)


def pull_run(name: str, repo: str | None, progress: Progress) -> Run:
    """Follow a run from its backup, or bring a followed one up to date."""
    run = name_run(name)
    check_idle(run)
    following.pull(run, repo, progress)
    return run


def stop_run(run: Run) -> None:
    """Ask a run to stop, without waiting for it."""
    if following.is_followed(run) and summarise(run).state.is_active:
        raise SwaraError(f"{run.name} is training on another computer. Stop it there.")
    job_of(run).stop()


def check_run(name: str, preset: str | None, choices: Mapping[str, Any], progress: Progress, say: Say) -> "Plan":
    """Do a dry run: check the settings and the data, and time a few steps, without starting the run."""
    from engine.runtime.ranks import Ranks
    from engine.training.runs.forecast import plan_run, time_run

    run = name_run(name)
    config = _planned(run, preset, choices)
    plan = plan_run(run, config, Ranks.alone(), progress, say, strict=True)
    if busy := [other.name for other in list_runs() if job_of(other).is_active()]:
        say(f"No steps are timed, since {busy[0]} is training.")  # They would be slow, and could take its memory.
        return plan
    return replace(plan, forecast_s=time_run(run, config, progress, say))


def start_run(
    name: str, preset: str | None, choices: Mapping[str, Any], progress: Progress, say: Say, strict: bool = False
) -> Run:
    """Check the run, and leave it to a detached worker. `strict` is as for `plan_run`."""
    from engine.runtime.ranks import Ranks

    ranks = Ranks.alone()
    run = _prepare(name, preset, choices, ranks, progress, say, strict)
    launch(job_of(run), "train", {"name": run.name}, ranks.queue)
    return run


def run_here(name: str, preset: str | None, choices: Mapping[str, Any], progress: Progress, say: Say) -> Run | None:
    """Check the run, and train in this process. Under torchrun, ranks other than the first return None."""
    run = name_run(name)
    plan_config(run, preset, choices)  # A mistake is refused before torch loads.

    from engine.runtime.ranks import joined_ranks

    with joined_ranks() as ranks:
        ranks.decide(lambda: _prepare(name, preset, choices, ranks, progress, say).name)
        if not ranks.is_first:
            _train_as_other_rank(run, ranks)
            return None
        work_here(job_of(run), JobState("train", {"name": run.name}, ranks.queue), progress, echo=say)
    return run


def check_idle(run: Run) -> None:
    if job_of(run).is_active():
        raise SwaraError(f"{run.name} is still running. Stop it first.")


def train(progress: Progress, name: str, echo: Say | None = None) -> str:
    """Do the `train` job. `echo` is given each line of the run's log."""
    from engine.runtime.ranks import joined_ranks
    from engine.training import session

    with joined_ranks() as ranks:
        return session.train(load_run(name), ranks, progress, echo)


def _planned(run: Run, preset: str | None, choices: Mapping[str, Any]) -> TrainConfig:
    from engine.training.runs.known_data import with_dataset_found, with_logged_speaker

    config = plan_config(run, preset, choices)
    return with_dataset_found(with_logged_speaker(run, config)) if goes_on(run, choices) else config


def _prepare(
    name: str,
    preset: str | None,
    choices: Mapping[str, Any],
    ranks: "Ranks",
    progress: Progress,
    say: Say,
    strict: bool = False,
) -> Run:
    """Check a run and store its config. Nothing of the run is written unless it passes the checks."""
    run = name_run(name)
    state = job_of(run).state() if run.exists else None
    if state and state.is_active:
        raise SwaraError(f"The run {run.name!r} is already {state.status}. Stop it first, or choose another name.")
    if following.is_followed(run) and choices.get("resume", "auto") == "auto":
        following.pull(run, progress=progress)
    config = _planned(run, preset, choices)

    from engine.training.runs.forecast import plan_run
    from engine.training.runs.known_data import with_known_data

    said: list[str] = []

    def tell(message: str) -> None:
        said.append(message)
        say(message)

    plan_run(run, config, ranks, progress, tell, strict)
    config = with_known_data(config)
    if run.checkpoints.folders() and not goes_on(run, choices):
        config = set_aside(run, config, tell)
    if following.is_followed(run):
        following.stop_following(run)
    run.store(config)
    for message in said:
        run.log(message)
    return run


def _train_as_other_rank(run: Run, ranks: "Ranks") -> None:
    """Train as a rank other than the first. torchrun signals every rank, and this one must outlive the save."""
    from engine.training import session

    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))

    def progress(fraction: float, message: str) -> None:
        if signals:
            raise Interrupted

    with contextlib.suppress(Cancelled):
        session.train(run, ranks, progress)
