"""Where a run's weights come from: its own newest checkpoint, the Hub's, a named one, or nowhere."""

import dataclasses
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import MODEL, Checkpoint, read_checkpoint
from engine.corpus.loading.sampler import Position
from engine.errors import SwaraError
from engine.training.config import TrainConfig
from engine.training.runs.folder import Run


@dataclass
class Place:
    """How far a run has come. With the weights and optimisers, it is all that the next step depends on."""

    run_id: str = field(default_factory=lambda: secrets.token_hex(4))
    step: int = 0
    position: Position = field(default_factory=Position)
    elapsed_s: float = 0.0
    first_loss: float | None = None
    best_loss: float | None = None

    @classmethod
    def of(cls, training: dict[str, Any]) -> "Place":
        stored = {part.name: training[part.name] for part in dataclasses.fields(cls)}
        stored["position"] = Position(*stored["position"])
        return cls(**stored)


def find_origin(
    run: Run, config: TrainConfig, backup: Backup | None, say: Callable[[str], None]
) -> tuple[Checkpoint | None, bool]:
    """Return the checkpoint, and whether the run goes on from it rather than only starting from its weights."""
    checkpoint = run.checkpoints.newest_healthy(say)
    if checkpoint is None and config.resume not in ("auto", "none"):
        checkpoint = read_checkpoint(Path(config.resume))
        checkpoint.verify()
        if not checkpoint.manifest.training:
            raise SwaraError(f"{config.resume} was published without its optimisers. Start from it with --init_from.")
    if checkpoint is None and config.resume == "auto" and backup:
        checkpoint = backup.restore()
    if checkpoint:
        check_task(checkpoint, config)
        say(f"Resuming from {checkpoint.folder}.")
        return checkpoint, True
    if not config.init_from:
        return None, False
    checkpoint = read_checkpoint(Path(config.init_from))
    check_task(checkpoint, config)
    checkpoint.verify(MODEL)
    say(f"Starting from the weights of {checkpoint.label}.")
    return checkpoint, False


def check_task(checkpoint: Checkpoint, config: TrainConfig) -> None:
    if checkpoint.manifest.task != config.task:
        raise SwaraError(
            f"{checkpoint.folder} is a {checkpoint.manifest.task} checkpoint, and this run trains {config.task}. "
            "Choose a matching preset."
        )


def check_same_model(stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    for key in sorted(key for key in stored.keys() | wanted.keys() if stored.get(key) != wanted.get(key)):
        raise SwaraError(
            f"The checkpoint is of another model: {key} is {str(stored.get(key))[:80]} there and "
            f"{str(wanted.get(key))[:80]} here. Use the settings that it was made with, or start a new run."
        )


def inherit_plan(config: TrainConfig, training: dict[str, Any]) -> TrainConfig:
    """What was worked out once holds on another machine too, or the schedule and the data's order would change."""
    earlier = training["config"]
    same_budget = earlier["max_minutes"] == config.max_minutes
    return dataclasses.replace(
        config,
        batch_size=config.batch_size or earlier["batch_size"],
        budget_steps=config.budget_steps or (earlier["budget_steps"] if same_budget else 0),
    )
