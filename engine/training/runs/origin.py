"""Where a run's weights come from: its own newest checkpoint, the Hub's, a named one, or nowhere."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import MODEL, Checkpoint, read_checkpoint
from engine.corpus.loading.selection import NO_STRANGERS
from engine.errors import SwaraError
from engine.models.registry import open_checkpoint
from engine.runtime.progress import Progress
from engine.runtime.settings import offered
from engine.training.config import LENGTHS, TrainConfig, load_preset
from engine.training.runs.folder import Run
from engine.training.tasks.registry import TASKS

_OF_THE_MACHINE = {
    "data_dir", "init_from", "vocoder_from", "resume", "batch_size", "batch_frames", "precision", "num_workers",
    "compile", "gradient_checkpointing", "push_to_hub", "hf_repo",
}  # fmt: skip


def find_origin(
    run: Run, config: TrainConfig, backup: Backup | None, progress: Progress, say: Callable[[str], None]
) -> tuple[Checkpoint | None, bool]:
    """Return the checkpoint, and whether the run goes on from it rather than only starting from its weights.

    A run that comes back from its backup has its settings stored anew.
    """
    checkpoint = run.checkpoints.newest_healthy(say, progress)
    if checkpoint is None and config.resume not in ("auto", "none"):
        checkpoint = read_checkpoint(Path(config.resume))
        checkpoint.verify()
        if not checkpoint.manifest.training:
            raise SwaraError(f"{config.resume} was published without its optimisers. Start from it with --init_from.")
    if checkpoint is None and config.resume == "auto" and backup:
        checkpoint = backup.restore(progress)
        if checkpoint and checkpoint.manifest.task == config.task:
            run.store(inherit_settings(config, checkpoint))
    if checkpoint:
        check_task(checkpoint, config)
        say(f"Resuming from {checkpoint.folder}.")
        return checkpoint, True
    checkpoint = starting_checkpoint(config, progress, lambda message: None)  # The plan has said its licence.
    if checkpoint is None:
        return None, False
    checkpoint.verify(MODEL)
    say(f"Starting from the weights of {checkpoint.label}.")
    return checkpoint, False


def expected_origin(
    run: Run, config: TrainConfig, progress: Progress, say: Callable[[str], None]
) -> tuple[Checkpoint | None, bool]:
    """Return what `find_origin` will, without checking any tensors, changing the run or asking for its backup."""
    if config.resume not in ("auto", "none"):
        checkpoint = read_checkpoint(Path(config.resume))
        check_task(checkpoint, config)
        return checkpoint, True
    if config.resume == "auto" and (own := run.checkpoints.readable()):
        return own[-1], True
    return starting_checkpoint(config, progress, say), False


def starting_checkpoint(config: TrainConfig, progress: Progress, say: Callable[[str], None]) -> Checkpoint | None:
    """Return the checkpoint of `init_from`, which is fetched if need be."""
    if not config.init_from:
        if TASKS[config.task].is_pretrained:
            raise SwaraError(f"{config.task} fine-tunes a checkpoint. Name one with --init_from.")
        return None
    checkpoint = open_checkpoint(config.init_from, progress, say)
    check_task(checkpoint, config)
    return checkpoint


def with_strangers_of(config: TrainConfig, training: dict[str, Any]) -> TrainConfig:
    """Return the config with the held-out speakers of a checkpoint's run. One that names none has heard them all."""
    return dataclasses.replace(config, strangers=training.get("config", {}).get("strangers") or NO_STRANGERS)


def inherit_settings(config: TrainConfig, checkpoint: Checkpoint) -> TrainConfig:
    """Return the config of a run that has come back from its backup, with the data and the settings that it had.

    What the user has chosen over the preset stays, and so does all that depends on the machine.
    """
    earlier = checkpoint.manifest.training["config"]
    inherited = {name: earlier.get(name, "") for name in ("known_clips", "known_speaker")}
    if Path(earlier["preset"]).name == Path(config.preset).name:
        preset = load_preset(config.preset)
        names = [field.name for field in offered(TrainConfig) if field.name in earlier.keys() - _OF_THE_MACHINE]
        if any(getattr(config, name) != getattr(preset, name) for name in LENGTHS):
            names = [name for name in names if name not in LENGTHS]
        inherited |= {name: earlier[name] for name in names if getattr(config, name) == getattr(preset, name)}
        inherited["options"] = dataclasses.asdict(TASKS[config.task].options(**earlier["options"]))  # type: ignore[call-overload]
    return dataclasses.replace(config, **inherited)


def check_task(checkpoint: Checkpoint, config: TrainConfig) -> None:
    """Refuse a checkpoint of another task than the run's."""
    if checkpoint.manifest.task != config.task:
        raise SwaraError(
            f"{checkpoint.folder} is a {checkpoint.manifest.task} checkpoint, and this run trains {config.task}. "
            "Choose a matching preset."
        )


def check_same_model(stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Refuse a checkpoint whose description of its model is not the run's, and name the first difference."""
    for key in sorted(stored.keys() | wanted.keys()):
        if stored.get(key) != wanted.get(key):
            raise SwaraError(
                f"The checkpoint is of another model: {key} is {str(stored.get(key))[:80]} there and "
                f"{str(wanted.get(key))[:80]} here. Use the settings that it was made with, or start a new run."
            )


def inherit_plan(config: TrainConfig, training: dict[str, Any]) -> TrainConfig:
    """Return the config with the batch size and the budget in steps that the checkpoint's run worked out.

    They must hold on another machine too, or the schedule and the data's order would change.
    """
    earlier = training["config"]
    if not (config.batch_size or config.batch_frames):
        config = dataclasses.replace(
            config, batch_size=earlier["batch_size"], batch_frames=earlier.get("batch_frames", 0)
        )
    budget_steps = config.budget_steps
    if not budget_steps and earlier["max_minutes"] == config.max_minutes:
        budget_steps = earlier["budget_steps"]
    return dataclasses.replace(config, budget_steps=budget_steps)
