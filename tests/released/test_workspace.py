"""What users stored with a released Swara opens, speaks and resumes with today's."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import engine
from engine.audio.analysis.mel import levelled_mel
from engine.audio.analysis.pitch import track_pitch
from engine.audio.io.decode import decode
from engine.cli.main import main
from engine.corpus import edits
from engine.corpus.dataset import list_datasets, load_dataset
from engine.corpus.queries import read_clip
from engine.evaluation import listening
from engine.evaluation.comparison import list_comparisons, load_comparison
from engine.evaluation.judges.error_rates import character_error_rate
from engine.jobs import chapter_jobs, refinements, training_jobs
from engine.jobs.worker import resume
from engine.models.controls import Controls
from engine.models.voice import fingerprint
from engine.speech.chapters.store import chapter_folder, read_chapter
from engine.speech.synthesis import plan_take
from engine.text.pronunciations import load_pronunciations
from engine.training.config import load_preset
from engine.training.runs.folder import Run, load_run
from engine.upkeep.damage import find_damage
from engine.voices import library
from tests.full_workspace import NAMES
from tests.kernel.checks import relative_error

pytestmark = pytest.mark.slow

FIRST, SECOND = "6ddfccb", "1d40685"
SAME_SAMPLES = 1e-3  # The files have 16 bits, and the order of sums may change.
HERE = Path(__file__).parent


@pytest.fixture(scope="module", params=[FIRST, SECOND])
def released(request, missing, clip, one_speaker, tmp_path_factory):
    """A workspace that a released commit's own code made."""
    commit = request.param
    folder = tmp_path_factory.mktemp("released")
    archive = ["git", "archive", "--output", folder / "code.zip", commit]
    if not shutil.which("git") or subprocess.run(archive, cwd=HERE.parents[1]).returncode:
        missing(f"needs git, and the commit {commit} in the checkout's history")
    with zipfile.ZipFile(folder / "code.zip") as code:
        code.extractall(folder / "code")
    command = [sys.executable, HERE / f"make_{commit}.py", clip["path"], clip["text"], one_speaker, folder]
    environment = os.environ | {"PYTHONPATH": str(folder / "code"), "SWARA_HOME": str(folder / "home")}
    environment["SWARA_KERNEL"] = "off"  # Its floats can be compared sample by sample, and need no compiler.
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    facts = json.loads((folder / "facts.json").read_text())
    assert Path(facts["engine"]).is_relative_to(folder / "code")
    return SimpleNamespace(commit=commit, folder=folder, **facts)


@pytest.fixture(autouse=True)
def in_the_released_workspace(released, monkeypatch):
    monkeypatch.setenv("SWARA_HOME", str(released.folder / "home"))


def timbre_distance(first, second):
    """The mean difference between two takes' average spectra, which their timing hardly moves."""
    spectra = [levelled_mel(torch.from_numpy(samples)).logsumexp(dim=0) for samples in (first, second)]
    difference = spectra[0] - spectra[1]
    return float((difference - difference.mean()).abs().mean())


@pytest.mark.parametrize("name", ["मीरा", "Refined"])
def test_a_voice_keeps_its_record_and_sounds_like_itself(released, name, clip, hear, monkeypatch):
    voice = library.load_voice(name)
    assert dataclasses.asdict(voice.consent) == released.consent and voice.reference.transcript == clip["text"]
    before = decode(released.folder / f"{name}.wav").samples
    now = engine.speak(released.sentence, name).samples
    unfiltered = engine.speak(released.sentence, name, strength=0).samples
    assert hear(now) == "the garden was full of flowers"
    assert track_pitch(now, 256).median_hz == pytest.approx(track_pitch(before, 256).median_hz, rel=0.02)
    assert len(now) == pytest.approx(len(before), rel=0.1)
    assert timbre_distance(now, before) < 0.2 * timbre_distance(unfiltered, before)
    if released.commit == SECOND:
        monkeypatch.setenv("SWARA_KERNEL", "off")
        plain = plan_take(released.sentence, voice, None, Controls()).samples()
        assert relative_error(plain, before) < 0.01


def test_a_flow_voice_finds_its_checkpoint_and_gives_the_same_samples(released):
    before = decode(released.folder / "Flow.wav").samples
    assert before.std() > 10 * SAME_SAMPLES
    np.testing.assert_allclose(engine.speak(released.sentence, "Flow").samples, before, atol=SAME_SAMPLES)


def test_the_pronunciation_list_is_whole_and_is_used(capsys):
    assert load_pronunciations() == {"Siobhan": "shivawn", "GIF": "जिफ़"}
    assert main(["text", "Hello, Siobhan.", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["chunks"][0]["spoken"] == "Hello, shivawn."


@pytest.fixture
def finish(wait_for):
    """Resumes a job in a detached worker, as the page's button does, and waits until it has finished."""

    def finish(job):
        resume(job)
        wait_for(job, lambda state: state.status == "finished")

    return finish


@pytest.mark.parametrize("name", ["Tuned", "Own model"])
def test_a_stopped_run_resumes_from_its_checkpoint(released, name, finish):
    run = load_run(name)
    before = training_jobs.summarise(run)
    assert (before.state.status, before.step) == ("stopped", 2)
    first_steps = [record for record in run.metrics.read() if "loss" in record]
    finish(training_jobs.job_of(run))
    steps = [record for record in run.metrics.read() if "loss" in record]
    assert "Resuming from" in run.log_tail() and steps[:2] == first_steps
    assert [record["step"] for record in steps] == [1, 2, 3]
    assert run.checkpoints.readable()[-1].step == 3
    if name == "Own model":  # The same step follows only if the optimiser's state and the EMA were taken up too.
        expected = Run(released.folder / name).checkpoints.readable()[-1].manifest.val_loss
        assert run.checkpoints.readable()[-1].manifest.val_loss == pytest.approx(expected, rel=1e-4)


def test_the_command_that_began_a_run_goes_on_with_it_even_if_its_preset_has_changed(released):
    config = load_run("Tuned").config()
    assert config.preset == "finetune-debug"
    assert (config.options != load_preset(config.preset).options) == (released.commit == FIRST)
    assert main(["train", "--run", "Tuned", "--preset", config.preset, "--data_dir", config.data_dir]) == 0
    assert load_run("Tuned").config().options == config.options and load_run("Tuned").config().known_clips


def test_a_stopped_refinement_resumes_from_its_checkpoint_and_is_offered(released, finish):
    stopped = refinements.refinement_of("मीरा")
    assert stopped.state.status == "stopped" and stopped.job.folder.parent == released.folder / "home/refinements"
    (log,) = stopped.job.folder.glob("runs/*/log.txt")
    os.link(log, released.folder / "refining.txt")  # The run goes once it has ended.
    finish(stopped.job)
    assert "Resuming from" in (released.folder / "refining.txt").read_text(encoding="utf-8")
    assert refinements.keep_refined(stopped.key, beside=True) == "मीरा refined"
    assert fingerprint(library.load_voice("मीरा refined")) != fingerprint(library.load_voice("मीरा"))


def test_a_checkpoint_speaks(released, tmp_path, hear):
    flags = ["--text", "Good night.", "--out", str(tmp_path / "a.wav")]
    assert main(["speak", "--checkpoint", released.tuned, *flags]) == 0
    assert hear(decode(tmp_path / "a.wav").samples) == "good night"


def test_a_stopped_chapter_keeps_its_take_and_is_finished(hear, finish):
    chapter = read_chapter(chapter_folder("Chapter one"))
    job = chapter_jobs.job_of("Chapter one")
    assert job.state().status == "stopped" and chapter.notes(2) is None
    first, _ = chapter.take(0)
    finish(job)
    takes = [chapter.take(number)[0] for number in range(3)]
    assert np.array_equal(takes[0], first)
    heard = hear(np.concatenate([np.pad(take, 6000) for take in takes]))
    assert character_error_rate(["good morning it is cold we stay home"], [heard], "en") < 0.1


def test_an_interrupted_speak_goes_on_after_its_finished_sentence(released, tmp_path, capsys):
    assert main(["speak", "--voice", "मीरा", "--text", released.unfinished, "--out", str(tmp_path / "a.wav")]) == 0
    log = capsys.readouterr().err
    assert "Speaking part 2 of 2" in log and "Speaking part 1" not in log
    assert not list((released.folder / "home/chapters").glob(".*"))


def test_the_votes_give_the_same_verdict_and_take_more():
    ((title, number),) = list_comparisons()
    comparison = load_comparison(number)
    assert title == "Which?" and all(decode(cell).duration_s > 0.3 for cell in comparison.cells())
    assert listening.verdict_on(comparison, "likeness").sentence == "Refined wins, after 20 votes."
    listening.cast_vote(listening.next_trial(comparison, "likeness"), "same", "Ravi")
    assert sorted(vote["listener"] for vote in listening.votes_of(comparison)) == ["Asha"] * 20 + ["Ravi"]


def test_a_dataset_keeps_its_edits_and_they_can_be_undone(one_speaker, capsys):
    assert main(["dataset", "check", str(one_speaker), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["clips"][0]["text"], report["clips"][0]["speaker"]) == ("An edited transcript.", "Somebody else")
    assert (len(report["clips"]), len(report["rejected"])) == (7, 1)
    (name,) = list_datasets()
    dataset = load_dataset(name)
    edits.undo(dataset)
    edits.undo(dataset)
    assert not read_clip(dataset, 2)["excluded"]
    assert read_clip(dataset, 1)["text"] == read_clip(dataset, 1)["listed_text"] != "An edited transcript."


def test_the_rest_opens_and_nothing_is_taken_for_damage(released):
    assert [damage for kind in NAMES for damage in find_damage(kind)] == []
    if released.commit == SECOND:
        check_what_the_second_release_added()


def check_what_the_second_release_added():
    assert library.aliases_of("मीरा") == ["nova"]
    assert refinements.keep_refined(refinements.refinement_of("On offer").key) == "On offer"
    assert fingerprint(library.load_voice("On offer")) == fingerprint(library.load_voice("Refined"))
    book = read_chapter(chapter_folder("Weather")).plan
    assert book.kind == "book" and [section.title for section in book.sections] == ["Rain", "Dawn"]
    assert book.pronunciations["Siobhan"] == "shivawn"
