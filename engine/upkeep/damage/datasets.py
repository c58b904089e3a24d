"""Damage in datasets, and in the jobs on large corpora."""

from engine.corpus.dataset import list_datasets, load_dataset
from engine.jobs.corpus_jobs import corpus_job
from engine.jobs.dataset_jobs import job_named
from engine.upkeep.damage.checks import name_problems, problem_of


def dataset_problem(name: str) -> str | None:
    """Return what is wrong with a dataset, if anything. Opening it mends a damaged index."""
    return problem_of(lambda: load_dataset(name)) or job_named(name).damage()


def damage_in_datasets() -> list[str]:
    return name_problems("dataset", ((name, dataset_problem(name)) for name in list_datasets())) + damage_in_corpora()


def damage_in_corpora() -> list[str]:
    return name_problems("job", ((kind, corpus_job(kind).damage()) for kind in ("tokenize", "loader")))
