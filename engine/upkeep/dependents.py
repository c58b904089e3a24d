"""Says what needs a voice, a dataset or a run, before that is deleted."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engine.corpus.dataset import Dataset, dataset_folder, load_dataset, names_dataset
from engine.errors import SwaraError
from engine.jobs.refinements import refinement_of
from engine.models.registry import needs_checkpoint
from engine.storage.workspace import name_key
from engine.text.quoting import in_series
from engine.training.config import TrainConfig
from engine.training.runs.folder import Run, list_runs, load_run
from engine.voices import aliases, library

_CHECKPOINT_SETTINGS = ("init_from", "vocoder_from", "resume")


def needs_of_dataset(name: str) -> list[str]:
    """Return a sentence on the runs that train on a dataset, if any do."""
    runs = [run.name for run in runs_on_dataset(name)]
    if not runs:
        return []
    return [f"{_named('run', runs)} on it. Without it, training cannot go on with the same clips and edits."]


def runs_on_dataset(name: str) -> list[Run]:
    """Return the runs whose data is a dataset, by whichever of its names."""
    dataset = Dataset(dataset_folder(name), "")
    with suppress(SwaraError):  # A damaged dataset is still known by its name.
        dataset = load_dataset(name)
    return [run for run, config in run_configs() if names_dataset(config.data_dir, dataset)]


def runs_on_run(run: Run) -> list[Run]:
    """Return the other runs that take their starting weights or their vocoder from a run's checkpoints."""
    others = []
    for other, config in run_configs():
        paths = [Path(getattr(config, setting)) for setting in _CHECKPOINT_SETTINGS]
        if other != run and any(path.is_relative_to(run.folder.resolve()) for path in paths):
            others.append(other)
    return others


def needs_of_run(name: str) -> list[str]:
    """Return a sentence on the voices that speak with a run's checkpoints, and one on the runs that build on them."""
    run = load_run(name)
    sentences = []
    if voices := voices_speaking_with({checkpoint.weights_hash for checkpoint in run.checkpoints.readable()}):
        sentences.append(f"{_named('voice', voices)} on its checkpoints, and cannot speak without them.")
    if others := [other.name for other in runs_on_run(run)]:
        sentences.append(f"{_named('run', others)} on its checkpoints, for weights to start from or a vocoder.")
    return sentences


def needs_of_voice(name: str) -> list[str]:
    """Return a sentence on each thing that would go or change with a voice."""
    sentences = []
    if refinement_of(name):
        sentences.append("Its refinement is discarded with it.")
    if own := aliases.aliases_of(library.saved_name(name) or name):
        sentences.append(f"Speech clients that ask for {in_series(own)} get a starting voice in its place.")
    return sentences


def voices_speaking_with(weights_hashes: set[str]) -> list[str]:
    """Return the names of the saved voices that need a checkpoint with any of these weights."""
    names = []
    for entry in library.list_voices():
        with suppress(SwaraError):
            voice = library.load_voice(entry.name) if entry.origin == "saved" else None
            if voice and needs_checkpoint(voice) and voice.base.weights_hash in weights_hashes:
                names.append(voice.name)
    return names


def run_configs() -> Iterator[tuple[Run, TrainConfig]]:
    """Yield the runs whose settings can be read, with those."""
    for run in list_runs():
        with suppress(SwaraError):
            yield run, run.config()


def _named(noun: str, names: list[str]) -> str:
    """Return 'The run a depends' or 'The runs a and b depend'."""
    listed = in_series(sorted(names, key=name_key), "and")
    return f"The {noun} {listed} depends" if len(names) == 1 else f"The {noun}s {listed} depend"
