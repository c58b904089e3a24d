import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import swara
from engine.api.evaluation import Evaluation
from engine.audio.io.decode import decode
from engine.evaluation.scores import LABELS, Scores
from engine.jobs.worker import worker_environment
from tests.made_books import write_epub

MANUAL = Path(__file__).parents[2] / "docs/python.md"


def test_checking_again_sees_what_was_changed_and_shows_names_as_text(workspace, one_speaker, tmp_path):
    folder = shutil.copytree(one_speaker, tmp_path / "corpus")
    dataset = swara.open_dataset(folder)
    assert repr(dataset).startswith("<Dataset 'corpus': 8 clips, ")
    with (folder / "metadata.csv").open("a", encoding="utf-8") as file:
        file.write("<b>.flac|Gone.|ravi|en|male\n")
    found = dataset.check()
    assert len(found.clips) == 8 and [row["line"] for row in found.rejected] == [10]
    assert "<b>.flac" in str(found) and "&lt;b&gt;.flac" in dataset._repr_html_() and "<b>" not in found._repr_html_()
    assert dataset.export(tmp_path / "copy.zip") == found.num_usable

    swara.delete("dataset", "corpus")
    assert "deleted" in repr(dataset) and swara.list_datasets() == []
    with pytest.raises(swara.SwaraError, match="no dataset called 'corpus'"):
        dataset.check()


def test_an_evaluation_shows_its_scores_with_names_as_text():
    scores = Scores("<b>", dict.fromkeys(LABELS) | {"wer": 0.25}, {"wer": [0.1, 0.4]}, ["<i>"])
    html = Evaluation([scores], None, dict.fromkeys(LABELS, "Whisper"), 3)._repr_html_()
    assert "25.0% (10.0% to 40.0%)" in html and "&lt;b&gt;" in html and "<b>" not in html and "<i>" not in html


@pytest.mark.slow
def test_an_interrupted_run_saves_and_goes_on(training_home, one_speaker, monkeypatch):
    def interrupt(fraction, message):
        if any(run.name == "interrupted" and run.step for run in swara.list_runs()):
            raise KeyboardInterrupt

    monkeypatch.setenv("SWARA_HOME", str(training_home))
    with pytest.raises(KeyboardInterrupt):
        swara.train(one_speaker, name="interrupted", preset="finetune-debug", max_steps=1000, progress=interrupt)
    run = swara.Run("interrupted")
    stopped_at = run.step
    assert run.status == "stopped" and run.checkpoints[-1].name == f"step_{stopped_at}"
    assert "data:image/png" in run._repr_html_()

    assert swara.train(name="interrupted", max_steps=stopped_at + 1, wait=False).status in ("queued", "running")
    assert run.wait().status == "finished"
    assert [record["step"] for record in run.metrics if "loss" in record] == list(range(1, stopped_at + 2))

    swara.rename("run", "interrupted", "resumed")
    with pytest.raises(swara.SwaraError, match="no run called 'interrupted'"):
        run.stop()
    assert "renamed" in repr(run) and swara.Run("resumed").step == stopped_at + 1


@pytest.mark.slow
def test_the_manuals_script_runs(training_home, one_speaker, tmp_path, monkeypatch, hear):
    script = re.findall("```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[0]
    assert len(script.splitlines()) < 30
    (tmp_path / "script.py").write_text(script, encoding="utf-8")
    shutil.copytree(one_speaker, tmp_path / "corpus")
    write_epub(tmp_path / "novel.epub", chapters={"Rain": ["It rained all day."], "Sun": ["We went home."]})
    monkeypatch.setenv("SWARA_HOME", str(training_home))
    command = [sys.executable, "script.py", "finetune-debug"]
    done = subprocess.run(command, cwd=tmp_path, env=worker_environment(), capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "%|" not in done.stderr and "Usable: 8" in done.stdout and "me step 6" in done.stdout
    assert swara.load_voice(tmp_path / "me.safetensors").consent
    assert "we went home" in hear(decode(tmp_path / "novel.m4b").samples)
