import dataclasses

import pytest
from playwright.sync_api import expect

from engine.jobs import refinements
from engine.jobs.scheduling import PAUSED, in_foreground
from engine.jobs.worker import work_here
from engine.models.voice import fingerprint
from engine.runtime.progress import ignore_progress
from engine.voices import library

pytestmark = pytest.mark.slow


def test_refining_yields_is_stopped_and_ends_in_a_choice_that_outlasts_the_page(page, cloned):
    library.save_voice(dataclasses.replace(cloned, name="Rough"))
    page.get_by_role("tab", name="Voices").click()
    page.locator("#voice-list").get_by_text("Rough").click()
    expect(page.locator("#voice-about")).to_contain_text("Rough")
    with in_foreground():
        page.get_by_role("button", name="Refine").click()
        expect(page.locator("#refine-job")).to_contain_text(PAUSED)
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("button", name="Resume")).to_be_visible()

    job = refinements.refinement_of("Rough").job
    state = work_here(job, job.stored_state(), ignore_progress, max_steps=1)
    assert state.status == "finished", state.message
    page.reload()
    expect(page.locator("#voice-about")).to_be_visible()
    page.get_by_role("tab", name="Speak").click()
    offer = page.locator("#refining")
    expect(offer).to_contain_text("Rough is refined")
    page.wait_for_function("[...document.querySelectorAll('#refining audio')].filter(x => x.duration > 1).length == 3")
    assert fingerprint(library.load_voice("Rough")) == fingerprint(cloned)

    offer.get_by_role("button", name="Keep refined").click()
    expect(offer).to_be_hidden()
    assert fingerprint(library.load_voice("Rough")) != fingerprint(cloned)

    page.get_by_role("tab", name="Voices").click()
    page.locator("#voice-list").get_by_text("Rough").click()
    expect(page.locator("#voice-about")).to_contain_text("Refined clone")
    expect(page.get_by_role("button", name="Refine")).to_be_hidden()

    library.save_voice(dataclasses.replace(cloned, name="Rough"), replace=True)
    page.get_by_role("tab", name="Speak").click()
    page.get_by_role("tab", name="Voices").click()
    with in_foreground():
        page.get_by_role("button", name="Refine").click()
        expect(page.locator("#refine-job")).to_contain_text(PAUSED)
        page.get_by_label("I want to delete the voice “Rough”").check()
        expect(page.locator("#delete-voice")).to_contain_text("Its refinement is discarded with it")
        page.get_by_role("button", name="Delete voice").click()
        expect(page.locator("#refine-job")).to_be_hidden()
    assert refinements.list_refinements() == []
    expect(page.locator(".toast-body.error")).to_have_count(0, timeout=1)
