"""Run under torchrun, with a folder for the results, a dataset, and the flags of `swara train`.

Each rank first takes part in a run on a fake clock. It then trains through the command, and saves the clips that it
saw, its weights and one gradient.
"""

import os
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from engine.cli.main import main
from engine.corpus.loading.sampler import Item
from engine.runtime.ranks import Ranks, joined_ranks
from engine.training.learner import Learner
from engine.training.loop import Loop
from engine.training.tasks.finetune.task import Finetune
from tests.training.fake_clock import train_for_half_an_hour

out, data_dir, *flags = sys.argv[1:]
real_train = Loop.train
real_read = Finetune.read
seen = []


def read(task, batches, num_workers=0):
    for items in batches:
        seen.extend(item.clip_id for item in items)
        yield from real_read(task, [items])


def gradient(learner, batches):
    learner.accumulate(0, batches, 1)
    joined = torch.cat([value.grad.flatten() for value in learner.weights.values()])
    learner.optimisers[0].zero_grad()
    return joined


def train(loop, started):
    seen.clear()
    real_train(loop, started)
    batch = next(real_read(loop.task, [[Item(number, number, number / 7) for number in range(4)]]))
    found = {
        "seen": torch.tensor(seen),
        "weights": torch.cat([value.detach().flatten() for value in loop.learner.weights.values()]),
        "lengths": torch.tensor([item.example.duration_s for item in batch]),
        "shared": gradient(loop.learner, [[item] for item in batch[loop.ranks.rank :: 2]]),
        "alone": gradient(Learner(loop.task.phases, Ranks.alone(), "fp32", 0, 0.999), [batch]),
    }
    save_file(found, Path(out) / f"{os.environ['RANK']}.safetensors")


with joined_ranks():
    train_for_half_an_hour("clock of two", data_dir)
    Loop.train = train
    Finetune.read = read
    Finetune.preview = lambda *_: None
    sys.exit(main(["train", "--data_dir", data_dir, *flags]))
