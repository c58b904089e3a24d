"""A run knows its dataset by its clips, and keeps its speaker."""

import ast
import dataclasses
import re
from contextlib import suppress
from pathlib import Path

from engine.corpus.dataset import NAME_PREFIX, Dataset, by_name, list_datasets, load_dataset, names_dataset
from engine.corpus.importing.sources import name_dataset
from engine.corpus.loading.selection import choose_speaker
from engine.corpus.long_recordings.recordings import manifests_of
from engine.corpus.queries import sample_clips, speakers_of_sample
from engine.errors import SwaraError
from engine.training.config import TrainConfig
from engine.training.runs.folder import Run
from engine.training.tasks.registry import TASKS


def speaker_of(dataset: Dataset, config: TrainConfig) -> str | None:
    """Return the one speaker that a run trains on, if it has one. Refuse a dataset that it did not begin on."""
    known = speakers_of_sample(dataset, config.known_clips) if config.known_clips else None
    if known is not None and not known:
        raise SwaraError(
            f"{dataset.name} does not have the clips that this run was trained on. Restore that dataset from the bin, "
            "or give its new place with --data_dir. For other recordings, start a new run with --init_from."
        )
    if not (config.speaker or TASKS[config.task].one_speaker):
        return None
    if not known or not config.known_speaker:
        return choose_speaker(dataset, config.speaker or config.known_speaker)
    speaker = config.known_speaker if config.known_speaker in known else known.most_common(1)[0][0]  # Or renamed.
    if config.speaker not in ("", config.known_speaker, speaker):
        raise SwaraError(f"This run has learned {speaker!r}. For {config.speaker!r}, start a new run.")
    return choose_speaker(dataset, speaker)


def with_known_data(config: TrainConfig) -> TrainConfig:
    """Return the config with a record of the clips and the speaker that it trains on. Its dataset is up to date."""
    if manifests_of(by_name(config.data_dir)):
        return config
    dataset = name_dataset(by_name(config.data_dir))
    speaker = speaker_of(dataset, config)
    config = dataclasses.replace(config, known_clips=sample_clips(dataset, speaker), known_speaker=speaker or "")
    return dataclasses.replace(config, speaker=config.known_speaker) if config.speaker else config


def with_dataset_found(config: TrainConfig) -> TrainConfig:
    """Return the config with the dataset that has its clips, if that has moved or has come back under another name."""
    is_path = Path(config.data_dir).is_absolute() and Path(config.data_dir).exists()
    if not config.known_clips or is_path:
        return config
    holders = []
    for name in list_datasets():
        with suppress(SwaraError):
            dataset = load_dataset(name)
            if speakers_of_sample(dataset, config.known_clips):
                holders.append(dataset)
    if not holders or any(names_dataset(config.data_dir, dataset) for dataset in holders):
        return config
    return dataclasses.replace(config, data_dir=NAME_PREFIX + holders[0].name)


def with_logged_speaker(run: Run, config: TrainConfig) -> TrainConfig:
    """Return the config with the speaker that the run began with. For a config of version 1, the log has that."""
    if config.known_clips or config.speaker or not TASKS[config.task].one_speaker:
        return config
    with suppress(OSError, SyntaxError):
        log = (run.folder / "log.txt").read_text(encoding="utf-8", errors="replace")
        if said := re.search(r"""speakers\. ('.*'|".*") has the most speech and is used""", log):
            return dataclasses.replace(config, known_speaker=str(ast.literal_eval(said[1])))
    return config
