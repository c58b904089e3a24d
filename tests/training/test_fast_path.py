"""The GPU's path, as far as a CPU can run it."""

import dataclasses

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils.flop_counter import FlopCounterMode

from engine.models import attention
from engine.runtime.progress import ignore_progress
from engine.runtime.ranks import Ranks
from engine.training import loop
from engine.training.config import load_preset
from engine.training.fast_path import FastPath, candidate_paths, choose_path
from engine.training.hardware import Hardware
from engine.training.learner import Learner
from engine.training.loader import first_batch
from engine.training.task import Setup
from engine.training.tasks.building import make_task
from tests.models.flow.test_flow import attend_segments

FLASH = FastPath(flash_attention=True)


def build(data_dir, device="cpu", precision="fp32", **choices):
    config = load_preset("flow-debug").changed({"data_dir": str(data_dir), "batch_size": 4, **choices})
    ranks = Ranks(torch.device(device))
    task = make_task(Setup(config, ranks.device, None, None, ignore_progress, print))
    return Learner(task.phases, ranks, precision, 0, 0.999), first_batch(task, config, ranks, 4)


def test_a_step_of_the_flow_model_and_its_vocoder_reads_nothing_from_the_device(one_speaker):
    """A tensor on the meta device has no values, so reading one raises."""
    learner, batch = build(one_speaker, "meta", train_vocoder=True)
    for optimiser in learner.optimisers:  # The fused kernel refuses this device.
        optimiser.param_groups[0]["fused"] = False
    FLASH.apply(learner)
    for step in (1, 1000):
        result = learner.step([batch, batch], step, 1e-3)
    assert result.values.is_meta and len(result.values) == 4 + 2 + 1 + 3
    with pytest.raises(NotImplementedError, match="meta"):
        learner.read(result)

    # Fake tensors also refuse one that was left on the host.
    objective = learner.phases[0].objective
    with FakeTensorMode(allow_non_fake_inputs=True):
        assert sum(objective(batch[0], 1).values()).requires_grad


@pytest.mark.parametrize(
    ("kernel", "complaint"),
    [
        (attend_segments, None),
        (lambda query, key, *rest: attend_segments(key, query, *rest), "differs from the plain path's"),
        (lambda *inputs: attend_segments(*inputs) * torch.nan, "differs from the plain path's"),
        (attention.varlen_attn, "it failed"),
    ],
)
def test_a_fast_path_that_fails_or_differs_on_a_new_model_gives_way_to_the_plain_one(
    one_speaker, monkeypatch, kernel, complaint
):
    learner, batch = build(one_speaker)
    before = {name: value.clone() for name, value in learner.weights.items()}
    monkeypatch.setattr(attention, "varlen_attn", kernel)
    said = []
    chosen = choose_path(learner, [FLASH], batch, batch, said.append)
    assert chosen.flash_attention == learner.phases[0].objective.flash_attention == (complaint is None)
    assert [complaint in line for line in said] == ([True] if complaint else [])
    assert all(torch.equal(value, before[name]) for name, value in learner.weights.items())


def test_the_compiled_methods_trace_whole_and_give_the_plain_gradient(one_speaker, monkeypatch):
    learner, batch = build(one_speaker)
    graphs = []
    real_compile = torch.compile

    def backend(graph, _):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda method, **options: real_compile(method, backend=backend, **options))
    assert choose_path(learner, [FastPath(compiled=True)], batch, batch, pytest.fail).compiled
    assert len(graphs) == 9  # Two halves of a DiT block, its input, and each of six kinds of ConvNeXt block.


def test_each_card_tries_the_paths_that_it_may_have(one_speaker):
    learner, _ = build(one_speaker, precision="bf16")
    h100, t4 = Hardware("cuda", "H100", 79, (9, 0)), Hardware("cuda", "T4", 15, (7, 5))
    assert candidate_paths(learner, h100, True) == [(True, True), (True, False), (False, True)]
    assert candidate_paths(learner, h100, False) == [FLASH]
    assert candidate_paths(learner, t4, True) == [FastPath(compiled=True)]
    assert candidate_paths(learner, Hardware("mps", "an Apple GPU", 16), True) == []


def test_the_flops_that_are_logged_are_those_that_torch_counts_less_the_padding(one_speaker):
    config = load_preset("flow-200m").changed(
        {"vocoder_from": "griffin-lim", "data_dir": str(one_speaker), "batch_size": 1}
    )
    config = dataclasses.replace(config, options={**config.options, "depth": 3})
    ranks = Ranks(torch.device("meta"))
    task = make_task(Setup(config, ranks.device, None, None, ignore_progress, print))
    batch, _ = first_batch(task, config, ranks, 1)
    with FlopCounterMode(display=False) as counter:
        task.objective(batch, 1)
    assert batch.draws.is_conditioned.all()
    assert 0.9 < task.objective.flops(batch) / (3 * counter.get_total_flops()) <= 1


def test_a_loop_that_stays_a_step_ahead_and_saves_in_the_background_ends_as_the_plain_one(train, monkeypatch):
    settings = {"max_steps": 7, "save_every_steps": 2, "log_every": 3, "batch_size": 0, "keep_last": 9}
    plain = train("plain", "flow-debug", **settings)
    real_init = loop.Loop.__init__

    def init(self, *arguments):
        real_init(self, *arguments)
        self._is_ahead = True

    monkeypatch.setattr(loop.Loop, "__init__", init)
    ahead = train("ahead", "flow-debug", **settings)
    assert ahead.config().batch_frames > 0 == ahead.config().batch_size
    plain_log, ahead_log = (
        [(record["step"], record.get("loss"), record.get("grad_norm")) for record in run.metrics.read()]
        for run in (plain, ahead)
    )
    assert ahead_log == plain_log and plain_log[1][2] > 0
    plain_saves, ahead_saves = ([x.manifest.checksums for x in run.checkpoints.readable()] for run in (plain, ahead))
    assert ahead_saves == plain_saves and len(plain_saves) == 4
