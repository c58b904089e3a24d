"""From a config to its task. Each task is imported only when it is wanted, with the code of its own models."""

from collections.abc import Sequence

from engine.corpus.features import MEL, WAVEFORM, Feature
from engine.training.config import TrainConfig
from engine.training.task import Setup, Task


def make_task(setup: Setup) -> Task:
    """Build the task that the run's config names."""
    name = setup.config.task
    if name == "flow":
        from engine.training.tasks.flow.task import FlowTask

        return FlowTask(setup)
    if name == "f5":
        from engine.training.tasks.f5.task import F5Task

        return F5Task(setup)
    if name == "vocoder":
        from engine.training.tasks.vocoder.task import VocoderTask

        return VocoderTask(setup)
    if name == "ctc":
        from engine.training.tasks.ctc.task import CtcTask

        return CtcTask(setup)
    from engine.training.tasks.finetune.task import from_dataset

    return from_dataset(setup)


def task_inputs(config: TrainConfig) -> tuple[Sequence[Feature], str | None]:
    """Return the features that a config's task reads, and how it spells transcripts, so that both can be cached."""
    if config.task == "flow":
        from engine.training.tasks.flow.task import flow_features

        return flow_features(config), config.task_options().spelling
    if config.task == "f5":
        from engine.training.tasks.f5.task import FEATURES, SPOKEN

        return FEATURES, SPOKEN
    if config.task == "ctc":
        from engine.training.tasks.ctc.task import LETTERS, encoder_feature

        return [encoder_feature(config.task_options().encoder)], LETTERS
    return (MEL, WAVEFORM) if config.task == "vocoder" else (), None
