"""Scores a zero-shot run's checkpoints on its trials, in a process of its own that uses only the CPU.

The scores are for people to read. Nothing here or in the loop chooses by them.
"""

import os
import pkgutil
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future, wait
from pathlib import Path

import loky

from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.checks.pool import set_up_worker
from engine.errors import Cancelled, SwaraError
from engine.text.languages.registry import get_language
from engine.training.runs.folder import Record
from engine.training.trials import Trial

_SCORER = "engine.jobs.run_scores:score_checkpoint"  # Named, so that no trainer ever holds a judge.
_POLL_S = 0.3
_LOADING_S = 15.0  # A first guess at the time on a CPU, with so much more for each take.
_TAKE_S = 3.0

Scored = tuple[dict[str, float], list[str]]
"""The scores by their keys in the metrics, and what the log should say of the judges."""


class Judging:
    """Has checkpoints scored one at a time. Of those that have to wait, only the newest does."""

    def __init__(
        self, trials: Sequence[Trial], num_threads: int, record: Callable[[Record], None], say: Callable[[str], None]
    ) -> None:
        self._trials = [trial for trial in trials if trial.texts]
        self._num_threads = num_threads
        self._record = record
        self._say = say
        self._pool: loky.ProcessPoolExecutor | None = None
        self._running: tuple[Checkpoint, Future[Scored]] | None = None
        self._waiting: Checkpoint | None = None
        self._said: set[str] = set()

    @property
    def expected_s(self) -> float:
        """Return about how long a small model's checkpoint takes."""
        return _LOADING_S + _TAKE_S * sum(len(trial.texts) for trial in self._trials) if self._trials else 0.0

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def add(self, checkpoint: Checkpoint) -> None:
        """Have a checkpoint scored, without waiting for it."""
        if not self._trials:
            return
        self.collect()
        if self._waiting:
            self._say(f"Step {self._waiting.step:,} is not scored: the judges are behind. Lower judged_takes.")
        self._waiting = checkpoint
        self.collect()

    def collect(self) -> None:
        """Log the scores that are ready, and start on the checkpoint that waits."""
        if self._running and self._running[1].done():
            self._log(*self._running)
            self._running = None
        if self._waiting and not self._running:
            environment = {"SWARA_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": str(self._num_threads)}
            self._pool = self._pool or loky.ProcessPoolExecutor(
                1, initializer=set_up_worker, initargs=(os.getpid(),), env=environment
            )
            self._running = self._waiting, self._pool.submit(_score, self._waiting.folder, self._trials)
            self._waiting = None

    def finish(self, report: Callable[[str], None]) -> None:
        """Wait for all the scores. If `report` raises `Cancelled`, they are given up."""
        try:
            while self._running:
                report(f"Scoring step {self._running[0].step:,}")
                wait([self._running[1]], _POLL_S)
                self.collect()
        except Cancelled:
            self.close()

    def close(self) -> None:
        """End the judges' process, with any work that it has."""
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = self._running = self._waiting = None

    def _log(self, checkpoint: Checkpoint, scoring: Future[Scored]) -> None:
        step = checkpoint.step
        try:
            scores, notes = scoring.result()
        except Exception as error:  # Whatever befalls a judge, the run goes on.
            if isinstance(error, BrokenExecutor):
                self._pool = None
            self._say(f"Step {step:,} is not scored. {str(error).partition(chr(10))[0] or type(error).__name__}")
            return
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                self._say(note)
        assert checkpoint.manifest.val_loss is not None
        self._record({"step": step, "val_loss": checkpoint.manifest.val_loss, **scores})
        for code in dict.fromkeys(trial.reference.language for trial in self._trials):
            likeness = scores.get(f"val_likeness_{code}")
            alike = "" if likeness is None else f", likeness {likeness:.3f}"
            self._say(f"Step {step:,}, clones in {get_language(code).name}: WER {scores[f'val_wer_{code}']:.1%}{alike}")


def _score(folder: Path, trials: Sequence[Trial]) -> Scored:
    try:
        return pkgutil.resolve_name(_SCORER)(folder, trials)
    except SwaraError as error:  # Not every subclass can be unpickled.
        raise SwaraError(str(error)) from None
