"""A run's plan: whether its data is usable, whether there is room, and how long its steps take."""

import dataclasses
import itertools
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import loky

from engine.audio.spec import SAMPLE_RATE
from engine.corpus.checks.pool import set_up_worker
from engine.corpus.features import SETTINGS
from engine.corpus.loading.sampler import Position, Sampler, balanced_shares
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.runtime.ranks import Ranks
from engine.training.config import TrainConfig
from engine.training.data import select_data
from engine.training.hardware import Hardware
from engine.training.loader import Loader, batching_of
from engine.training.runs.folder import Run
from engine.training.runs.origin import expected_origin, with_strangers_of
from engine.training.schedule import format_duration, total_steps
from engine.training.starting import automatic_batch, prepare_run
from engine.training.tasks.building import make_task, task_inputs
from engine.training.tasks.registry import TASKS, Start

_BYTES_PER_PARAMETER = 20  # The EMA weights for inference, and the raw ones with their EMA and two moments.
_SPARE_BYTES = 20 * 2**20  # Samples, the log and the metrics.
_TIMED_STEPS = 10
_MAX_TIMED_S = 15.0


@dataclass(frozen=True)
class Plan:
    """What a run would do."""

    num_clips: int  # To train on.
    hours: float
    held_out_speakers: int  # Those that it validates on and never trains on.
    most_repeats: int  # Of one clip in an epoch.
    checkpoint_mb: float
    warnings: list[str]
    forecast_s: float | None = None  # The time of the steps that are left, where some were timed.


def plan_run(
    run: Run, config: TrainConfig, ranks: Ranks, progress: Progress, say: Callable[[str], None], strict: bool = False
) -> Plan:
    """Say what to expect, or refuse a run that cannot work. With `strict`, refuse a new one with too little speech."""
    is_new = not run.checkpoints.folders()
    origin, resumes = expected_origin(run, config, progress, say)
    if origin and resumes:
        config = with_strangers_of(config, origin.manifest.training)
    hardware = Hardware.of(ranks.device)
    hardware.precision(config.precision)
    selection = select_data(config, progress, say, task_inputs(config)[0])
    clips = selection.train
    if not TASKS[config.task].one_speaker:
        say(selection.describe_mix(config.max_repeats))
    start = Start(origin.manifest.model if origin else None, resumes, config.method, hardware.card_gb)
    needs = config.task_options().needs(start)
    train_s, held_out_s = (int(x["frames"].sum()) * SETTINGS.hop / SAMPLE_RATE for x in (clips, selection.validation))
    warnings = []
    if train_s + held_out_s < needs.min_speech_s:
        remedy = selection.longer_clips_advice() or "Add clips, or clone and refine the voice instead."
        warnings.append(
            f"This speaker has {train_s + held_out_s:.0f} s of usable speech, which is too little to fine-tune a "
            f"voice: that takes {needs.min_speech_s:.0f} s or more. {remedy}"
        )
        if strict and is_new:
            raise SwaraError(warnings[0])
    if train_s < needs.advised_speech_s and not config.init_from:
        warnings.append(
            f"{format_duration(train_s)} of speech is too little for a model of this size, which wants "
            f"{format_duration(needs.advised_speech_s)} or more. Choose a smaller preset, or finetune."
        )
    for warning in warnings:
        say(warning)
    if hardware.free_gb < needs.memory_gb:
        raise SwaraError(
            f"This preset needs about {needs.memory_gb:.1f} GB of memory, and {hardware.free_gb:.1f} GB is free for "
            f"{hardware.name}. Close other programs, or choose a smaller preset."
        )

    config = config.changed(automatic_batch(config, hardware, clips, ranks.world_size))
    if config.max_minutes:
        after = ", once its clips are aligned" if TASKS[config.task].one_speaker else ""
        say(f"It will take at most about {format_duration(60 * config.max_minutes)} on {hardware.name}{after}.")
    else:
        num_steps = total_steps(config, len(Sampler(clips, batching_of(config, clips, ranks)).epoch(0)))
        say(f"It will take {num_steps:,} steps on {hardware.name}.")
    checkpoint_bytes = needs.num_parameters * _BYTES_PER_PARAMETER + needs.frozen_bytes
    _check_disk(run, config, checkpoint_bytes, is_new * int(train_s) * needs.cache_bytes_per_s + _SPARE_BYTES, say)
    return Plan(
        num_clips=len(clips),
        hours=train_s / 3600,
        held_out_speakers=len(selection.strangers),
        most_repeats=math.ceil(balanced_shares(clips, 1.0, config.max_repeats).max() * len(clips) - 1e-6),
        checkpoint_mb=checkpoint_bytes / 1e6,
        warnings=warnings,
    )


def time_run(run: Run, config: TrainConfig, progress: Progress, say: Callable[[str], None]) -> float:
    """Time a few steps, and return how long those that are left would take.

    They are taken in a process of their own, which gives back all its memory and can be ended at any moment.
    """
    pool = loky.ProcessPoolExecutor(1, initializer=set_up_worker, initargs=(os.getpid(),))
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            timing = pool.submit(_time_steps, Run(Path(scratch)), config)
            while wait([timing], timeout=0.3).not_done:
                progress(1.0, "Timing a few steps")
            step_s, num_steps = timing.result()
    except BrokenExecutor as error:
        raise SwaraError("The process that timed a few steps has died, perhaps for lack of memory.") from error
    finally:
        pool.shutdown(kill_workers=True)
    seconds = step_s * max(0, num_steps - run.checkpoints.last_step())
    seconds = min(seconds, 60 * config.max_minutes or math.inf)
    say(f"A step takes {step_s:.2g} s, so training takes about {format_duration(seconds)}.")
    return seconds


def _time_steps(scratch: Run, config: TrainConfig) -> tuple[float, int]:
    """Return the seconds that a step takes, and the run's length in steps."""
    ranks = Ranks.alone()
    scratch.store(dataclasses.replace(config, num_workers=0))
    try:
        prepared = prepare_run(scratch, make_task, ranks, None, ignore_progress, lambda message: None)
    except SwaraError as error:  # Not every subclass can be unpickled.
        raise SwaraError(str(error)) from None
    learner = prepared.learner
    loader = Loader(prepared.task, prepared.config, ranks, Position())
    steps = [loader.take(config.grad_accum) for _ in range(1 + _TIMED_STEPS)]
    num_steps = total_steps(prepared.config, loader.batches_per_epoch)
    ends: list[float] = []
    with prepared.fast_path.without_recompiling():
        for batches in itertools.takewhile(lambda _: len(ends) < 3 or ends[-1] - ends[0] < _MAX_TIMED_S, steps):
            learner.read(learner.step(batches, num_steps, lr=0.0))
            ends.append(time.perf_counter())
    return (ends[-1] - ends[0]) / (len(ends) - 1), num_steps


def _check_disk(
    run: Run, config: TrainConfig, checkpoint_bytes: int, other_bytes: int, say: Callable[[str], None]
) -> None:
    """Say how much disk the run will take, or refuse it if not even the fewest checkpoints fit."""
    existing = next(folder for folder in (run.folder, *run.folder.parents) if folder.exists())
    free = shutil.disk_usage(existing).free
    num_saved = len(run.checkpoints.folders())
    # The newest and the best must stay while the next is written.
    least = other_bytes + checkpoint_bytes * max(1, 3 - num_saved)
    full = other_bytes + checkpoint_bytes * max(1, config.keep_last + 2 - num_saved)
    if free < least:
        raise SwaraError(
            f"The run needs at least {_format_size(least)} of disk, and {existing} has {_format_size(free)} free. "
            "Free some space, or set SWARA_HOME to a larger disk."
        )
    consequence = ", so fewer checkpoints will be kept" if free < full else ""
    say(
        f"A checkpoint takes about {_format_size(checkpoint_bytes)}, and the run {_format_size(full)} more in all. "
        f"{_format_size(free)} is free{consequence}."
    )


def _format_size(num_bytes: int) -> str:
    return f"{num_bytes / 1e9:,.1f} GB" if num_bytes >= 1e9 else f"{num_bytes / 1e6:.0f} MB"
