"""Brings a run to the moment before its next step: the task, the weights, and a batch that fits."""

import dataclasses
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import MODEL, TRAINING, Checkpoint
from engine.corpus.loading.sampler import Position
from engine.errors import SwaraError
from engine.runtime.device import is_out_of_memory, reuse_freed_memory
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.storage.stored_json import check_shape
from engine.training.config import TrainConfig
from engine.training.hardware import Hardware, use_tf32
from engine.training.learner import Learner
from engine.training.loader import largest_batch
from engine.training.runs.folder import Run
from engine.training.runs.origin import check_same_model, find_origin, inherit_plan
from engine.training.task import Setup, Task


# MERGED trainer_state: How far a run has come, as its checkpoints store it.
@dataclass
class TrainerState:
    """With the weights and optimisers, this is all that the next step depends on. The fields' names are stored."""

    run_id: str = field(default_factory=lambda: secrets.token_hex(4))
    step: int = 0
    position: Position = field(default_factory=Position)
    elapsed_s: float = 0.0
    first_loss: float | None = None
    best_loss: float | None = None


@dataclasses.dataclass(frozen=True)
class PreparedRun:
    """All that the loop needs to take its next step."""

    config: TrainConfig  # With nothing left automatic.
    task: Task
    learner: Learner
    state: TrainerState


def prepare_run(
    run: Run,
    make_task: Callable[[Setup], Task],
    ranks: Ranks,
    backup: Backup | None,
    progress: Progress,
    say: Callable[[str], None],
) -> PreparedRun:
    """Build the task on every rank, load the checkpoint that the run resumes or starts from, and settle its config."""
    checkpoint: Checkpoint | None = None  # Only the first rank opens it, and shares what it holds.

    def read_run() -> tuple[dict[str, Any], dict[str, Any] | None, bool]:
        nonlocal checkpoint
        checkpoint, resumes = find_origin(run, run.config(), backup, say)
        manifest = dataclasses.asdict(checkpoint.manifest) if checkpoint else None
        return dataclasses.asdict(run.config()), manifest, resumes

    stored_config, manifest, resumes = ranks.decide(read_run)
    config = TrainConfig(**stored_config)
    hardware = Hardware.of(ranks.device)
    use_tf32()
    reuse_freed_memory()
    folder = run.folder if ranks.is_first else None
    origin = manifest["model"] if manifest else None
    setup = Setup(config, ranks.device, folder, origin, progress, say)
    task = _on_every_rank(ranks, lambda: make_task(setup))

    tensors = {}
    if checkpoint:
        tensors = checkpoint.tensors(TRAINING if resumes else MODEL)
    tensors = ranks.share_tensors(tensors)
    if manifest and not resumes:
        task.start_from(tensors)
    precision = ranks.decide(lambda: hardware.precision(config.precision))
    learner = Learner(task.phases, ranks, precision, config.seed, config.ema_decay)
    state = TrainerState()
    if resumes:
        check_same_model(manifest["model"], task.model)
        learner.load(tensors, manifest["training"]["scalers"])
        config = inherit_plan(config, manifest["training"])
        state = check_shape(TrainerState, manifest["training"], "The checkpoint's trainer state")
    del tensors  # The trial batch must find the memory that a step will have.

    wanted = config.batch_size or ranks.decide(lambda: hardware.batch_size(config.task_options().batch_scale))
    progress(0.0, "Trying the largest batch")
    batch_size = fitting_batch_size(wanted, ranks, lambda size: learner.dry_run(largest_batch(task, size)))
    if batch_size < wanted:
        say(f"A batch of {wanted} does not fit in memory, so it is {batch_size}. --grad_accum can make up for that.")
    num_workers = hardware.num_workers(config.num_workers, ranks.num_local)
    config = dataclasses.replace(config, batch_size=batch_size, precision=precision, num_workers=num_workers)

    devices = f"{ranks.world_size} ranks of {hardware.name}" if ranks.world_size > 1 else hardware.name
    millions = sum(value.numel() for value in learner.weights.values()) / 1e6
    say(f"Training {millions:.1f}M parameters on {devices}, in {precision}, with batches of {batch_size}.")
    return PreparedRun(config, task, learner, state)


def fitting_batch_size(wanted: int, ranks: Ranks, dry_run: Callable[[int], None]) -> int:
    """Shrink the batch by a quarter until it fits on every rank."""
    size = wanted
    while size > 1:  # One clip cannot shrink, and the first step shows whether it fits.
        try:
            dry_run(size)
            too_large = False
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            too_large = True
        if not ranks.anyone(too_large):
            break
        size = size * 3 // 4
    return size


def _on_every_rank(ranks: Ranks, make: Callable[[], Task]) -> Task:
    """Build the task on the first rank, which fills the caches, and then on the others, which read them.

    If one rank fails, none is left waiting.
    """
    made: list[Task] = []
    ranks.decide(lambda: made.append(make()))
    try:
        task = made[0] if made else make()
    except SwaraError:
        ranks.anyone(True)
        raise
    if ranks.anyone(False):
        raise SwaraError("Another rank could not prepare its data. Its own output names the cause.")
    return task
