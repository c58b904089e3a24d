from dataclasses import dataclass

import pytest
import torch

from engine.checkpoints.checkpoint import MODEL, Checkpoint, Manifest
from engine.corpus.features import MEL
from engine.errors import SwaraError
from engine.jobs.training_jobs import summarise
from engine.runtime.settings import setting
from engine.training import session
from engine.training.data import open_features
from engine.training.task import Objective, ParameterGroup, Phase, Task
from engine.training.tasks.registry import TASKS, Needs, TaskRecord, speaks, task_of, transcribes


@dataclass(frozen=True)
class GuessOptions:
    target: float = setting(1.0, "the number to learn")
    batch_scale = 1.0

    def needs(self, start):
        return Needs(num_parameters=1, cache_bytes_per_s=0)


class GuessObjective(Objective):
    def __init__(self, target):
        super().__init__()
        self.guess = torch.nn.Parameter(torch.zeros(()))
        self.target = target

    def sizes(self, batch):
        return {"error": len(batch)}

    def forward(self, batch, step):
        return {"error": len(batch) * (self.guess - self.target).square()}


class GuessTask(Task):
    def __init__(self, setup):
        _, selection = open_features(setup.config, [MEL], setup.progress)
        self.train_clips = selection.train
        self.held_out_clips = selection.validation
        self.model = {}
        self.objective = GuessObjective(setup.config.task_options().target)
        self.phases = [Phase("guess", self.objective, [ParameterGroup([self.objective.guess])])]

    def read(self, batches, num_workers=0):
        return iter(batches)

    def audio_s(self, batch):
        return len(batch)

    def export(self, losses):
        return {"guess": self.objective.guess.clone()}

    def start_from(self, exported):
        self.objective.load_state_dict(exported)

    def preview(self, checkpoint, folder):
        pass


@pytest.fixture
def guess_task(monkeypatch):
    record = TaskRecord(name="guess", options=GuessOptions, usage="echo {repo}")
    monkeypatch.setitem(TASKS, "guess", record)
    monkeypatch.setattr(session, "make_task", GuessTask)
    return record


def test_a_task_of_a_few_lines_trains_from_a_preset(guess_task, train, tmp_path):
    preset = tmp_path / "guess.toml"
    preset.write_text('task = "guess"\nlr = 0.2\nwarmup_steps = 1\nsave_every = 0\n[guess]\ntarget = 0.5')
    run = train(preset=str(preset), max_steps=60)
    assert summarise(run).state.status == "finished", summarise(run).state.message
    checkpoint = run.checkpoints.best()
    assert checkpoint.tensors(MODEL)["guess"].item() == pytest.approx(0.5, abs=0.05)
    assert task_of(checkpoint) is guess_task
    with pytest.raises(SwaraError, match="train_vocoder is for the flow presets, and this run trains guess"):
        train("other", str(preset), train_vocoder=True)


@pytest.mark.parametrize(
    ("task", "can_speak", "can_transcribe"),
    [("finetune", True, False), ("flow", True, False), ("vocoder", False, False), ("ctc", False, True)],
)
def test_the_record_says_what_a_checkpoint_can_do(tmp_path, task, can_speak, can_transcribe):
    checkpoint = Checkpoint(tmp_path, Manifest(task, 1, None, {}, {}))
    assert speaks(checkpoint) is can_speak
    assert transcribes(checkpoint) is can_transcribe


def test_a_checkpoint_of_an_unknown_task_is_offered_nowhere_and_refused_by_name(tmp_path):
    checkpoint = Checkpoint(tmp_path, Manifest("newer", 1, None, {}, {}))
    assert not speaks(checkpoint) and not transcribes(checkpoint)
    with pytest.raises(SwaraError, match=r"'newer'.*Update Swara"):
        task_of(checkpoint)
