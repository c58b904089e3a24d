"""A run knows what it trains on."""

import os
import signal
import subprocess
import sys

import pytest

from engine.corpus import edits
from engine.corpus.importing.sources import keep_uploads, name_dataset, open_dataset
from engine.errors import SwaraError
from engine.evaluation.systems import checkpoint_system
from engine.jobs.comparison_jobs import gather
from engine.jobs.training_jobs import job_of, summarise
from engine.runtime.progress import ignore_progress
from engine.storage.bin import list_bin
from engine.training.data import open_data
from engine.training.runs.folder import load_run
from engine.upkeep import moving, removing
from tests.made_speech import write_dataset

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("is_of_version_1", [False, True])
def test_a_run_keeps_its_speaker_and_compare_uses_that_one(train, made, tmp_path, is_of_version_1):
    rows = [row | {"speaker": "host"} for row in made("man")] + [row | {"speaker": "guest"} for row in made("woman", 4)]
    data = {"data_dir": str(write_dataset(tmp_path / "talk", rows))}
    run = train(max_steps=1, **data)
    if is_of_version_1:
        run.store(run.config().as_new())
    for clip_id in range(1, 6):
        edits.set_excluded(open_dataset(data["data_dir"]), clip_id, True)
    train(max_steps=2, **data)
    assert summarise(run).step == 2 and run.config().known_speaker == "host"
    assert "4 another speaker" in open_data(run.config(), ignore_progress, print)[1].describe()
    systems = [checkpoint_system(run.checkpoints.readable()[-1])]
    for data_dir in ("", data["data_dir"]):
        (prompt,) = gather(systems, data_dir, "", 1, "", ignore_progress).prompts
        assert prompt.text in [row["text"] for row in made("man")]
    with pytest.raises(SwaraError, match="has learned 'host'"):
        train(max_steps=3, speaker="guest", **data)


def test_a_namesake_of_its_dataset_is_refused_and_its_own_is_found_again(train, made, tmp_path, monkeypatch):
    def upload(name):
        dataset = keep_uploads(sorted(write_dataset(tmp_path / name, made(name)).iterdir()), "files")
        return moving.rename_dataset(dataset.name, "interviews")

    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "home"))  # Other tests' datasets have the same man.
    choices = {"preset": "flow-debug", "data_dir": upload("man")}
    run = train(max_steps=1, **choices)
    assert "No clip is drawn more than 1 time an epoch" in run.log_tail()
    removing.remove_dataset("interviews")
    upload("woman")
    with pytest.raises(SwaraError, match="does not have the clips"):
        train(max_steps=2, **choices)
    assert moving.restore(list_bin("dataset")[0]) == "interviews 2"
    train(max_steps=2, **choices)
    assert (summarise(run).step, run.config().data_dir) == (2, "dataset:interviews 2")


def test_the_command_that_began_a_run_resumes_it_whatever_has_become_of_the_preset(train, tmp_path):
    preset = tmp_path / "mine.toml"
    preset.write_text('task = "finetune"\nlr = 0.005\n[finetune]\nrank = 2\ncrop_s = 0.3\nspeech_minutes = 0.15')
    preset.write_text(preset.read_text() + "\ntimbre_filter = false")
    run = train(preset=str(preset), max_steps=1)
    preset.write_text(preset.read_text().replace("rank = 2", "rank = 4"))
    train(preset=str(preset), max_steps=2)
    preset.unlink()
    train(preset=str(preset), max_steps=3)
    assert summarise(run).step == 3 and run.config().options["rank"] == 2


def test_a_budget_that_is_too_short_to_learn_in_says_so(train):
    assert "Too little was learned" in job_of(train(max_minutes=0.001)).state().message
    assert "Too little" not in job_of(train(max_steps=3)).state().message


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups to signal")
def test_a_running_runs_dataset_stays_and_a_signal_to_its_whole_group_saves(training_home, one_speaker, monkeypatch):
    monkeypatch.setenv("SWARA_HOME", str(training_home))
    flags = ["--preset", "flow-debug", "--data_dir", str(one_speaker), "--epochs", "9999", "--num_workers", "2"]
    command = [sys.executable, "-m", "engine", "train", "--run", "signalled", "--save_every", "0", *flags]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("Step 1: loss" in line for line in process.stderr)
            with pytest.raises(SwaraError, match="in use by signalled"):
                removing.remove_dataset(name_dataset(str(one_speaker)).name)
        finally:
            os.killpg(process.pid, signal.SIGTERM)
            log = process.communicate(timeout=120)[1]
    summary = summarise(load_run("signalled"))
    assert (summary.state.status, len(summary.checkpoints), process.returncode) == ("stopped", 1, 0), log
    assert load_run("signalled").config().num_workers == 2 and "Traceback" not in log
