"""Finds the damage in one kind of thing, given by its name."""

from engine.upkeep.damage.chapters import damage_in_chapters
from engine.upkeep.damage.comparisons import damage_in_comparisons
from engine.upkeep.damage.datasets import damage_in_datasets
from engine.upkeep.damage.runs import damage_in_runs
from engine.upkeep.damage.voices import damage_in_voices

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
