import os
import re
import time

import pytest
from playwright.sync_api import expect

from engine.models.kokoro.styles import starting_voice
from engine.models.voice import CONSENT_STATEMENT, write_voice
from engine.upkeep.sweeping import PAGE_FILES_LIFE_S, page_folder, sweep
from tests.studio.widgets import choose


@pytest.mark.slow
def test_a_second_browser_can_neither_list_nor_fetch_the_first_ones_voice(browser, other_studio, clip, tmp_path):
    write_voice(starting_voice("american-male"), tmp_path / "home" / "voices" / "owners-own.safetensors")
    demo = other_studio("--host", "127.0.0.1", SPACE_ID="someone/swara")
    first, second = (browser.new_context(reduced_motion="reduce").new_page() for _ in range(2))
    first.set_default_timeout(120_000)
    first.goto(demo.url)
    with first.expect_response(lambda answer: "/upload?" in answer.url) as upload:
        first.locator("#clips input[type=file]").set_input_files(clip["path"])
    (uploaded,) = upload.value.json()
    first.get_by_label(CONSENT_STATEMENT).check()
    first.get_by_label("Voice name").fill("Asha")
    first.get_by_role("button", name="Save voice").click()
    expect(first.get_by_label("Voice", exact=True)).to_have_value("Asha")
    first.get_by_label("Voice name").fill("asha")
    first.get_by_role("button", name="Save voice").click()
    expect(first.get_by_text("There is already a voice called 'Asha'")).to_be_visible()
    first.get_by_label("Replace the voice “Asha”").check()
    first.get_by_role("button", name="Save voice").click()
    expect(first.get_by_label("Voice name")).to_have_value("")
    choose(first, "Voice", "american-male")
    expect(first.locator("#reference a[download]")).not_to_be_attached()
    choose(first, "Voice", "Asha")
    expect(first.locator("#reference a[download]")).to_be_attached()

    first.locator("#text textarea").fill("word " * 201)
    expect(first.locator("#text-warnings")).to_contain_text("the demo takes 1,000")
    first.locator("#text textarea").fill("<b>Hello</b> there.")
    first.locator("#speak").click()
    expect(first.locator("#takes")).to_contain_text("<b>Hello</b> there.")

    demo.restart(first)
    expect(first.locator("#takes")).to_contain_text("<b>Hello</b> there.")
    expect(first.get_by_label("Voice", exact=True)).to_have_value("Asha")
    expect(first.get_by_label("What the clip says")).to_have_value(re.compile("books"))
    expect(first.locator("#text textarea")).to_have_value("<b>Hello</b> there.")
    first.locator("#speak").click()
    expect(first.locator("#takes audio")).to_have_count(2)

    second.goto(demo.url)
    second.get_by_label("Voice", exact=True).click()
    expect(second.get_by_role("option").first).to_be_visible()
    assert all("starting voice" in name for name in second.get_by_role("option").all_inner_texts())
    addresses = [
        f"{demo.url}gradio_api/file={uploaded}",
        first.locator("#takes audio").first.evaluate("x => x.src"),
    ]
    addresses += first.locator("#reference a[download], #result a[download]").evaluate_all("xs => xs.map(x => x.href)")
    assert len(addresses) == 4
    assert [(first.request.get(x).status, second.request.get(x).status) for x in addresses] == [(200, 403)] * 4

    config = second.request.get(f"{demo.url}config").text()
    assert not any(word in config for word in ("Asha", "owners-own", "Dataset", "Pronunciation list", "Repository"))
    assert second.request.post(f"{demo.url}v1/audio/speech", data={}).status in (404, 405)
    assert second.request.post(f"{demo.url}gradio_api/queue/join", data="x" * 300_000).status == 413
    for page in (first, second):
        page.context.close()


@pytest.mark.parametrize("kind", ["demo", "studio"])
def test_files_expire_at_any_command(workspace, tmp_path, monkeypatch, kind):
    monkeypatch.setenv("SWARA_CACHE", str(tmp_path / "cache"))
    files = page_folder(kind) / "files"
    for name, age_s in (("old", PAGE_FILES_LIFE_S[kind] + 5), ("new", PAGE_FILES_LIFE_S[kind] - 60)):
        (files / name).mkdir(parents=True)
        (files / name / "clip.wav").touch()
        os.utime(files / name, (time.time() - age_s,) * 2)
    sweep()
    assert [path.name for path in files.iterdir()] == ["new"]
