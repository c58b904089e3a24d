import csv
import dataclasses
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from engine.audio.analysis.measures import speech_level_db
from engine.audio.io.decode import decode
from engine.cli.main import main
from engine.errors import SwaraError
from engine.evaluation import listening
from engine.evaluation import report as chart
from engine.evaluation.comparison import create_comparison, delete_comparison, list_comparisons, load_comparison
from engine.evaluation.grid import render_cells
from engine.evaluation.judges.panel import Panel
from engine.evaluation.material import Material, Prompt
from engine.evaluation.report import scores_table, write_report
from engine.evaluation.scores import Evaluation, Scores
from engine.evaluation.store import listening_store
from engine.evaluation.systems import System, checkpoint_system, voice_system
from engine.jobs.comparison_jobs import gather, keep_system, winner_of
from engine.jobs.training_jobs import run_here
from engine.models.registry import find_checkpoint
from engine.models.voice import BaseModel, Consent, Reference
from engine.runtime.progress import ignore_progress
from engine.storage.bin import delete_for_good, list_bin, put_in_bin
from engine.voices import library
from tests.made_speech import write_dataset

NASTY = "=cmd|<b>x</b>"


@pytest.fixture
def material(clip):
    reference = Reference(clip["samples"], clip["text"], "en")
    return Material([Prompt(clip["text"], "en", clip["samples"])], reference, [clip["samples"]])


def vote(comparison, winner, count, listener="Asha"):
    for _ in range(count):
        trial = listening.next_trial(comparison, "likeness")
        listening.cast_vote(trial, {trial.a: "A", trial.b: "B"}.get(winner, "same"), listener)
    return trial


@pytest.mark.slow
def test_a_pruned_checkpoint_gives_a_message_its_votes_stay_and_users_text_stays_text(
    workspace, one_speaker, tmp_path, monkeypatch
):
    choices = {"data_dir": str(one_speaker), "max_steps": 3, "save_every_steps": 1}
    run = run_here("run", "flow-debug", choices, ignore_progress, print)
    systems = [*map(checkpoint_system, run.checkpoints.readable()), voice_system("american-male")]
    material = gather(systems, "", "", 0, f"{NASTY} go\n\n", ignore_progress)
    comparison = create_comparison(NASTY, systems, material, seed=0)
    shutil.rmtree(systems[0].source)
    render_cells(comparison, ignore_progress)
    assert "run step 1 is no longer kept" in comparison.problems()[0, 0]
    levels = [speech_level_db(decode(comparison.cell(system, 0)).samples) for system in (1, 2, 3)]
    assert np.ptp(levels) < 0.5

    last = vote(comparison, winner=1, count=40, listener=NASTY)
    listening.cast_vote(last, "A", NASTY)
    assert listening.verdict_on(comparison, "likeness").sentence == "run step 2 wins, after 40 votes."
    assert listening.verdict_on(comparison, "naturalness") is None
    with pytest.raises(SwaraError, match="no vote"):
        listening.undo_vote(comparison, "likeness", "Somebody else")
    assert dataclasses.replace(listening.undo_vote(comparison, "likeness", NASTY), token=last.token) == last
    winner = winner_of(comparison, "likeness")
    assert "pinned" in keep_system(comparison, winner, "Best", Consent.now(), ignore_progress)[1]
    assert systems[1].checkpoint().is_pinned and library.load_voice("Best").consent

    put_in_bin("run", Path(systems[1].source).parents[1])
    for needs_it in (systems[1].checkpoint, lambda: find_checkpoint(BaseModel("flow", "", "", systems[1].fingerprint))):
        with pytest.raises(SwaraError, match="run is in the bin"):
            needs_it()
    delete_for_good(*list_bin("run"))
    with pytest.raises(SwaraError, match="no longer kept"):
        keep_system(comparison, winner, "Again", Consent.now(), ignore_progress)
    assert "run step 2 wins, after 39" in listening.verdict_on(load_comparison(comparison.id), "likeness").sentence

    listening.export_votes(comparison, tmp_path / "votes.csv")
    with (tmp_path / "votes.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 39 and (rows[0]["listener"], rows[0]["prompt"]) == (f"'{NASTY}", f"'{NASTY} go")
    write_report(comparison, tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>x" not in report and report.count("=cmd|&lt;b&gt;x") == 3
    assert report.count('src="data:audio/') == 4 and report.count("src=") == report.count('src="data:')

    monkeypatch.setattr(System, "speaker", lambda *_: pytest.fail("a cell was made again"))
    second = create_comparison("", systems[2:], material, seed=0)
    render_cells(second, ignore_progress)
    delete_comparison(comparison.id)
    assert list_comparisons() == [(second.title, second.id)]
    assert [comparison.cell(system, 0).exists() for system in (1, 2, 3)] == [False, True, True]


def test_silence_and_runaway_raise_alarms_and_a_missing_judge_says_why(material, clip, tmp_path, monkeypatch):
    monkeypatch.setenv("SWARA_SPEAKER_JUDGE", str(tmp_path))
    monkeypatch.setitem(sys.modules, "speechmos", None)
    monkeypatch.setitem(sys.modules, "distillmos", None)
    panel = Panel(material, ignore_progress)
    assert str(tmp_path) in panel.judges["similarity"] and "Install" in panel.judges["dnsmos"]
    assert "Install" in panel.judges["distill_mos"]
    good, silent, endless = (
        panel.score("a", [take], ignore_progress)
        for take in (clip["samples"], 0 * clip["samples"], np.pad(clip["samples"], (0, 24_000 * 15)))
    )
    assert good.values["wer"] < 0.1 and good.values["similarity"] is good.values["dnsmos"] is None
    assert good.values["distill_mos"] is None
    assert (good.values["pitch_error_semitones"], good.values["rate"], good.alarms) == (0, 1, [])
    assert silent.values["wer"] == 1 and "Silent" in silent.alarms[0] and "Runaway" in endless.alarms[0]
    assert good.merit > endless.merit > silent.merit
    evaluation = Evaluation([good], None, panel.judges)
    assert evaluation.judge_of("similarity") == "" and str(tmp_path) in evaluation.why_unjudged()[0]


def test_evaluate_scores_in_the_order_given_beside_the_recordings(judges, rows, workspace, tmp_path, capsys):
    shortest = sorted(rows("en_single_male")[:60], key=lambda row: len(row["text"]))[:8]
    one_speaker = write_dataset(tmp_path / "a man", shortest)
    assert main(["evaluate", "american-female", "american-male", "--data_dir", str(one_speaker), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    woman, man = found["systems"]
    assert (woman["name"], man["name"], found["judges"]["similarity"]) == (
        "american-female",
        "american-male",
        "Resemblyzer",
    )
    assert max(woman["similarity"], man["similarity"]) < found["recordings"]["similarity"] - 0.15
    assert woman["pitch_error_semitones"] > man["pitch_error_semitones"] and man["wer"] < 0.5 and man["dnsmos"] > 2.5
    assert 3.5 < man["distill_mos"] <= 5 and found["judges"]["distill_mos"] == "Distill-MOS"
    assert main(["evaluate", "nobody", "--data_dir", str(one_speaker)]) == 2


def test_scores_are_stored_and_a_damaged_comparison_names_its_fault(material, workspace):
    systems = [System("voice", name, name, name) for name in ("मीरा", "caf\udce9")]
    comparison = create_comparison("", systems, material, seed=0)
    scores = Scores("मीरा", {"wer": 0.25, "rate": None}, {"wer": [0.1, 0.4], "rate": None}, ["Silent"])
    evaluation = Evaluation([scores, scores], None, {"wer": "Whisper base"})
    comparison.keep_scores(evaluation)
    assert load_comparison(comparison.id) == dataclasses.replace(comparison, evaluation=evaluation)
    with listening_store() as store:
        store.execute("UPDATE comparisons SET scores = '{}'")
    with pytest.raises(SwaraError, match=r"listening\.sqlite is damaged: systems is missing"):
        load_comparison(comparison.id)


def test_scores_from_before_distill_mos_are_shown_without_it(material, workspace):
    systems = [System("checkpoint", f"Step {step}", str(step), str(step), run="Run", step=step) for step in (1, 2)]
    comparison = create_comparison("", systems, material, seed=0)
    measures = ["wer", "cer", "similarity", "dnsmos", "pitch_error_semitones", "rate"]
    scores = Scores("Step 1", dict.fromkeys(measures, 0.5), dict.fromkeys(measures), [])
    comparison.keep_scores(Evaluation([scores, scores], scores, dict.fromkeys(measures, "A judge")))
    table = scores_table(load_comparison(comparison.id))
    assert "Distill-MOS was not scored. An earlier Swara" in table and "Scores by step" in table
    assert table.count("<td>-<small>") == 3


def test_the_plot_of_word_errors_starts_at_zero_even_if_there_are_none(monkeypatch):
    figures = []
    monkeypatch.setattr(chart, "as_picture", lambda wide, narrow, about: figures.extend([wide, narrow]) or "")
    systems = [System("checkpoint", f"Step {step}", str(step), str(step), run="Run", step=step) for step in (1, 2)]
    scores = Scores("Step", {"wer": 0.0}, {"wer": None}, [])
    chart.scores_by_step(systems, Evaluation([scores, scores], scores, {"wer": "A judge"}))
    assert [figure.axes[0].get_ylim()[0] for figure in figures] == [0, 0]


def test_newer_votes_are_refused(workspace):
    assert list_comparisons() == []
    with listening_store() as store:
        store.execute("PRAGMA user_version = 2")
    with pytest.raises(SwaraError, match="format version 2"):
        list_comparisons()
