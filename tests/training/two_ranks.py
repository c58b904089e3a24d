"""Run under torchrun. Each rank trains through the command, and saves what it saw, its weights and one gradient."""

import os
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from engine.cli.main import main
from engine.corpus.loading.sampler import Item
from engine.runtime.ranks import Ranks
from engine.training.learner import Learner
from engine.training.loop import Loop
from engine.training.tasks.finetune.task import Finetune

out, real_train, real_read = Path(sys.argv[1]), Loop.train, Finetune.read
seen = []


def read(task, batches, num_workers=0):
    return real_read(task, (seen.extend(item.clip_id for item in items) or items for items in batches))


def gradient(learner, batches):
    learner.accumulate(0, batches, 1)
    joined = torch.cat([value.grad.flatten() for value in learner.weights.values()])
    learner.optimisers[0].zero_grad()
    return joined


def train(loop, started):
    seen.clear()
    real_train(loop, started)
    task, learner, rank = loop.task, loop.learner, loop.ranks.rank
    found = {"seen": torch.tensor(seen), "weights": torch.cat([x.detach().flatten() for x in learner.weights.values()])}
    lessons = next(real_read(task, [[Item(number, number, number / 7) for number in range(4)]]))
    found["lengths"] = torch.tensor([lesson.example.duration_s for lesson in lessons])
    found["shared"] = gradient(learner, [[lesson] for lesson in lessons[rank::2]])
    found["alone"] = gradient(Learner(task.phases, Ranks.alone(), "fp32", 0, 0.999), [lessons])
    save_file(found, out / f"{os.environ['RANK']}.safetensors")


Loop.train, Finetune.read, Finetune.preview = train, read, lambda *_: None
sys.exit(main(["train", *sys.argv[2:]]))
