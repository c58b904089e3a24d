"""Damage in saved voices, their refinements and their aliases."""

import functools
from pathlib import Path

from engine.jobs.refinements import Refinement, list_refinements
from engine.models.registry import model_of
from engine.models.voice import read_voice
from engine.upkeep.damage.checks import check_once, check_whole, name_problems, problem_of
from engine.voices import aliases, library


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
