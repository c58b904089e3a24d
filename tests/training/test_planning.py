"""What can be done before a GPU is rented: preparing a corpus, and a dry run."""

import json
import shutil

import pytest

from engine.cli.main import main
from engine.corpus.loading import feature_cache
from engine.jobs.training_jobs import summarise
from engine.training import data
from engine.training.runs.folder import list_runs


def test_a_run_computes_nothing_that_dataset_prepare_has(one_speaker, train, tmp_path, capsys, monkeypatch):
    corpus = str(shutil.copytree(one_speaker, tmp_path / "to prepare"))
    assert main(["dataset", "prepare", corpus, "--preset", "flow-debug", "--json"]) == 0
    prepared = json.loads(capsys.readouterr().out)
    assert (prepared["num_clips"], prepared["corpus"]) == (8, corpus)

    asked = []
    for module in (feature_cache, data):
        real = module.map_clips
        monkeypatch.setattr(module, "map_clips", lambda *x, real=real, **named: asked.append(x[2]) or real(*x, **named))
    assert summarise(train("", "flow-debug", data_dir=corpus, max_steps=1)).state.status == "finished"
    assert not any(asked)
    train("other", "flow-debug", data_dir=corpus, max_steps=1, train_vocoder=True)  # This one also needs samples.
    assert any(asked)


@pytest.mark.slow
def test_a_dry_run_times_steps_warns_of_too_little_data_and_makes_no_run(one_speaker, capsys):
    before = list_runs()
    flags = ["--data_dir", str(one_speaker), "--preset", "flow-debug", "--max_steps", "500", "--epochs", "999"]
    assert main(["train", "--run", "dry", "--dry_run", "--json", *flags]) == 0
    output = capsys.readouterr()
    plan = json.loads(output.out)
    step_s = float(output.err.partition("A step takes ")[2].split()[0])
    assert plan["forecast_s"] == pytest.approx(500 * step_s, rel=0.1) and step_s > 0
    assert (plan["held_out_speakers"], plan["most_repeats"]) == (0, 1)
    assert 0 < plan["num_clips"] < 8 and 0 < plan["hours"] < 0.02 and 0 < plan["checkpoint_mb"] < 10
    assert ["too little" in warning for warning in plan["warnings"]] == [True]
    assert list_runs() == before
