import dataclasses

import pytest
from playwright.sync_api import expect

from engine.jobs.voice_jobs import refining_job
from engine.models.voice import read_voice
from engine.voices import library

pytestmark = pytest.mark.slow


def test_preview_rename_export_delete_and_import(page, cloned, tmp_path):
    library.save_voice(dataclasses.replace(cloned, name="Reader"))
    about = page.locator("#voice-about")
    page.get_by_role("tab", name="Voices").click()
    page.locator("#voice-list").get_by_text("Reader").click()
    expect(about).to_contain_text("Reader")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview a[download]")).to_be_attached()

    page.get_by_placeholder("New name").fill("Narrator")
    page.get_by_role("button", name="Rename").click()
    expect(about).to_contain_text("Narrator")

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as started:
        page.locator("#exported a[download]").click()
    started.value.save_as(tmp_path / "Narrator.safetensors")
    assert read_voice(tmp_path / "Narrator.safetensors").reference is None

    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Delete it for good").click()
    expect(page.locator("#voice-list")).not_to_contain_text("Narrator")

    page.locator("#voice-import input[type=file]").set_input_files(tmp_path / "Narrator.safetensors")
    expect(about).to_contain_text("Narrator")
    assert library.load_voice("Narrator").consent == cloned.consent


def test_refining_starts_from_the_page_and_can_be_stopped(page, cloned):
    library.save_voice(dataclasses.replace(cloned, name="Rough"))
    page.get_by_role("tab", name="Voices").click()
    page.locator("#voice-list").get_by_text("Rough").click()
    page.get_by_role("button", name="Refine").click()
    expect(page.locator("#refine-job")).to_contain_text("Aligning")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert refining_job().state().status == "stopped"
    library.delete_voice("Rough")
