"""The data loader benchmark: its throughput alone and into an encoder, and how many workers that takes."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psutil
import torch
from torch import Tensor

from engine.audio.analysis.mel import MelSettings, log_mel
from engine.audio.spec import SAMPLE_RATE, resample
from engine.codecs.codec import load_codec
from engine.corpus.loading.batches import load_batches
from engine.corpus.loading.sampler import Batching
from engine.corpus.long_recordings.options import WindowOptions
from engine.corpus.long_recordings.recordings import open_recordings
from engine.corpus.long_recordings.windows import WindowReader
from engine.errors import Cancelled, SwaraError
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.runtime.device import choose_device
from engine.runtime.progress import Progress, progress_span
from engine.text.quoting import counted
from engine.training.hardware import Hardware

_BATCH_SIZE = 2
_MAX_WORKERS = 16
_GOOD_ENOUGH = 0.9  # The fewest workers that reach this share of the best rate are recommended.

Encode = Callable[[Tensor], object]


@dataclass(frozen=True)
class Trial:
    """One timing of the loader."""

    encoder: str  # Empty for loading alone.
    num_workers: int
    chunks_per_s: float
    stages_ms: dict[str, float]  # For each chunk. Workers' stages run beside the others.

    def describe(self, chunk_s: float) -> str:
        stages = ", ".join(f"{name} {ms:,.0f} ms" for name, ms in self.stages_ms.items())
        rate = f"{self.chunks_per_s:,.2f} chunks of {chunk_s:g} s a second"
        return f"{self.encoder or 'Loading alone'}, {self.num_workers} workers: {rate} ({stages})."


@dataclass(frozen=True)
class Report:
    """All the timings, and the advice that follows from them."""

    chunk_s: float
    trials: list[Trial]
    recommended_workers: int
    notes: list[str]

    def describe(self) -> str:
        lines = [trial.describe(self.chunk_s) for trial in self.trials]
        return "\n".join([*lines, *self.notes, f"Use --num_workers {self.recommended_workers}."])


def measure_loader(
    given: str,
    options: WindowOptions,
    encoders: Sequence[str],
    codec: tuple[str, str],
    trial_s: float,
    progress: Progress,
) -> Report:
    """Time the loader alone with each number of workers, then into each encoder with the best number.

    `codec` is a codec's name and its weights. A chunk is one target; its context is loaded too, and not counted.
    """
    if not 0 < trial_s <= 600:
        raise SwaraError(f"A trial of {trial_s:g} s is not possible. Give more than 0 and at most 600 seconds.")
    recordings = open_recordings(given, progress_span(progress, 0.0, 0.1))
    reader = WindowReader(recordings, options)
    notes = [f"Left out: {row}" for row in recordings.left_out()[:10]]
    worker_counts = _worker_counts()
    trials: list[Trial] = []

    def progress_at(step: int) -> Progress:
        fraction = step / (len(worker_counts) + len(encoders))
        return progress_span(progress, fraction, fraction)

    for step, num_workers in enumerate(worker_counts):
        trials.append(_run_trial(reader, num_workers, "", None, trial_s, progress_at(step)))
    best = max(trial.chunks_per_s for trial in trials)
    recommended = next(trial.num_workers for trial in trials if trial.chunks_per_s >= _GOOD_ENOUGH * best)
    for step, name in enumerate(encoders, start=len(worker_counts)):
        try:
            encode = _load_encoder(name, codec, progress_at(step))
        except Cancelled:
            raise
        except SwaraError as error:
            notes.append(f"{name} was not measured. {error}")
            continue
        trial = _run_trial(reader, recommended, name, encode, trial_s, progress_at(step))
        trials.append(trial)
        needed = math.ceil(1000 / trial.stages_ms["encoding"] / trials[0].chunks_per_s)
        notes.append(f"Keeping {name} busy takes {counted(needed, 'worker')}.")
    return Report(options.target_s, trials, recommended, notes)


def _worker_counts() -> list[int]:
    """Return 0, then the powers of two up to as many workers as this computer has cores and memory for."""
    num_cores = psutil.cpu_count(logical=False) or 1
    most = Hardware.of(choose_device()).num_workers(min(_MAX_WORKERS, num_cores), 1)
    return [0] + [2**power for power in range(most.bit_length())]


def _load_encoder(name: str, codec: tuple[str, str], progress: Progress) -> Encode:
    if name == "mel":
        return lambda targets: [log_mel(target, MelSettings()) for target in targets]
    if name == "wav2vec2":
        model = load_wav2vec2(progress)
        return lambda targets: [model.features(target) for target in targets.numpy()]
    loaded = load_codec(*codec, progress)

    def encode(targets: Tensor) -> Tensor:
        clips = [resample(target, SAMPLE_RATE, loaded.sample_rate) for target in targets.numpy()]
        return loaded.latents(clips).cpu()

    return encode


@torch.no_grad()
def _run_trial(
    reader: WindowReader, num_workers: int, name: str, encode: Encode | None, trial_s: float, progress: Progress
) -> Trial:
    message = f"Timing {name or 'the loader'} with {num_workers} workers"
    progress(0.0, message)
    batches = load_batches(reader, reader.batches(Batching(_BATCH_SIZE)), num_workers)
    for _ in range(2 * num_workers + 1):  # Workers start, and what they had loaded ahead is used up.
        first = next(batches)
    if encode:
        encode(first.samples[:1, -SAMPLE_RATE:])
    stages_s: Counter[str] = Counter()
    count = 0
    started = time.perf_counter()
    while not count or time.perf_counter() - started < trial_s:
        progress(0.0, message)
        asked = time.perf_counter()
        batch = next(batches)
        received = time.perf_counter()
        stages_s.update(batch.stages_s | {"waiting": received - asked})
        if encode:
            encode(batch.samples[:, reader.context_samples :])
            stages_s.update({"encoding": time.perf_counter() - received})
        count += len(batch.texts)
    rate = count / (time.perf_counter() - started)
    return Trial(name, num_workers, rate, {stage: 1000 * seconds / count for stage, seconds in stages_s.items()})
