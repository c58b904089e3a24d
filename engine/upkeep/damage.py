"""Finds what is damaged in the workspace, for the tabs and the commands that list it.

Each check imports what its kind needs, so that a command loads only what it lists. The checks are quick enough for
every listing: the checksums of checkpoints and takes wait until those are used.
"""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

from engine.checkpoints.checkpoint import MODEL, TRAINING, DamagedCheckpoint, read_checkpoint
from engine.corpus.dataset import list_datasets, load_dataset
from engine.errors import SwaraError, file_error
from engine.jobs import training_jobs
from engine.jobs.corpus_jobs import corpus_job
from engine.jobs.refinements import Refinement, list_refinements
from engine.models.registry import model_of
from engine.models.voice import read_voice
from engine.speech.chapters import store
from engine.storage.integrity import is_whole
from engine.training.runs.folder import Run, list_runs, load_run
from engine.voices import library
from engine.voices import library as aliases

_MAX_REMEMBERED = 1024


def problem_of(check: Callable[[], object]) -> str | None:
    """Run a check, and return its complaint if it has one."""
    try:
        check()
    except SwaraError as error:
        return str(error)
    except OSError as error:
        return str(file_error(error))
    return None


def name_problems(noun: str, problems: Iterable[tuple[str, str | None]]) -> list[str]:
    """Return a sentence for each name that comes with a problem."""
    return [f"The {noun} {name}: {problem}" for name, problem in problems if problem]


def check_whole(paths: Iterable[Path], remedy: str) -> None:
    for path in paths:
        if not is_whole(path) and path.exists():  # A running job may have just deleted it.
            raise SwaraError(f"{path} is damaged. {remedy}")


def check_once(check: Callable[[Path], None], path: Path) -> None:
    """Run a check that reads all of a file, unless it has passed on the file as it is now."""
    status = path.stat()
    _passed(check, path, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=_MAX_REMEMBERED)
def _passed(check: Callable[[Path], None], path: Path, size: int, modified_ns: int) -> None:
    check(path)


def voice_problems() -> dict[str, str | None]:
    """Return what is wrong with each saved voice, if anything."""
    files = library.saved_files().items()
    return {name: problem_of(functools.partial(check_once, _check_voice, path)) for name, path in files}


def damage_in_voices() -> list[str]:
    return name_problems("voice", voice_problems().items()) + damage_beside_voices()


def damage_beside_voices() -> list[str]:
    """Return a sentence for each damaged refinement, and for damaged aliases."""
    problems = [(refinement.name, _refinement_problem(refinement)) for refinement in list_refinements()]
    about_aliases = problem_of(aliases.load_aliases)
    return name_problems("refinement of", problems) + ([about_aliases] if about_aliases else [])


def _check_voice(path: Path) -> None:
    model_of(read_voice(path).base)


def _refinement_problem(refinement: Refinement) -> str | None:
    previews = refinement.job.folder.glob("[!.]*.wav")
    remedy = "It is only a preview, and the refined voice can still be kept."
    return refinement.damage or problem_of(functools.partial(check_whole, previews, remedy))


def dataset_problem(name: str) -> str | None:
    """Return what is wrong with a dataset, if anything. Opening it mends a damaged index."""
    from engine.jobs.dataset_jobs import job_named

    return problem_of(lambda: load_dataset(name)) or job_named(name).damage()


def damage_in_datasets() -> list[str]:
    return name_problems("dataset", ((name, dataset_problem(name)) for name in list_datasets())) + damage_in_corpora()


def damage_in_corpora() -> list[str]:
    return name_problems("job", ((kind, corpus_job(kind).damage()) for kind in ("tokenize", "loader")))


def run_problem(name: str) -> str | None:
    """Return what is wrong with a run, if anything."""
    return problem_of(lambda: _check_run(load_run(name)))


def damage_in_runs() -> list[str]:
    return name_problems("run", ((run.name, run_problem(run.name)) for run in list_runs()))


def _check_run(run: Run) -> None:
    run.config()
    training_jobs.job_of(run).stored_state()
    for folder in run.checkpoints.folders():
        _check_checkpoint(folder)
    check_whole(run.folder.glob("*.safetensors"), "Resuming the run makes it again.")
    samples = [path for path in run.folder.glob("samples/*/[!.]*") if path.suffix in (".wav", ".png")]
    check_whole(samples, "It is only a sample, and can be deleted.")
    if run.metrics.is_cut() and not training_jobs.job_of(run).is_active():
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


def chapter_problem(name: str) -> str | None:
    """Return what is wrong with a chapter, if anything."""
    return problem_of(lambda: _check_chapter(store.chapter_folder(name)))


def damage_in_chapters() -> list[str]:
    return name_problems("chapter", ((name, chapter_problem(name)) for name in store.list_chapters()))


def _check_chapter(folder: Path) -> None:
    from engine.jobs import chapter_jobs
    from engine.speech.finished_files import read_finished

    check_once(_check_plan, folder / store.PLAN)
    job = chapter_jobs.job_of(folder.name)
    job.stored_state()
    check_whole(folder.glob("voices/*.safetensors"), "Its sentences still play, but it cannot speak new ones.")
    files = folder / "files"
    if not job.is_active() and read_finished(files) is None and files.is_dir():
        raise SwaraError("Its finished files are damaged. Make them again.")


def _check_plan(path: Path) -> None:
    store.read_chapter(path.parent)


def comparison_problem(number: int) -> str | None:
    """Return what is wrong with a comparison, if anything. A damaged copy of its votes is written again."""
    return problem_of(lambda: _check_comparison(number))


def damage_in_comparisons() -> list[str]:
    from engine.evaluation.comparison import list_comparisons

    return name_problems("comparison", ((title, comparison_problem(number)) for title, number in list_comparisons()))


def _check_comparison(number: int) -> None:
    from engine.evaluation.comparison import load_comparison
    from engine.evaluation.store import mend_copy
    from engine.jobs import comparison_jobs

    comparison = load_comparison(number)
    mend_copy(number, comparison.title)
    comparison_jobs.job_of(comparison).stored_state()
    check_whole(comparison.damaged_files(), "Resume makes takes and pictures again.")


_FINDERS = {
    "voice": damage_in_voices,
    "chapter": damage_in_chapters,
    "dataset": damage_in_datasets,
    "run": damage_in_runs,
    "comparison": damage_in_comparisons,
}


def find_damage(kind: str) -> list[str]:
    """Return a sentence for each damaged voice, chapter, dataset, run or comparison."""
    return _FINDERS[kind]()
