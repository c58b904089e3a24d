"""A run's way from one computer to a second, and from there to a Space."""

import json
from pathlib import Path

from playwright.sync_api import expect

import swara
from engine.jobs.training_jobs import job_of
from engine.training.runs.folder import load_run
from tests.studio.conftest import WAIT_MS
from tests.studio.widgets import add_clip, open_tab, unfold


def test_a_killed_run_is_followed_compared_resumed_published_and_served(
    peers, hub, browser, other_studio, one_speaker, clip, worker_of, wait_for, tmp_path, monkeypatch
):
    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "rented"))
    settings = {"max_steps": 1000, "epochs": 1000, "save_every_steps": 1, "judged_takes": 0, "prompts": "Hello."}
    backed_up = {"push_to_hub": True, "hf_repo": "owner/runs"}
    swara.train(one_speaker, name="Far", preset="flow-debug", wait=False, **settings, **backed_up)
    job = job_of(load_run("Far"))
    wait_for(job, lambda _: len(json.loads(hub.files.get("Far/latest.json", "{}")).get("steps", [])) >= 2)
    worker_of(job).kill()

    laptop = other_studio()
    monkeypatch.setenv("SWARA_HOME", str(laptop.home))
    page = browser.new_page(reduced_motion="reduce")
    page.set_default_timeout(WAIT_MS)
    page.goto(laptop.url)
    open_tab(page, "Train")
    unfold(page, "Follow a run from the Hub")
    page.get_by_label("Its repository").fill("owner/runs")
    page.get_by_label("As it is called there").fill("Far")
    page.get_by_role("button", name="Follow it").click()
    expect(page.locator("#run-job")).to_contain_text("From owner/runs")
    expect(page.get_by_role("button", name="Resume here")).to_be_visible()
    expect(page.locator("#curves img")).to_be_visible()
    expect(page.locator("#sample-0 a[download]")).to_be_attached()
    run = load_run("Far")
    *_, older, newest = run.checkpoints.readable()
    assert "Step 1: loss" in run.log_tail() and not list(run.folder.rglob("*.safetensors"))

    open_tab(page, "Compare")
    for checkpoint in (older, newest):
        page.locator("#systems input").click()
        page.get_by_role("option", name=f"{checkpoint.label} (").click()
        page.locator("#systems input").blur()
    page.locator("#compared-clip input[type=file]").set_input_files(clip["path"])
    page.get_by_label("The clip's words").fill(clip["text"])
    page.locator("#compared-consent input").check()
    page.locator("#own-prompts textarea").fill("Hello.")
    page.get_by_role("button", name="Build the grid").click()
    expect(page.locator("#grid tbody td audio")).to_have_count(3)
    page.locator("#comparison-job ~ button", has_text="Stop").dispatch_event("click")  # The scores are not needed.
    assert [path.name for path in run.folder.rglob("*.safetensors")] == ["model.safetensors"] * 2
    page.get_by_placeholder("Your name").fill("Asha")
    page.get_by_role("button", name="Start listening").click()
    page.locator("#trial audio[aria-label=A]").evaluate("audio => audio.play()")
    expect(page.locator("#trial audio[aria-label=A]")).not_to_have_js_property("currentTime", 0)
    page.locator("#vote-A").click()
    expect(page.locator("#trial")).to_contain_text("Votes so far: 1.")
    page.goto("about:blank")

    resumed = swara.train(name="Far", max_steps=newest.step + 1, in_process=True)
    assert resumed.status == "finished" and "From owner/runs" not in resumed.message
    assert [record["step"] for record in resumed.metrics if "loss" in record] == list(range(1, newest.step + 2))
    assert json.loads(hub.files["Far/latest.json"])["steps"][-1] == newest.step + 1

    hub.files, hub.private = {}, None
    monkeypatch.setattr("engine.publishing.repository.fixed_prompts", lambda language: [])
    swara.publish(resumed, "owner/model", space="owner/demo", public=True, consent=True)
    assert "Everyone whose speech" in hub.files["README.md"].decode()
    for name, data in hub.space_files.items():
        (tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "space" / name).write_bytes(data)
    requests = tmp_path / "requests.txt"
    program = [Path(__file__).with_name("zero_gpu.py"), tmp_path / "space/app.py"]
    environment = {"SYSTEM": "spaces", "ZERO_GPU_REQUESTS": str(requests), "HF_TOKEN": ""}
    space = other_studio("--host", "127.0.0.1", program=program, home=tmp_path / "third", **environment)
    assert requests.read_text().split() == ["/startup-report"]
    page.goto(space.url)
    add_clip(page, clip["path"])
    page.locator("#text textarea").fill("Hello.")
    page.locator("#speak").click()
    expect(page.locator("#takes audio")).to_have_count(1)
    assert requests.read_text().split()[1:] == ["/schedule", "/allow", "/release"]
    page.close()
