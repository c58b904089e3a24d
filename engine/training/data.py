"""The dataset that a run names, and the clips of it that its task can use."""

from collections.abc import Callable

from engine.corpus.dataset import Dataset
from engine.corpus.importing import open_dataset
from engine.corpus.selection import Selection, select_clips, speaker_seconds
from engine.errors import SwaraError
from engine.progress import Progress
from engine.training.config import TrainConfig
from engine.training.tasks.catalogue import TASKS


def open_data(config: TrainConfig, progress: Progress, say: Callable[[str], None]) -> tuple[Dataset, Selection]:
    if not config.data_dir.strip():
        raise SwaraError("A new run needs a dataset. Choose one, or give --data_dir.")
    dataset, entry = open_dataset(config.data_dir, progress), TASKS[config.task]
    speakers, speaker = speaker_seconds(dataset), config.speaker or None
    if speaker is not None and speaker not in speakers:
        known = ", ".join(list(speakers)[:20]) + ", ..." * (len(speakers) > 20)
        raise SwaraError(f"{dataset.name} has no clips to train on by {speaker!r}. Its speakers are: {known}.")
    if speaker is None and entry.one_speaker and len(speakers) > 1:
        speaker = next(iter(speakers))
        say(
            f"{config.task} learns one voice, and {dataset.name} has {len(speakers):,} speakers. {speaker!r} has the "
            "most speech and is used. The speaker setting chooses another."
        )
    selection = select_clips(dataset, config.max_clip_s, speaker=speaker, languages=entry.languages)
    say(selection.describe())
    return dataset, selection
