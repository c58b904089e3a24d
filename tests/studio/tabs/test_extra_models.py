"""Pocket TTS and OmniVoice in the page, with random weights."""

import pytest
from playwright.sync_api import expect

from engine.models.voice import CONSENT_STATEMENT
from engine.voices import library
from tests.studio.widgets import choose, unfold

TEXT = "The morning train was late again, so we walked along the river and talked about the long summer holidays."


@pytest.fixture
def own_page(owner, other_studio, random_weights, monkeypatch):
    studio = other_studio(SWARA_MODELS=str(random_weights), SWARA_SPEAKER_JUDGE="resemblyzer")
    monkeypatch.setenv("SWARA_HOME", str(studio.home))
    page = owner.new_page()
    page.goto(studio.url)
    yield page
    page.close()


def clone_and_speak_with_pocket(page, clip):
    unfold(page, "Other models")
    choose(page, "Model", "Pocket TTS")
    expect(page.locator("#about-model")).to_contain_text("not been run with its real weights")
    expect(page.locator("#about-model dd")).to_contain_text(["English", "CPU", "220 MB", "CC BY 4.0"])
    page.locator("#clips input[type=file]").set_input_files(clip["path"])
    page.get_by_label(CONSENT_STATEMENT).check()
    page.get_by_placeholder("Name it, to keep it").fill("Asha")
    page.get_by_role("button", name="Save voice").click()
    expect(page.get_by_label("Voice", exact=True)).to_have_value("Asha")
    page.locator("#text textarea").fill(TEXT)
    page.locator("#speak").click()
    expect(page.get_by_role("button", name="Download WAV")).to_be_visible()
    expect(page.locator("#text-warnings")).to_contain_text("may skip words")


def clone_again_with_omnivoice(page):
    page.get_by_role("tab", name="Voices").click()
    page.get_by_role("button", name="Clone it with another model").click()
    expect(page.get_by_role("button", name="Clone with Kokoro")).to_be_visible()
    expect(page.get_by_role("button", name="Clone with Pocket TTS")).to_be_hidden()
    page.get_by_role("button", name="Clone with OmniVoice").click()
    expect(page.locator("#voice-about")).to_contain_text("Asha (OmniVoice)")
    assert [library.load_voice(name).base.kind for name in ("Asha", "Asha (OmniVoice)")] == ["pocket", "omnivoice"]


def read_a_chapter_with_both(page):
    page.get_by_role("tab", name="Books and dubs").click()
    page.get_by_label("Script", exact=True).check()
    page.locator("#chapter-text textarea").fill(f"Asha: Good morning.\nRavi: {TEXT}")
    choose(page, "Voice of Ravi", "Asha (OmniVoice)")
    page.locator("#start-chapter").click()
    expect(page.locator("#chapter-job")).to_contain_text("All 2 sentences are spoken")
    links = page.locator("#chapter-files a[download]")
    expect(links).to_have_count(2)
    subtitles = page.request.get(links.last.get_attribute("href")).text()
    assert subtitles.count("-->") == 3 and "Good morning." in subtitles


def compare_the_models_on_the_clip(page, clip):
    page.get_by_role("tab", name="Compare").click()
    for model in ("Pocket TTS (model)", "OmniVoice (model)"):
        page.locator("#systems input").click()
        page.get_by_role("option", name=model).click()
    page.keyboard.press("Escape")
    expect(page.locator("#about-models")).to_contain_text("3.3 GB")
    page.locator("#compared-clip input[type=file]").set_input_files(clip["path"])
    page.locator("#compared-consent input").check()
    page.locator("#own-prompts textarea").fill("Please bring a warm jacket.")
    page.get_by_role("button", name="Build the grid").click()
    expect(page.locator("#scores")).to_contain_text("By score, Instant clone is closest to this speaker.")
    expect(page.locator("#grid td audio")).to_have_count(3)


def test_one_clip_is_cloned_by_each_model_reads_a_chapter_and_is_compared(judges, own_page, clip):
    clone_and_speak_with_pocket(own_page, clip)
    clone_again_with_omnivoice(own_page)
    read_a_chapter_with_both(own_page)
    compare_the_models_on_the_clip(own_page, clip)
