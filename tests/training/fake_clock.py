"""A short run in which half an hour passes by the training loop's clock."""

import time
from types import SimpleNamespace

import pytest

from engine.jobs.training_jobs import run_here
from engine.runtime.progress import ignore_progress
from engine.training import loop
from engine.training.learner import Learner
from engine.training.tasks.flow.task import FlowTask

STEP_S = 100
CHOICES = {"max_steps": 18, "epochs": 99, "save_every": 0, "save_every_minutes": 10, "keep_last": 99}


def train_for_half_an_hour(name, data_dir):
    clock = SimpleNamespace(now=0)
    real_step = Learner.step

    def slow_step(*arguments):
        clock.now += STEP_S
        return real_step(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: clock.now, perf_counter=time.perf_counter))
        patch.setattr(Learner, "step", slow_step)
        patch.setattr(FlowTask, "preview", lambda *_: None)
        return run_here(name, "flow-debug", CHOICES | {"data_dir": str(data_dir)}, ignore_progress, lambda _: None)
