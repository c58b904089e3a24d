"""Brings a run to the moment before its next step: the task, the weights, and a batch that fits."""

import dataclasses
from collections.abc import Callable
from typing import Any

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import MODEL, TRAINING, Checkpoint
from engine.errors import SwaraError
from engine.runtime.device import is_out_of_memory, reuse_freed_memory
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.training.config import TrainConfig
from engine.training.hardware import Hardware, use_tf32
from engine.training.learner import Learner
from engine.training.loader import largest_batch
from engine.training.runs.folder import Run
from engine.training.runs.origin import Place, check_same_model, find_origin, inherit_plan
from engine.training.task import Setup, Task


@dataclasses.dataclass(frozen=True)
class Start:
    config: TrainConfig  # With nothing left automatic.
    task: Task
    learner: Learner
    place: Place


def start_up(
    run: Run,
    make_task: Callable[[Setup], Task],
    ranks: Ranks,
    backup: Backup | None,
    progress: Progress,
    say: Callable[[str], None],
) -> Start:
    checkpoint: Checkpoint | None = None

    def choose() -> tuple[dict[str, Any], dict[str, Any] | None, bool]:
        nonlocal checkpoint
        config = run.config()
        checkpoint, goes_on = find_origin(run, config, backup, say)
        return dataclasses.asdict(config), dataclasses.asdict(checkpoint.manifest) if checkpoint else None, goes_on

    stored, manifest, goes_on = ranks.decide(choose)
    config, hardware = TrainConfig(**stored), Hardware.of(ranks.device)
    use_tf32()
    reuse_freed_memory()
    folder = run.folder if ranks.is_first else None
    task = _on_every_rank(
        ranks, lambda: make_task(Setup(config, ranks.device, folder, manifest and manifest["model"], progress, say))
    )
    tensors = checkpoint.tensors(TRAINING if goes_on else MODEL) if checkpoint else {}
    tensors = ranks.share_tensors(tensors)
    if manifest and not goes_on:
        task.start_from(tensors)

    precision = ranks.decide(lambda: hardware.precision(config.precision))
    learner, place = Learner(task.phases, ranks, precision, config.seed, config.ema_decay), Place()
    if goes_on:
        check_same_model(manifest["model"], task.model)
        learner.load(tensors, manifest["training"]["scalers"])
        config, place = inherit_plan(config, manifest["training"]), Place.of(manifest["training"])
    del tensors

    wanted = config.batch_size or ranks.decide(lambda: hardware.batch_size(config.task_options().batch_scale))
    progress(0.0, "Trying the largest batch")
    batch_size = fitting_batch_size(wanted, ranks, lambda size: learner.rehearse(largest_batch(task, size)))
    if batch_size < wanted:
        say(f"A batch of {wanted} does not fit in memory, so it is {batch_size}. --grad_accum can make up for that.")
    config = dataclasses.replace(
        config,
        batch_size=batch_size,
        precision=precision,
        num_workers=hardware.num_workers(config.num_workers, ranks.num_local),
    )
    devices = f"{ranks.world_size} ranks of {hardware.name}" if ranks.world_size > 1 else hardware.name
    count = sum(value.numel() for value in learner.weights.values())
    say(f"Training {count / 1e6:.1f}M parameters on {devices}, in {precision}, with batches of {batch_size}.")
    return Start(config, task, learner, place)


def fitting_batch_size(wanted: int, ranks: Ranks, rehearse: Callable[[int], None]) -> int:
    """Shrink the batch by a quarter until it fits on every rank."""
    size = wanted
    while size > 1:  # One clip cannot shrink, and the first step shows whether it fits.
        try:
            rehearse(size)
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
    """The first rank fills the caches and the others then read them. If one fails, none is left waiting."""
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
