"""How well a run uses the hardware, through the real loop and loader.

`python -m benchmarks.tasks.step_speed DATASET [--preset flow-200m] [--num_steps 40]`

The run takes so many batches, then the same batches again, and then as many new ones twice over, with a save before
them. So it shows what new lengths cost, and what a save does.
"""

import argparse
import itertools
import os
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock

from engine.corpus.loading.sampler import Position, Sampler
from engine.jobs.training_jobs import run_here, summarise
from engine.runtime.progress import ignore_progress
from engine.training.config import TrainConfig, load_preset
from engine.training.loop import Loop

_WARM_UP = 3  # Steps that are not timed: the loader's workers are starting.


@dataclass(frozen=True)
class RunSpeed:
    """What a run's steps took. All but `save_s` is of the first steps, whose lengths are all new."""

    step_s: float
    audio_s_per_s: float
    mfu: float  # The share of a large matrix product's FLOP/s, or 0 where the task or the device does not give it.
    new_over_met: float  # The time of steps on new batches, over that of the same batches again.
    data_wait_share: float
    save_s: float  # What a validation, a save and its previews added to the run.

    @property
    def save_share(self) -> float:
        """Return the share of a run that saves take, as often as they come by default."""
        return self.save_s / (60 * TrainConfig.save_every_minutes)

    def __str__(self) -> str:
        return (
            f"{1000 * self.step_s:,.0f} ms a step, {self.audio_s_per_s:,.1f} s of audio a second; new lengths take "
            f"{self.new_over_met:.2f} times as long; {self.data_wait_share:.1%} waiting for data; "
            f"a save costs {self.save_s:.1f} s"
        )


def time_run(preset: str, num_steps: int, **choices: Any) -> RunSpeed:
    """Train a new run in the workspace, and time its steps. `choices` are its settings."""
    real_batches = Sampler.batches
    real_read = Loop._read_steps
    steps: list[Any] = []
    peak_flops = 0.0
    save_step = _WARM_UP + 2 * num_steps

    def batches(sampler: Sampler, *start: Position) -> Iterator[Any]:
        drawn = real_batches(sampler, *start)
        yield from itertools.islice(drawn, _WARM_UP)
        yield from 2 * list(itertools.islice(drawn, num_steps))
        yield from drawn

    def read_steps(loop: Loop, leave: int) -> None:
        nonlocal peak_flops
        peak_flops = loop._peak_flops
        unread = list(loop._unread)
        real_read(loop, leave)
        steps.extend((step, loop._timed_from) for step in unread[: len(unread) - leave])

    length = {"max_steps": save_step + 2 * num_steps, "epochs": 10**6, "max_minutes": 0}
    saves = {"save_every": 0, "save_every_steps": save_step, "validate_every": 0, "log_every": num_steps}
    with mock.patch.object(Sampler, "batches", batches), mock.patch.object(Loop, "_read_steps", read_steps):
        run = run_here(f"speed {os.urandom(3).hex()}", preset, choices | length | saves, ignore_progress, print)
    assert run is not None
    if (state := summarise(run).state).status != "finished":
        raise SystemExit(state.message)

    new, met, after = (
        [step for step, _ in steps[start : start + count]]
        for start, count in ((_WARM_UP, num_steps), (_WARM_UP + num_steps, num_steps), (save_step, 2 * num_steps))
    )
    new_s = sum(step.seconds for step in new)
    audio_s_per_s = sum(step.audio_s for step in new) / new_s
    return RunSpeed(
        step_s=statistics.fmean(step.seconds for step in new),
        audio_s_per_s=audio_s_per_s,
        mfu=sum(step.flops for step in new) / new_s / peak_flops if peak_flops else 0.0,
        new_over_met=new_s / sum(step.seconds for step in met),
        data_wait_share=sum(step.data_wait_s for step in new) / new_s,
        save_s=steps[-1][1] - steps[save_step - 1][1] - sum(step.audio_s for step in after) / audio_s_per_s,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--preset", default="flow-200m")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--num_steps", type=int, default=40)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["SWARA_HOME"] = scratch
        choices = {"data_dir": arguments.dataset, "precision": arguments.precision}
        if load_preset(arguments.preset).task == "flow":  # So that nothing is downloaded.
            choices |= {"vocoder_from": "griffin-lim", "judged_takes": 0}
        print(time_run(arguments.preset, arguments.num_steps, **choices))


if __name__ == "__main__":
    main()
