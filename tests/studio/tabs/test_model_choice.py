"""What the page offers and sends for each model: a toy from outside the package, and a checkpoint in Korean."""

import re

import pytest
from playwright.sync_api import expect

from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE
from engine.evaluation.comparison import list_comparisons
from engine.jobs.training_jobs import run_here
from engine.runtime.progress import ignore_progress
from engine.upkeep.removing import remove_run
from engine.voices import library
from studio.tabs.speak.model_choice import refresh_model_list
from tests.made_speech import write_dataset
from tests.studio.widgets import add_clip, choose, unfold
from tests.toy_model.toy import WORD_S

KOREAN_WORDS = ["오늘은", "날씨가", "아주", "좋아서", "우리는", "공원에", "함께", "갔어요"]


def speak(page):
    page.locator("#speak").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="Download WAV").click()
    return decode(started.value.path()).samples


def test_a_model_that_is_gone_is_no_longer_chosen(workspace, toy_model):
    assert "value" not in refresh_model_list(toy_model.name)
    assert refresh_model_list("Deleted run/10")["value"] == ""


@pytest.mark.slow
def test_a_model_from_outside_clones_speaks_with_its_own_controls_and_can_be_compared(page, clip):
    page.get_by_role("button", name="Speed, likeness strength, seed").click()
    seed = page.get_by_label("Seed", exact=True)
    seed.fill("7")
    page.get_by_label("number input for Speed").first.fill("0.5")
    unfold(page, "Language, pauses")
    unfold(page, "Other models")
    choose(page, "Model", "The Hummer")
    expect(seed).to_be_hidden()
    expect(page.get_by_role("slider")).to_have_count(1)
    expect(page.locator("#language label")).to_have_text(["Detect", "English"])

    add_clip(page, clip["path"])
    page.locator("#text textarea").fill("One two three four five six 你好")
    duration_s = len(speak(page)) / SAMPLE_RATE
    assert duration_s == pytest.approx(6 * WORD_S / 0.5, abs=0.3)
    # The take warns of its text, and not of the hidden seed.
    expect(page.locator("#text-warnings .note")).to_contain_text(["你好"])
    expect(page.locator("#text-warnings .note")).to_have_count(1)

    page.get_by_placeholder("Name it, to keep it").fill("Hummed")
    page.get_by_role("button", name="Save voice").click()
    expect(page.get_by_label("Voice", exact=True)).to_have_value("Hummed")
    assert library.load_voice("Hummed").base.kind == "hummer"

    page.get_by_role("tab", name="Voices").click()
    page.locator("#voice-list").get_by_text("Hummed").click()
    expect(page.locator("#voice-about")).to_contain_text("toys/hummer")
    expect(page.get_by_role("button", name="Refine")).to_be_hidden()

    page.get_by_role("tab", name="Compare").click()
    if list_comparisons():  # The tab then shows the newest, and folds its form away.
        form = page.get_by_role("button", name="New comparison")
        expect(form).not_to_have_class(re.compile(r"\bopen\b"))
        form.click()
    page.locator("#systems input").click()
    expect(page.get_by_role("option", name="The Hummer (model)")).to_be_visible()
    library.delete_voice("Hummed")


@pytest.mark.slow
def test_a_korean_checkpoint_speaks_korean_in_the_voice_of_a_new_clip(page, made, clip, tmp_path):
    rows = []
    for number, row in enumerate(made("man")):  # The toy-sized model learns nothing, so any audio will do.
        words = KOREAN_WORDS[number:] + KOREAN_WORDS[:number]
        rows.append(row | {"text": " ".join(words[:5]), "language": "ko"})
    dataset = write_dataset(tmp_path / "korean", rows)
    run_here("Korean", "flow-debug", {"data_dir": str(dataset), "max_steps": 1}, ignore_progress, print)
    page.reload()

    page.get_by_text("Spoken form and pronunciations").click()
    page.locator("#text textarea").fill("오늘은 날씨가 좋아요.")
    expect(page.locator("#text-warnings .problem")).to_be_visible()
    unfold(page, "Language, pauses")
    unfold(page, "Other models")
    choose(page, "Model", "Korean step 1")
    expect(page.locator("#language label")).to_have_text(["Detect", "한국어"])
    expect(page.get_by_label("What will be said")).to_have_value("오늘은 날씨가 좋아요.")
    expect(page.locator("#text-warnings .note")).to_have_count(0)
    expect(page.get_by_role("button", name="Speed, seed, steps, guidance, pitch shift")).to_be_visible()

    add_clip(page, clip["path"])
    page.locator("#language").get_by_label("한국어").check()
    assert len(speak(page)) > 0.3 * SAMPLE_RATE
    remove_run("Korean")
