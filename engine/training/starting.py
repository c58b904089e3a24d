"""Sets a run up for its next step: builds the task, loads or resumes the weights, and finds a batch that fits."""

import dataclasses
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import MODEL, TRAINING, Checkpoint
from engine.corpus.loading.sampler import REFERENCE_FRAMES, Position
from engine.errors import SwaraError
from engine.runtime.device import is_out_of_memory, reuse_all_freed_memory
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.storage.stored_json import check_shape
from engine.training.config import TrainConfig
from engine.training.fast_path import FastPath, candidate_paths, choose_path
from engine.training.hardware import Hardware
from engine.training.learner import Learner
from engine.training.loader import first_batch, largest_batch
from engine.training.runs.folder import Run
from engine.training.runs.origin import check_same_model, find_origin, inherit_plan, with_strangers_of
from engine.training.task import Setup, Task
from engine.training.tasks.registry import TASKS

_MIN_BATCHES_PER_EPOCH = 16  # A small corpus gets smaller batches, or they would be mostly padding.
_COMPARED_CLIPS = 8  # The plain path may not have the memory for a whole batch.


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
    fast_path: FastPath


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
        checkpoint, resumes = find_origin(run, run.config(), backup, progress, say)
        manifest = dataclasses.asdict(checkpoint.manifest) if checkpoint else None
        return dataclasses.asdict(run.config()), manifest, resumes

    stored_config, manifest, resumes = ranks.decide(read_run)
    config = TrainConfig(**stored_config)
    if resumes:
        config = with_strangers_of(config, manifest["training"])
    hardware = Hardware.of(ranks.device)
    reuse_all_freed_memory()
    folder = run.folder if ranks.is_first else None
    origin = manifest["model"] if manifest else None
    setup = Setup(config, ranks.device, folder, origin, progress, say, resumes)
    task = _on_every_rank(ranks, lambda: make_task(setup))

    config = dataclasses.replace(config, strangers=task.strangers)
    if folder and task.trials:
        task.trials.begin(folder, say)

    def stored_tensors(name: str) -> dict[str, Tensor]:
        return ranks.share_tensors(checkpoint.tensors(name) if checkpoint else {})

    if resumes:
        check_same_model(manifest["model"], task.model)
    if manifest and (task.has_frozen_weights or not resumes):
        task.start_from(stored_tensors(MODEL))
    precision = ranks.decide(lambda: hardware.precision(config.precision))
    learner = Learner(task.phases, ranks, precision, config.seed, config.ema_decay)
    state = TrainerState()
    if resumes:
        learner.load(stored_tensors(TRAINING), manifest["training"]["scalers"])
        config = inherit_plan(config, manifest["training"])
        state = check_shape(TrainerState, manifest["training"], "The checkpoint's trainer state")

    automatic = ranks.decide(lambda: automatic_batch(config, hardware, task.train_clips, ranks.world_size))
    num_workers = hardware.num_workers(config.num_workers, ranks.num_local)
    config = dataclasses.replace(config, **automatic, precision=precision, num_workers=num_workers)
    fast_path = FastPath()
    if paths := [FastPath(*path) for path in ranks.decide(lambda: candidate_paths(learner, hardware, config.compile))]:
        progress(0.0, f"Trying {paths[0]}")
        batches = largest_batch(task, config, ranks), first_batch(task, config, ranks, _COMPARED_CLIPS)
        fast_path = choose_path(learner, paths, *batches, say)
    progress(0.0, "Trying the largest batch")
    config = _with_fitting_batch(config, task, learner, say)

    devices = f"{ranks.world_size} ranks of {hardware.name}" if ranks.world_size > 1 else hardware.name
    millions = sum(value.numel() for value in learner.weights.values()) / 1e6
    size = f"{config.batch_frames:,} frames" if config.batch_frames else config.batch_size
    how = f"{precision} with {fast_path}" if any(fast_path) else precision
    say(f"Training {millions:.1f}M parameters on {devices}, in {how}, with batches of {size}.")
    return PreparedRun(config, task, learner, state, fast_path)


def automatic_batch(config: TrainConfig, hardware: Hardware, clips: np.ndarray, world_size: int) -> dict[str, int]:
    """Return the `batch_frames` or the `batch_size` that suits the device, unless the config has one of them."""
    if config.batch_size or config.batch_frames:
        return {}
    scale = config.task_options().batch_scale
    if not TASKS[config.task].whole_clips:
        return {"batch_size": hardware.batch_size(scale)}
    epoch_frames = int(clips["frames"].sum()) + len(clips) * REFERENCE_FRAMES
    return {
        "batch_frames": min(hardware.batch_frames(scale), epoch_frames // (_MIN_BATCHES_PER_EPOCH * world_size) + 1)
    }


def _with_fitting_batch(config: TrainConfig, task: Task, learner: Learner, say: Callable[[str], None]) -> TrainConfig:
    name = "batch_frames" if config.batch_frames else "batch_size"
    wanted = getattr(config, name)

    def try_size(size: int) -> None:
        learner.try_memory(largest_batch(task, config.changed({name: size}), learner.ranks))

    size = fitting_batch_size(wanted, learner.ranks, try_size)
    if size < wanted:
        say(f"A {name} of {wanted:,} does not fit in memory, so it is {size:,}. --grad_accum can make up for that.")
    return config.changed({name: size})


def fitting_batch_size(wanted: int, ranks: Ranks, try_size: Callable[[int], None]) -> int:
    """Shrink the batch by a quarter until it fits on every rank."""
    size = wanted
    while size > 1:  # One clip cannot shrink, and the first step shows whether it fits.
        try:
            try_size(size)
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
