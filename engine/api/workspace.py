"""Listing, renaming, deleting and restoring what the workspace holds.

In every listing, `problem` says how a thing is damaged, and is None if it is whole.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from engine.api.calls import entry_point, warn
from engine.corpus import dataset as datasets
from engine.errors import SwaraError
from engine.jobs import training_jobs
from engine.storage import bin
from engine.storage.workspace import name_key
from engine.text.quoting import in_series
from engine.training.runs import folder as runs

BinKind = Literal["voice", "chapter", "dataset", "run", "comparison"]


@dataclass(frozen=True)
class VoiceInfo:
    name: str
    origin: str  # "saved", "starting" or "stock"
    aliases: list[str]
    problem: str | None


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    path: Path | None
    num_clips: int | None
    duration_s: float | None  # Of the usable clips.
    problem: str | None


@dataclass(frozen=True)
class RunInfo:
    name: str
    status: str
    step: int
    checkpoints: list[Path]
    message: str
    problem: str | None


@dataclass(frozen=True)
class ChapterInfo:
    name: str
    num_sentences: int | None
    num_spoken: int | None
    problem: str | None


@dataclass(frozen=True)
class BinnedInfo:
    name: str
    kind: str
    deleted_at: str  # ISO 8601, in UTC


@entry_point
def list_voices() -> list[VoiceInfo]:
    """Return the saved voices, and then the built-in ones. `load_voice` takes their names."""
    from engine.upkeep.damage import damage_beside_voices, voice_problems
    from engine.voices import library

    problems = voice_problems()
    listed = [
        VoiceInfo(x.name, x.origin, library.aliases_of(x.name), problems.get(x.name)) for x in library.list_voices()
    ]
    warn(damage_beside_voices())
    return listed


@entry_point
def list_datasets() -> list[DatasetInfo]:
    """Return the workspace's datasets. `open_dataset` takes their names."""
    from engine.corpus.summary import summarise
    from engine.upkeep.damage import damage_in_corpora, dataset_problem

    warn(damage_in_corpora())
    listed = []
    for name in datasets.list_datasets():
        problem = dataset_problem(name)
        try:
            dataset = datasets.load_dataset(name)
            totals = summarise(dataset)
            listed.append(DatasetInfo(name, dataset.source, totals.num_clips, round(totals.total_s, 3), problem))
        except SwaraError as error:
            listed.append(DatasetInfo(name, None, None, None, str(error)))
    return listed


@entry_point
def list_runs() -> list[RunInfo]:
    """Return the training runs. `Run` takes their names."""
    from engine.upkeep.damage import run_problem

    found = map(training_jobs.summarise, runs.list_runs())
    return [RunInfo(x.name, x.state.status, x.step, x.checkpoints, x.state.message, run_problem(x.name)) for x in found]


@entry_point
def list_chapters() -> list[ChapterInfo]:
    """Return the chapters, books and dubs whose takes are kept."""
    from engine.speech.chapters import store
    from engine.upkeep.damage import chapter_problem

    listed = []
    for name in store.list_chapters():
        problem = chapter_problem(name)
        try:
            chapter = store.read_chapter(store.chapter_folder(name))
        except SwaraError:
            listed.append(ChapterInfo(name, None, None, problem))
            continue
        problem = problem or chapter.describe_damage()
        num_sentences = len(chapter.plan.lines)
        listed.append(ChapterInfo(name, num_sentences, num_sentences - len(chapter.missing()), problem))
    return listed


@entry_point
def rename(kind: Literal["voice", "dataset", "run"], name: str, new_name: str) -> str:
    """Rename a stored thing that is not in use, and return its new name. Runs and aliases that refer to it follow."""
    if kind == "voice":
        from engine.jobs.refinements import rename_voice

        return rename_voice(name, new_name)
    from engine.upkeep.moving import rename_dataset, rename_run

    return (rename_dataset if kind == "dataset" else rename_run)(name, new_name)


@entry_point
def delete(kind: Literal["voice", "dataset", "run", "chapter"], name: str) -> None:
    """Move a stored thing that is not in use to the bin. What depended on it comes as warnings."""
    if kind == "chapter":
        from engine.jobs.chapter_jobs import remove_chapter

        remove_chapter(name)
        return
    from engine.upkeep import removing

    find_needs, remove = {
        "voice": (removing.needs_of_voice, removing.remove_voice),
        "dataset": (removing.needs_of_dataset, removing.remove_dataset),
        "run": (removing.needs_of_run, removing.remove_run),
    }[kind]
    needs = find_needs(name)
    remove(name)
    warn(needs)


@entry_point
def list_bin() -> list[BinnedInfo]:
    """Return what is in the bin, the newest first."""
    return [_binned_info(binned, binned.name) for binned in bin.list_bin()]


@entry_point
def restore(name: str, kind: BinKind | None = None) -> BinnedInfo:
    """Bring back the last thing of this name from the bin, and return it. If its name is taken, it gets a number."""
    from engine.upkeep import moving

    binned = _in_bin(name, kind)[0]
    return _binned_info(binned, moving.restore(binned))


@entry_point
def empty_bin(name: str | None = None, kind: BinKind | None = None) -> int:
    """Delete for good all that is in the bin, or what has this name or kind, and return how many things that was."""
    chosen = bin.list_bin(kind) if name is None else _in_bin(name, kind)
    for binned in chosen:
        bin.delete_for_good(binned)
    return len(chosen)


def _binned_info(binned: bin.Binned, name: str) -> BinnedInfo:
    return BinnedInfo(name, binned.kind, datetime.fromtimestamp(binned.deleted_at, UTC).isoformat(timespec="seconds"))


def _in_bin(name: str, kind: str | None) -> list[bin.Binned]:
    """Return what has this name in the bin, the newest first. It must be of one kind."""
    found = [binned for binned in bin.list_bin(kind) if name_key(binned.name) == name_key(name)]
    if not found:
        raise SwaraError(f"The bin has no {kind or 'thing'} called {name!r}. `swara bin list` shows what it has.")
    kinds = sorted({binned.kind for binned in found})
    if len(kinds) > 1:
        raise SwaraError(f"The bin has a {in_series(kinds, 'and a')} called {name!r}. Say which with --kind.")
    return found
