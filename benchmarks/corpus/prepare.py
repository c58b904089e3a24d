"""How many times faster than real time a corpus is prepared: `python -m benchmarks.corpus.prepare CLIPS --hours 10`.

It makes a corpus from a dataset of real clips, and times `prepare_data` in a new workspace: indexing, the checks, the
log-mel, F0 and energy features, and G2P. Then it copies both elsewhere, and times what a run there has left to do.
"""

import argparse
import itertools
import os
import re
import shutil
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import soundfile

from engine.audio.io.decode import decode
from engine.corpus.checks.pool import num_processes
from engine.corpus.features import ACOUSTIC
from engine.corpus.layouts.registry import read_dataset
from engine.corpus.metadata_file import write_metadata
from engine.corpus.readers.rows import Row
from engine.training.config import TrainConfig
from engine.training.data import PreparedData, prepare_data

_MAX_CLIP_S = 30.0
_MAX_SOURCE_CLIPS = 1000
_CHANCE_OF_JOINING = 0.3  # That a clip goes on with one more of the same speaker.


@dataclass(frozen=True)
class Timing:
    """One `prepare_data`."""

    prepared: PreparedData
    stages_s: dict[str, float]
    main_cpu_s: float  # Of the calling process, which is the serial part when worker processes are used.
    workers_cpu_s: float
    workers_mb: float

    @property
    def times_real_time(self) -> float:
        return 3600 * self.prepared.hours / self.prepared.elapsed_s

    def describe(self) -> str:
        prepared = self.prepared
        lines = [
            f"{prepared.num_clips:,} clips, {prepared.hours:.2f} h, in {prepared.elapsed_s:.1f} s: "
            f"{self.times_real_time:,.0f} times real time",
            *(f"  {seconds:7.2f} s  {stage}" for stage, seconds in self.stages_s.items()),
            f"  CPU: {self.main_cpu_s:.1f} s in the main process, {self.workers_cpu_s:.1f} s in its workers, "
            f"which hold {self.workers_mb:,.0f} MB. Up to {num_processes()} of them may run.",
        ]
        return "\n".join(lines)


def make_corpus(source: Path, folder: Path, hours: float) -> None:
    """Write FLAC files of up to 30 s, at the source's rates. Each has its own samples and its own transcript."""
    rows = [row for row in read_dataset(source) if isinstance(row, Row) and row.text][:_MAX_SOURCE_CLIPS]
    with ThreadPoolExecutor() as pool:
        recordings = list(pool.map(lambda row: decode(source / row.audio_file, None), rows))
    kinds = [(row.speaker, row.language, audio.sample_rate) for row, audio in zip(rows, recordings, strict=True)]
    random = np.random.default_rng(0)
    plans: list[list[int]] = []
    total_s = 0.0
    for first in itertools.cycle(random.permutation(len(rows)).tolist()):
        if total_s >= 3600 * hours:
            break
        plan = [first]
        while random.random() < _CHANCE_OF_JOINING:
            other = int(random.choice([number for number, kind in enumerate(kinds) if kind == kinds[first]]))
            if sum(recordings[number].duration_s for number in [*plan, other]) < _MAX_CLIP_S - 1:
                plan.append(other)
        plans.append(plan)
        total_s += sum(recordings[number].duration_s for number in plan)

    def write(number: int, plan: list[int]) -> list[str]:
        row = rows[plan[0]]
        rate = recordings[plan[0]].sample_rate
        own = np.random.default_rng(number)
        # Faint noise of its own length at each end, or the check would leave the clip out as a duplicate.
        lead, trail = (1e-4 * own.standard_normal(own.integers(rate // 2), np.float32) for _ in range(2))
        samples = np.concatenate([lead, *(recordings[part].samples for part in plan), trail])
        soundfile.write(folder / f"{number}.flac", 0.9 * samples, rate)
        # Its number, as punctuation that is not spoken, keeps the cache of spellings from knowing the text.
        text = " ".join(rows[part].text for part in plan) + f"{number:b}".translate(str.maketrans("01", ".!"))
        return [f"{number}.flac", text, row.speaker, row.language, row.gender]

    folder.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        write_metadata(folder / "metadata.csv", list(pool.map(write, itertools.count(), plans)))


def time_preparing(corpus: Path, workspace: Path) -> Timing:
    """Prepare a corpus for the flow model, and tell the stages apart by their messages of progress."""
    stages_s: dict[str, float] = defaultdict(float)
    stage = "Opening the dataset and reading its list"
    last_at = time.perf_counter()

    def progress(fraction: float, message: str) -> None:
        nonlocal stage, last_at
        now = time.perf_counter()
        stages_s[stage] += now - last_at
        last_at = now
        stage = re.split(r":| \d", message)[0]
        if counts := re.search(r"([\d,]+) of ([\d,]+)", message):
            if counts[1] == counts[2]:
                stage += ": after the last (serial, and the start of the next stage)"
            elif counts[1] == "1":
                stage += ": until the first result (workers start)"

    config = TrainConfig(preset="flow-200m", task="flow", data_dir=str(corpus), max_clip_s=_MAX_CLIP_S)
    workers_before_s = _workers()[0]
    main_before_s = time.process_time()
    with mock.patch.dict(os.environ, SWARA_HOME=str(workspace)):
        prepared = prepare_data(config, progress, ACOUSTIC, "phonemes")
    progress(1.0, "")
    workers_s, workers_mb = _workers()
    main_s = time.process_time() - main_before_s
    return Timing(prepared, dict(stages_s), main_s, max(0.0, workers_s - workers_before_s), workers_mb)


def measure(source: Path, hours: float, with_copy: bool = False) -> Timing:
    """Print and return the timing of a new corpus of about so many hours. `with_copy` also prints that of its copy."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        make_corpus(source, scratch / "corpus", hours)
        timing = time_preparing(scratch / "corpus", scratch / "home")
        print("From nothing:", timing.describe(), flush=True)
        if with_copy:
            shutil.copytree(scratch / "corpus", scratch / "copy", copy_function=shutil.copyfile)
            folder = timing.prepared.folder
            shutil.copytree(folder, scratch / "other" / "datasets" / folder.name, copy_function=shutil.copyfile)
            print("After a copy:", time_preparing(scratch / "copy", scratch / "other").describe(), flush=True)
    return timing


def _workers() -> tuple[float, float]:
    """Return the CPU seconds and the resident megabytes of the live child processes."""
    cpu_s = megabytes = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            cpu_s += sum(child.cpu_times()[:2])
            megabytes += child.memory_info().rss / 1e6
    return cpu_s, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a dataset's folder")
    parser.add_argument("--hours", type=float, default=10.0)
    arguments = parser.parse_args()
    measure(arguments.clips, arguments.hours, with_copy=True)


if __name__ == "__main__":
    main()
