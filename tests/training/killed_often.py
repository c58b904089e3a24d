"""Trains one run straight through, and another that is killed twenty times. Each session is a forked process.

The arguments are a dataset and a preset. The test uses the quickest, and `finetune-debug` works too.
"""

import gc
import importlib
import os
import random
import signal
import sys
import time
from contextlib import suppress

import torch

from engine.runtime.progress import ignore_progress
from engine.runtime.ranks import Ranks
from engine.training.config import load_preset
from engine.training.judging import Judging
from engine.training.learner import Learner
from engine.training.loader import largest_batch
from engine.training.runs.folder import name_run
from engine.training.session import make_task, train
from engine.training.task import Setup

torch.set_num_threads(1)  # A forked child has none of its parent's threads.
config = load_preset(sys.argv[2]).changed({"data_dir": sys.argv[1], "max_steps": 40, "save_every_steps": 1})
setup = Setup(config, torch.device("cpu"), None, None, ignore_progress, print)
task = make_task(setup)
task.preview = lambda *_: None
Judging.add = lambda *_: None
# Whatever is loaded on first use is loaded once, here, which makes twenty sessions quick.
with suppress(ImportError):
    importlib.import_module("torch.utils.tensorboard")
Learner(make_task(setup).phases, Ranks.alone(), "fp32", 0, 0.9).step(
    [largest_batch(task, setup.config, Ranks.alone())], 1, 1e-3
)
gc.collect()  # A child that freed an FFmpeg graph would wait for ever for its threads.


def start_session(run):
    if child := os.fork():
        return child
    try:
        train(run, Ranks.alone(), ignore_progress, make=lambda _: task)
        os._exit(0)
    except BaseException as error:
        print(repr(error), file=sys.stderr, flush=True)
        os._exit(1)


whole = name_run("whole")
killed = name_run("killed")
whole.store(config)
killed.store(config)
started = time.monotonic()
assert os.waitpid(start_session(whole), 0)[1] == 0
step_s = (time.monotonic() - started) / config.max_steps
chance = random.Random(0)

for kill in range(20):
    before = set(killed.checkpoints.folder.glob(".*"))
    child = start_session(killed)
    if kill % 2:
        deadline = time.monotonic() + 20 * step_s
        while set(killed.checkpoints.folder.glob(".*")) <= before and time.monotonic() < deadline:
            time.sleep(0.0005)
    time.sleep(chance.uniform(0, 0.01 if kill % 2 else 4 * step_s))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] in (signal.SIGKILL, 0)
assert os.waitpid(start_session(killed), 0)[1] == 0
