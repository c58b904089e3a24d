import dataclasses
import os
import re
import zipfile

import pytest
import torch
from playwright.sync_api import expect

from engine.jobs.training_jobs import job_of, run_here, summarise
from engine.runtime.progress import ignore_progress
from engine.training.runs.folder import list_runs, load_run
from engine.voices import library
from tests.studio.widgets import choose, choose_preset, unfold

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def leave_no_run_going(page):
    yield
    for run in list_runs():
        job_of(run).stop()


def curve_step(page):
    return int(page.locator("#curves img").get_attribute("alt").split()[-1])


def expect_the_curve_to_grow(page):
    expect(page.locator("#curves img")).not_to_have_attribute("alt", f"Curves up to step {curve_step(page)}")


@pytest.mark.restarts
def test_a_run_outlives_the_studio_stops_resumes_and_becomes_a_voice(page, studio, one_speaker, worker_of, wait_for):
    page.get_by_role("tab", name="Train").click()
    page.locator("#train-dataset input").fill(os.fspath(one_speaker))
    page.keyboard.press("Enter")
    choose_preset(page, "finetune-debug")
    expect(page.get_by_label("Minutes to train")).to_have_value("0")
    page.get_by_label("Run name").fill("<b>x</b>")
    page.locator("#start-run").click()
    expect(page.locator("#forecast")).to_contain_text("'<b>x</b>' cannot be a run name")

    page.get_by_label("Run name").fill("My run")
    page.get_by_label("max_steps").fill("9000")
    page.get_by_label("epochs", exact=True).fill("9000")
    command = f"swara train --preset finetune-debug --run 'My run' --data_dir '{one_speaker}'"
    expect(page.locator("#form-command textarea")).to_have_value(f"{command} --epochs 9000 --max_steps 9000")
    page.locator("#start-run").click()
    expect(page.locator("#forecast")).to_contain_text("A checkpoint takes about")
    before = curve_step(page)

    run = load_run("My run")
    worker = worker_of(job_of(run))
    page.goto("about:blank")
    studio.stop()
    wait_for(job_of(run), lambda _: summarise(run).step > before)
    worker.suspend()  # It would take a core from the studio while that starts.
    try:
        studio.start()
        page.goto(studio.url)
        page.get_by_role("tab", name="Train").click()
        assert curve_step(page) > before
    finally:
        worker.resume()
    expect(page.locator("#run-job")).to_contain_text("left")
    expect_the_curve_to_grow(page)

    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#run-list")).to_contain_text("My run: stopped")
    stopped_at = summarise(run).step
    expect(page.locator("#checkpoint input")).to_have_value(re.compile(f"Step {stopped_at},"))
    expect(page.locator("#sample-0 a[download]")).to_be_attached()
    page.get_by_role("button", name="Pin", exact=True).click()
    expect(page.locator("#checkpoint input")).to_have_value(re.compile("pinned$"))
    page.get_by_role("button", name="Unpin").click()
    expect(page.locator("#checkpoint input")).not_to_have_value(re.compile("pinned$"))
    assert not job_of(run).has_worker()

    page.get_by_role("button", name="Resume").click()
    expect_the_curve_to_grow(page)
    assert f"step_{stopped_at}." in run.log_tail(10**6)
    page.get_by_role("button", name="Stop").click()

    page.get_by_placeholder("Name for the voice").fill("Trained")
    page.get_by_role("button", name="as a voice").click()
    expect(page.get_by_text("needs the speaker's consent")).to_be_visible()
    page.locator("#checkpoint-consent input").check()
    page.get_by_role("button", name="as a voice").click()
    expect(page.get_by_text("Trained is saved")).to_be_visible()
    assert library.load_voice("Trained").consent

    page.get_by_role("tab", name="Speak").click()
    page.get_by_label("Voice", exact=True).click()
    page.get_by_role("option", name="Trained").click()
    page.locator("#text textarea").fill("Good night.")
    page.locator("#speak").click()
    expect(page.locator("#result a[download]")).to_have_attribute("download", "swara-Trained.wav")
    library.delete_voice("Trained")


def test_f5_is_fine_tuned_scored_spoken_and_exported(
    owner, other_studio, random_models, judges, f5_maker, one_speaker, clip, tmp_path
):
    page = owner.new_page()
    page.goto(other_studio(SWARA_SPEAKER_JUDGE="resemblyzer").url)
    page.get_by_role("tab", name="Train").click()
    page.locator("#train-dataset input").fill(os.fspath(one_speaker))
    page.keyboard.press("Enter")
    page.get_by_label("A pretrained model on my data").check()
    expect(page.get_by_text("f5 (English, CC BY-NC 4.0)")).to_be_visible()
    page.get_by_label("Run name").fill("Tuned")
    page.get_by_role("button", name="All settings").click()
    page.get_by_label("max_steps").fill("3")
    page.get_by_label("judged_takes").fill("1")
    page.locator("#start-run").click()
    expect(page.locator("#run-list")).to_contain_text("Tuned: finished")
    expect(page.locator("#sample-0 a[download]")).to_be_attached()
    page.get_by_role("button", name="Log and settings").click()
    expect(page.get_by_label("Log", exact=True)).to_have_value(re.compile("Step 3, clones in English: WER"))

    page.get_by_role("button", name="Export for F5-TTS").click()
    with page.expect_download() as started:
        page.locator("#checkpoint-export a[download]").click()
    with zipfile.ZipFile(started.value.path()) as archive:
        archive.extractall(tmp_path / "out")
    f5_maker("speak", tmp_path / "out", clip["path"], "Good night.")
    assert torch.load(tmp_path / "out/sampled.found", weights_only=True).isfinite().all()

    page.get_by_role("tab", name="Speak").click()
    unfold(page, "Other models")
    choose(page, "Model", "Tuned step 3 (f5, best)")
    page.locator("#text textarea").fill("Good night.")
    page.locator("#speak").click()
    expect(page.locator("#result a[download]")).to_be_attached()

    page.get_by_role("button", name="Add a published model").click()
    page.get_by_label("File, folder or Hub name").fill(os.fspath(tmp_path / "out"))
    page.get_by_role("button", name="Add it to the models").click()
    expect(page.get_by_label("Model", exact=True)).to_have_value("out (f5)")
    page.close()


def test_a_flow_run_shows_its_alignment_and_is_a_model_in_the_speak_tab(page, one_speaker, cloned):
    run_here("Own model", "flow-debug", {"data_dir": str(one_speaker)}, ignore_progress, print)
    library.save_voice(dataclasses.replace(cloned, name="Woman"))
    page.get_by_role("tab", name="Train").click()
    page.locator("#run-list").get_by_text("Own model: finished").click()
    expect(page.locator("#alignment img")).to_be_visible()

    page.get_by_role("tab", name="Speak").click()
    unfold(page, "Other models")
    page.get_by_label("Model", exact=True).click()
    page.get_by_role("option", name="Own model step 10").click()
    page.get_by_label("Voice", exact=True).click()
    page.get_by_role("option", name="Woman").click()
    page.locator("#text textarea").fill("शुभ रात्रि।")
    page.locator("#speak").click()
    expect(page.get_by_text("Own model step 10 was trained on en")).to_be_visible()
    page.locator("#text textarea").fill("Good night.")
    page.locator("#speak").click()
    expect(page.locator("#result a[download]")).to_have_attribute("download", "swara-Woman.wav")
    library.delete_voice("Woman")
