"""Damage in training runs and their checkpoints."""

from pathlib import Path

from engine.checkpoints.checkpoint import MODEL, TRAINING, DamagedCheckpoint, read_checkpoint
from engine.errors import SwaraError
from engine.jobs.training_jobs import job_of
from engine.storage.wholeness import is_whole
from engine.training.runs.folder import Run, list_runs, load_run
from engine.upkeep.damage.checks import check_whole, name_problems, problem_of


def run_problem(name: str) -> str | None:
    """Return what is wrong with a run, if anything."""
    return problem_of(lambda: _check_run(load_run(name)))


def damage_in_runs() -> list[str]:
    return name_problems("run", ((run.name, run_problem(run.name)) for run in list_runs()))


def _check_run(run: Run) -> None:
    run.config()
    job_of(run).stored_state()
    for folder in run.checkpoints.folders():
        _check_checkpoint(folder)
    check_whole(run.folder.glob("*.safetensors"), "Resuming the run makes it again.")
    samples = [path for path in run.folder.glob("samples/*/[!.]*") if path.suffix in (".wav", ".png")]
    check_whole(samples, "It is only a sample, and can be deleted.")
    if run.metrics.is_cut() and not job_of(run).is_active():
        raise SwaraError(f"{run.metrics.path} is damaged: it is cut short. The curves show what is left.")


def _check_checkpoint(folder: Path) -> None:
    try:
        read_checkpoint(folder)
        for name in (MODEL, TRAINING):
            if not is_whole(folder / name):
                raise DamagedCheckpoint(folder, f"{name} is cut short")
    except SwaraError:
        if folder.exists():  # A running run may have just pruned it.
            raise
