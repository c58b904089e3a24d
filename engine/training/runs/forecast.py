"""Before a launch: is the data usable, is there room, and how long will it take?"""

import shutil
from collections.abc import Callable
from pathlib import Path

from engine.audio.spec import SAMPLE_RATE
from engine.checkpoints.checkpoint import read_checkpoint
from engine.corpus.loading.features import SETTINGS
from engine.corpus.loading.sampler import Sampler
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.runtime.ranks import Ranks
from engine.training.config import TrainConfig
from engine.training.data import select_data
from engine.training.hardware import Hardware, matmul_flops
from engine.training.loader import batching_of
from engine.training.runs.folder import Run
from engine.training.runs.origin import check_task
from engine.training.schedule import format_duration, total_steps
from engine.training.starting import automatic_batch
from engine.training.tasks.registry import TASKS

_BYTES_PER_PARAMETER = 20  # The weights that speak, the raw ones, their average and two moments.
_SPARE_BYTES = 20 * 2**20  # Samples, the log and the metrics.
_GPU_SLOWNESS = 3  # A GPU falls further short of its matrix product than a CPU does.


def forecast(
    run: Run, config: TrainConfig, ranks: Ranks, progress: Progress, say: Callable[[str], None], strict: bool = False
) -> None:
    """Say what to expect, or refuse a run that cannot work. With `strict`, refuse a new one with too little speech."""
    if not run.checkpoints.folders():
        for path in {config.init_from, config.resume} - {"", "auto", "none"}:
            check_task(read_checkpoint(Path(path)), config)
    hardware = Hardware.of(ranks.device)
    precision = hardware.precision(config.precision)
    selection = select_data(config, progress, say)
    if not TASKS[config.task].one_speaker:
        say(selection.describe_mix(config.max_repeats))
    clips_s = selection.train["frames"] * SETTINGS.hop / SAMPLE_RATE
    needs = config.task_options().needs(float(clips_s.mean()))
    speech_s = float(clips_s.sum() + selection.validation["frames"].sum() * SETTINGS.hop / SAMPLE_RATE)
    if speech_s < needs.min_speech_s:
        too_little = (
            f"This speaker has {speech_s:.0f} s of usable speech, which is too little to fine-tune a voice: that takes "
            f"{needs.min_speech_s:.0f} s or more. Add clips, or clone and refine the voice instead."
        )
        if strict and not run.checkpoints.folders():
            raise SwaraError(too_little)
        say(too_little)
    if hardware.free_gb < needs.memory_gb:
        raise SwaraError(
            f"This preset needs about {needs.memory_gb:.1f} GB of memory, and {hardware.free_gb:.1f} GB is free for "
            f"{hardware.name}. Close other programs, or choose a smaller preset."
        )

    config = config.changed(automatic_batch(config, hardware, selection.train, ranks.world_size))
    batches_per_epoch = len(Sampler(selection.train, batching_of(config, selection.train, ranks)).epoch(0))
    batch_size = len(clips_s) / batches_per_epoch / ranks.world_size
    num_steps = total_steps(config, batches_per_epoch)
    step_s = needs.gflop_per_clip * batch_size * config.grad_accum * 1e9 / matmul_flops(ranks.device, precision)
    seconds = num_steps * step_s * (1 if hardware.kind == "cpu" else _GPU_SLOWNESS)
    if 0 < 60 * config.max_minutes < seconds:
        say(f"It will take about {format_duration(60 * config.max_minutes)} on {hardware.name}.")
    else:
        say(f"Its {num_steps:,} steps will take roughly {format_duration(seconds)} on {hardware.name}.")
    cache_bytes = 0 if run.checkpoints.folders() else int(clips_s.sum()) * needs.cache_bytes_per_s
    _check_disk(run, config, needs.num_parameters * _BYTES_PER_PARAMETER, cache_bytes + _SPARE_BYTES, say)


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
