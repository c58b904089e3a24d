import dataclasses

import pytest
from playwright.sync_api import expect

from engine.models.voice import read_voice
from engine.voices import library
from engine.voices.cloning import accent_of

pytestmark = pytest.mark.slow


def test_preview_rename_export_delete_and_import(page, cloned, tmp_path):
    library.save_voice(dataclasses.replace(cloned, name="Reader"))
    about = page.locator("#voice-about")
    page.get_by_role("tab", name="Voices").click()
    page.locator("#voice-list").get_by_text("Reader").click()
    expect(about).to_contain_text("Reader")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview a[download]")).to_be_attached()

    page.locator("#voice-accent").get_by_label("Indian").check()
    expect(page.get_by_text("Reader now speaks Indian English")).to_be_visible()

    page.get_by_placeholder("New name").fill("Narrator")
    page.get_by_role("button", name="Rename").click()
    expect(about).to_contain_text("Narrator")

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as started:
        page.locator("#exported a[download]").click()
    started.value.save_as(tmp_path / "Narrator.safetensors")
    assert read_voice(tmp_path / "Narrator.safetensors").reference is None

    page.get_by_label("I want to delete the voice “Narrator”").check()
    page.get_by_role("button", name="Delete voice").click()
    expect(page.locator("#voice-list")).not_to_contain_text("Narrator")

    page.locator("#voice-import input[type=file]").set_input_files(tmp_path / "Narrator.safetensors")
    expect(about).to_contain_text("Narrator")
    assert library.load_voice("Narrator").consent == cloned.consent
    assert accent_of(library.load_voice("Narrator")) == "indian"
