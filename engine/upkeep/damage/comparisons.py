"""Damage in comparisons."""

from engine.evaluation.comparison import list_comparisons, load_comparison
from engine.evaluation.store import mend_copy
from engine.jobs.comparison_jobs import job_of
from engine.upkeep.damage.checks import check_whole, name_problems, problem_of


def comparison_problem(number: int) -> str | None:
    """Return what is wrong with a comparison, if anything. A damaged copy of its votes is written again."""
    return problem_of(lambda: _check_comparison(number))


def damage_in_comparisons() -> list[str]:
    return name_problems("comparison", ((title, comparison_problem(number)) for title, number in list_comparisons()))


def _check_comparison(number: int) -> None:
    comparison = load_comparison(number)
    mend_copy(number, comparison.title)
    job_of(comparison).stored_state()
    check_whole(comparison.damaged_files(), "Resume makes takes and pictures again.")
