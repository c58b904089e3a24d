import json
import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import torch

from engine.audio.io.decode import decode
from engine.checkpoints.checkpoint import MODEL, TRAINING
from engine.cli.main import main
from engine.corpus.edits import set_excluded
from engine.corpus.importing.sources import open_dataset
from engine.corpus.queries import kept_clips
from engine.errors import SwaraError
from engine.jobs.training_jobs import summarise
from engine.text.languages.en.language import ENGLISH
from engine.training.runs.folder import list_runs


def steps_of(run):
    return [checkpoint.step for checkpoint in run.checkpoints.readable()]


def newest(run, name=TRAINING):
    return run.checkpoints.readable()[-1].tensors(name)


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def test_a_short_run_saves_on_finish_and_its_sample_is_what_the_checkpoint_speaks(train, tmp_path, capsys, hear):
    run = train(samples=True, save_every_steps=1000, lr=0.01, max_steps=8)
    assert main(["runs", "list", "--json"]) == 0
    (listed,) = (entry for entry in json.loads(capsys.readouterr().out) if entry["name"] == run.name)
    assert (listed["status"], listed["step"]) == ("finished", 8)
    assert listed["checkpoints"] == [str(run.folder / "checkpoints" / "step_8")]
    assert (run.config().batch_size, run.config().precision, run.config().num_workers) == (1, "fp32", 0)
    first, last = (record["val_loss"] for record in run.metrics.read() if "val_loss" in record)
    # These clips are Kokoro's own, so there is next to nothing to learn. test_refining.py has a real speaker.
    assert last != first and last < 1.2 * first

    out = str(tmp_path / "out.wav")
    assert (
        main(
            ["speak", "--checkpoint", listed["checkpoints"][0], "--text", ENGLISH.sentences.golden_prompt, "--out", out]
        )
        == 0
    )
    sample = decode(run.samples_of(8) / "en_male_ema.wav").samples
    assert np.array_equal(sample, decode(tmp_path / "out.wav").samples)
    assert "sound like its owner" in hear(sample)

    # At a plain decay of 0.999, the average would have come under 1% of the way.
    tensors = newest(run)
    name = "trunk.encode.norm1.fc.shift"
    raw, average = (tensors[f"{kind}.kokoro.layers.{name.replace('.', '/')}"] for kind in ("weights", "ema"))
    assert 0 < (raw - average).norm() < 0.2 * raw.norm()
    assert torch.equal(newest(run, MODEL)[f"change.{name}"], average.half())
    assert (run.checkpoints.folder_of(8) / MODEL).stat().st_size < 2e6


@pytest.mark.parametrize(("how", "preset"), [("stop", "flow-debug"), ("signal", "finetune-debug")])
@pytest.mark.slow
def test_a_stop_or_a_signal_saves_and_resuming_ends_as_if_nothing_had_happened(train, stop_after, how, preset):
    settings = {"preset": preset, "max_steps": 3, "grad_accum": 2 if how == "stop" else 1}
    run = train(progress=stop_after(1, how), **settings)
    assert (summarise(run).state.status, steps_of(run)) == ("stopped", [2])
    train(preset=None)
    assert summarise(run).state.status == "finished"
    assert [record["step"] for record in run.metrics.read() if "loss" in record] == [1, 2, 3]
    assert same(newest(run), newest(train("whole", **settings)))


def test_a_checkpoint_cut_in_half_is_passed_over_and_that_is_said(train):
    run = train(preset="flow-debug", max_steps=3, save_every_steps=1)
    whole = newest(run)
    path = run.checkpoints.folder_of(3) / TRAINING
    os.truncate(path, path.stat().st_size // 2)
    train(preset=None)
    assert "step_3 is damaged" in run.log_tail() and "Falling back" in run.log_tail()
    assert same(newest(run), whole)


@pytest.mark.slow
def test_a_learning_rate_of_1000_fails_with_the_cause_and_the_last_good_checkpoint_stays(train):
    run = train(max_steps=2)
    train(max_steps=12, lr=1000)
    state = summarise(run).state
    assert state.status == "failed" and "diverged" in state.message and "learning rate" in state.message
    assert steps_of(run) == [2] and "checkpoint, of step 2, is kept" in state.message
    assert summarise(train(max_steps=3, lr=0.005)).state.status == "finished"
    unsaved = train("unsaved", max_steps=12, lr=1000, save_every=100)
    assert steps_of(unsaved) == [] and "No checkpoint was saved" in summarise(unsaved).state.message


@pytest.mark.slow
def test_another_models_checkpoint_is_refused_whole(train, tmp_path):
    run = train(max_steps=1)
    (tmp_path / "wide.toml").write_text('task = "finetune"\n[finetune]\nrank = 3\nspeech_minutes = 0.15')
    with pytest.raises(SwaraError, match="do not match"):
        train(preset=str(tmp_path / "wide.toml"))
    for how in ("resume", "init_from"):
        other = train(how, str(tmp_path / "wide.toml"), max_clip_s=30, **{how: str(run.checkpoints.folder_of(1))})
        assert summarise(other).state.status == "failed" and "rank" in summarise(other).state.message
        assert steps_of(other) == []


@pytest.mark.slow
def test_starting_again_from_a_runs_own_weights_keeps_the_old_run(train):
    run = train(max_steps=4, lr=0.01)
    trained_loss = run.checkpoints.best().manifest.val_loss
    untrained_loss = run.metrics.read()[0]["val_loss"]
    old = run.checkpoints.folder_of(4)
    train(resume="none", init_from=str(old), max_steps=1)
    # The stored weights are rounded, and the kernel's 8-bit products then round otherwise.
    assert abs(run.metrics.read()[0]["val_loss"] - trained_loss) < 0.3 * abs(untrained_loss - trained_loss)
    (kept,) = (other for other in list_runs() if other.name.endswith("earlier 1"))
    assert (steps_of(kept), steps_of(run)) == ([4], [1])


def test_a_time_budget_becomes_a_step_count_once(train):
    run = train(preset="flow-debug", max_minutes=0.02)
    num_steps = run.config().budget_steps
    assert steps_of(run)[-1] == num_steps > 0
    train(preset=None, max_minutes=0.02)
    assert steps_of(run)[-1] == run.config().budget_steps == num_steps


def test_the_clock_saves_too(train):
    assert steps_of(train(preset="flow-debug", max_steps=2, save_every_minutes=1e-5)) == [1, 2]


@pytest.mark.slow
def test_bf16_gives_nearly_the_losses_of_fp32(train):
    plain, mixed = (train(name, max_steps=1, precision=name).metrics.read()[1]["loss"] for name in ("fp32", "bf16"))
    assert mixed == pytest.approx(plain, rel=0.1) and mixed != plain


def test_a_dataset_with_every_clip_excluded_is_refused_before_launch(train, one_speaker, tmp_path):
    dataset = open_dataset(str(shutil.copytree(one_speaker, tmp_path / "all out")))
    before = list_runs()
    for clip in list(kept_clips(dataset)):
        set_excluded(dataset, clip["id"], True)
    with pytest.raises(SwaraError, match=r"0 clips to train on.*8 excluded"):
        train(data_dir=str(dataset.root))
    assert list_runs() == before


def test_a_disk_too_small_is_forecast_and_one_that_fills_fails_the_run_with_the_cause(train, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SwaraError, match=r"MB of disk.*has 9 MB free"):
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=9_000_000))
        train()
    run = train(preset="flow-debug", max_steps=1)
    assert "A checkpoint takes about" in run.log_tail()

    def fill_up(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(safetensors.torch, "save_file", fill_up)
    train(preset=None, max_steps=2)
    assert summarise(run).state.status == "failed" and "No space left" in summarise(run).state.message
    run.checkpoints.best().verify()
