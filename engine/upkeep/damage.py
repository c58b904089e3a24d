"""Finds what is damaged in the workspace, for the tabs and the commands that list it.

What needs numpy is imported late, so that a command loads only what it lists. The checks are quick enough for every
listing: the checksums of checkpoints and takes wait until those are used.
"""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

from engine.checkpoints.checkpoint import MODEL, TRAINING, DamagedCheckpoint, read_checkpoint
from engine.corpus.dataset import dataset_folder, list_datasets, load_dataset
from engine.errors import SwaraError, file_error
from engine.jobs import training_jobs
from engine.jobs.corpus_jobs import corpus_job
from engine.jobs.state import Job
from engine.models.registry import model_of
from engine.storage.integrity import is_whole
from engine.training.runs.folder import list_runs, load_run
from engine.training.runs.following import following_of

_MAX_REMEMBERED = 1024


def find_damage(kind: str) -> list[str]:
    """Return a sentence for each damaged voice, chapter, dataset, run or comparison."""
    if kind == "voice":
        return _describe(kind, voice_problems().items()) + damage_beside_voices()
    if kind == "chapter":
        from engine.speech.chapters.store import list_chapters

        return _describe(kind, ((name, chapter_problem(name)) for name in list_chapters()))
    if kind == "dataset":
        return _describe(kind, ((name, dataset_problem(name)) for name in list_datasets())) + damage_in_corpora()
    if kind == "run":
        return _describe(kind, ((run.name, run_problem(run.name)) for run in list_runs()))
    from engine.evaluation.comparison import list_comparisons

    return _describe(kind, ((title, _problem_of(_check_comparison, number)) for title, number in list_comparisons()))


def voice_problems() -> dict[str, str | None]:
    """Return what is wrong with each saved voice, if anything."""
    from engine.voices.library import saved_files

    return {name: _problem_of(_check_once, _check_voice, path) for name, path in saved_files().items()}


def damage_beside_voices() -> list[str]:
    """Return a sentence for each damaged refinement, and for damaged aliases."""
    from engine.jobs.refinements import list_refinements
    from engine.voices.library import load_aliases

    remedy = "It is only a preview, and the refined voice can still be kept."
    problems = []
    for refinement in list_refinements():
        previews = refinement.job.folder.glob("[!.]*.wav")
        problems.append((refinement.name, refinement.damage or _problem_of(_check_whole, previews, remedy)))
    about_aliases = _problem_of(load_aliases)
    return _describe("refinement of", problems) + ([about_aliases] if about_aliases else [])


def _check_voice(path: Path) -> None:
    from engine.models.voice import read_voice

    model_of(read_voice(path).base)


def dataset_problem(name: str) -> str | None:
    """Return what is wrong with a dataset, if anything. Opening it repairs a damaged index."""
    return _problem_of(load_dataset, name) or Job.inside(dataset_folder(name)).damage()


def damage_in_corpora() -> list[str]:
    return _describe("job", ((kind, corpus_job(kind).damage()) for kind in ("tokenize", "loader")))


def run_problem(name: str) -> str | None:
    """Return what is wrong with a run, if anything."""
    return _problem_of(_check_run, name)


def _check_run(name: str) -> None:
    run = load_run(name)
    run.config()
    training_jobs.job_of(run).stored_state()
    following_of(run)
    for folder in run.checkpoints.folders():
        _check_checkpoint(folder)
    _check_whole(run.folder.glob("*.safetensors"), "Resuming the run makes it again.")
    samples = [path for path in run.folder.glob("samples/*/[!.]*") if path.suffix in (".wav", ".png")]
    _check_whole(samples, "It is only a sample, and can be deleted.")
    if run.metrics.is_cut() and not training_jobs.job_of(run).is_active():
        raise SwaraError(f"{run.metrics.path} is damaged: it is cut short. The curves show what is left.")


def _check_checkpoint(folder: Path) -> None:
    try:
        checkpoint = read_checkpoint(folder)
        for name in (MODEL, TRAINING):
            if (checkpoint.has(name) or not checkpoint.is_fetchable) and not is_whole(folder / name):
                raise DamagedCheckpoint(folder, f"{name} is cut short")
    except SwaraError:
        if folder.exists():  # A running run may have just pruned it.
            raise


def chapter_problem(name: str) -> str | None:
    """Return what is wrong with a chapter, if anything."""
    return _problem_of(_check_chapter, name)


def _check_chapter(name: str) -> None:
    from engine.speech.chapters import store
    from engine.speech.chapters.output import read_finished

    folder = store.chapter_folder(name)
    _check_once(_check_plan, folder / store.PLAN)
    job = Job.inside(folder)
    job.stored_state()
    _check_whole(folder.glob("voices/*.safetensors"), "Its sentences still play, but it cannot speak new ones.")
    files = folder / "files"
    if not job.is_active() and read_finished(files) is None and files.is_dir():
        raise SwaraError("Its finished files are damaged. Make them again.")


def _check_plan(path: Path) -> None:
    from engine.speech.chapters.store import read_chapter

    read_chapter(path.parent)


def _check_comparison(number: int) -> None:
    """Check a comparison. A damaged copy of its votes is written again."""
    from engine.evaluation.comparison import load_comparison
    from engine.evaluation.store import repair_copy
    from engine.jobs import comparison_jobs

    comparison = load_comparison(number)
    repair_copy(number, comparison.title)
    comparison_jobs.job_of(comparison).stored_state()
    _check_whole(comparison.damaged_files(), "Resume makes takes and pictures again.")


def _problem_of(check: Callable[..., object], *arguments: object) -> str | None:
    """Run a check, and return its complaint if it has one."""
    try:
        check(*arguments)
    except SwaraError as error:
        return str(error)
    except OSError as error:
        return str(file_error(error))
    return None


def _describe(noun: str, problems: Iterable[tuple[str, str | None]]) -> list[str]:
    """Return a sentence for each name that comes with a problem."""
    return [f"The {noun} {name}: {problem}" for name, problem in problems if problem]


def _check_whole(paths: Iterable[Path], remedy: str) -> None:
    for path in paths:
        if not is_whole(path) and path.exists():  # A running job may have just deleted it.
            raise SwaraError(f"{path} is damaged. {remedy}")


def _check_once(check: Callable[[Path], None], path: Path) -> None:
    """Run a check that reads all of a file, unless it has passed on the file as it is now."""
    status = path.stat()
    _passed(check, path, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=_MAX_REMEMBERED)
def _passed(check: Callable[[Path], None], path: Path, size: int, modified_ns: int) -> None:
    check(path)
