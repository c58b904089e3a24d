import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from engine.checkpoints.checkpoint import MODEL, TRAINING
from engine.jobs.training_jobs import job_of, summarise
from engine.training.runs.folder import load_run
from tests.training.fake_clock import train_for_half_an_hour

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
ENVIRONMENT = {"PYTHONPATH": str(HERE.parents[1]), "OMP_NUM_THREADS": "1", "SWARA_DEVICE": "cpu"}


@pytest.fixture
def home(training_home, workspace, monkeypatch):
    monkeypatch.setenv("SWARA_HOME", str(training_home))


def python(*arguments, **variables):
    environment = os.environ | ENVIRONMENT | variables
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_twenty_kills_saves_included_end_in_the_very_same_weights(home, one_speaker):
    python(HERE / "killed_often.py", one_speaker, "flow-debug")
    whole = load_run("whole")
    killed = load_run("killed")
    assert killed.log_tail(10**6).count("A save was cut short") >= 3
    assert killed.log_tail(10**6).count("Resuming from") >= 5
    for name in (MODEL, TRAINING):
        first, second = (run.checkpoints.readable()[-1].tensors(name) for run in (whole, killed))
        assert first.keys() == second.keys() and all(torch.equal(first[key], second[key]) for key in first)
    assert [record["step"] for record in killed.metrics.read() if "loss" in record] == list(range(1, 41))


@pytest.fixture(scope="module")
def two_ranks(training_home, one_speaker, tmp_path_factory):
    """Runs two_ranks.py once for all its tests, and returns what each rank saved."""
    out = tmp_path_factory.mktemp("ranks")
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--"]
    flags = ["--preset", "finetune-debug", "--run", "two", "--max_steps", "2", "--json"]
    printed = python(*torchrun, HERE / "two_ranks.py", out, one_speaker, *flags, SWARA_HOME=str(training_home))
    assert json.loads(printed)["status"] == "finished"
    return [load_file(out / f"{rank}.safetensors") for rank in (0, 1)]


def test_two_ranks_validate_and_save_as_often_as_one_in_half_an_hour(home, two_ranks, one_speaker):
    alone = train_for_half_an_hour("clock of one", one_speaker)
    together = load_run("clock of two")
    assert "on 2 ranks" in together.log_tail()
    for run in (alone, together):
        assert [checkpoint.step for checkpoint in run.checkpoints.readable()] == [6, 12, 18]
        assert [record["step"] for record in run.metrics.read() if "val_loss" in record] == [0, 6, 12, 18]


def test_two_ranks_see_different_clips_hold_the_same_weights_and_have_the_gradient_of_one(two_ranks):
    first, second = two_ranks
    assert torch.equal(first["weights"], second["weights"])
    assert len(first["seen"]) == 2 and (first["seen"] != second["seen"]).all()
    assert len(first["lengths"].unique()) > 1
    assert (first["shared"] - first["alone"]).norm() < 1e-4 * first["alone"].norm()


def test_a_detached_run_in_hindi_owns_up_to_a_kill(home, swara, one_speaker, wait_for, worker_of):
    flags = ["--preset", "flow-debug", "--data_dir", one_speaker, "--run", "मेरी आवाज़", "--epochs", "9999"]
    started = swara("train", *flags, "--detach", PYTHONIOENCODING="cp1252")
    assert started.returncode == 0, started.stderr
    run = load_run("मेरी आवाज़")
    assert "already" in swara("train", *flags).stderr
    wait_for(job_of(run), lambda _: summarise(run).step > 0)
    worker_of(job_of(run)).kill()
    wait_for(job_of(run), lambda state: state.status == "failed")
    listed = json.loads(swara("runs", "list", "--json", PYTHONIOENCODING="cp1252").stdout)
    assert {entry["name"]: entry["status"] for entry in listed}["मेरी आवाज़"] == "failed"
    assert "failed" in swara("runs", "stop", "मेरी आवाज़").stdout
