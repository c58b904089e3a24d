"""A newcomer finds the way, and each refusal points to what would help."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from engine.corpus.dataset import list_datasets, register
from engine.corpus.importing.sources import keep_uploads, refresh
from tests.studio.widgets import open_tab, show, unfold


@pytest.mark.parametrize(("width", "height", "num_screens"), [(1280, 800, 1), (390, 660, 2)])
def test_speaks_button_is_in_reach_with_a_clip_loaded(page, clip, width, height, num_screens):
    page.set_viewport_size({"width": width, "height": height})
    page.locator("#clips input[type=file]").set_input_files(clip["path"])
    expect(page.get_by_label("What the clip says")).not_to_have_value("")
    for selector in ("#consent", "#text", "#speak"):
        bottom = page.locator(selector).evaluate("widget => scrollY + widget.getBoundingClientRect().bottom")
        assert bottom <= num_screens * height, selector
    for folded in (page.get_by_label("Model", exact=True), page.locator(".marks"), page.get_by_alt_text("Waveform")):
        expect(folded).to_be_hidden()


def test_a_dataset_leads_to_train_which_asks_what_is_wanted(page, write_wav, clip, tmp_path):
    register("zzz empty")
    open_tab(page, "Train")
    expect(page.locator("#train-dataset input")).to_have_value(re.compile("docs|tales"))
    expect(page.get_by_label("Preset", exact=True)).to_be_hidden()
    expect(page.get_by_label("Learning rate")).to_be_visible()
    page.get_by_label("A new model").check()
    page.get_by_label("Preset", exact=True).click()
    expect(page.get_by_role("option")).to_have_text([re.compile(size) for size in ("tiny", "small", "200m")])
    page.keyboard.press("Escape")
    for name in ("tales", "docs"):
        show(page, "dataset", name)
        page.get_by_role("button", name=f"Next: train on {name}").click()
        expect(page.locator("#train-dataset input")).to_have_value(name)
        expect(page.locator("#start-run")).to_be_visible()

    refresh(keep_uploads([write_wav(np.tile(clip["samples"], 8), "lecture.wav")], "files"))
    show(page, "dataset", "lecture")
    page.get_by_role("button", name="Slice the 1 long clip").click()
    expect(page.locator("#dataset-choice input")).to_have_value("lecture sliced")


def test_refusals_name_the_remedy_and_leave_nothing_behind(page, cloned, tmp_path):
    show(page, "dataset", "docs")
    unfold(page, "Add a dataset")
    page.locator("#dataset-files input[type=file]").set_input_files(
        {"name": "bad.zip", "mimeType": "", "buffer": b"PK"}
    )
    expect(page.locator("#dataset-files a[download]")).to_be_visible()
    page.get_by_role("button", name="Import these files").click()
    expect(page.get_by_text("bad.zip is damaged")).to_be_visible()
    assert list_datasets() == ["docs", "tales"]

    show(page, "run", "ft1")
    unfold(page, "All settings")
    page.get_by_label("max_clip_s").fill("1")
    page.get_by_role("button", name="Check first").click()
    expect(page.locator("#forecast")).to_contain_text("Raise “max_clip_s”")


def test_over_plain_http_the_recorder_says_why_it_cannot_record(owner, studio, home):
    with owner.new_page() as page:
        page.add_init_script("Object.defineProperty(window, 'isSecureContext', { value: false })")
        page.goto(studio.url)
        page.get_by_role("tab", name="Record").click()
        expect(page.get_by_text("came over plain HTTP").first).to_be_visible()
        expect(page.get_by_text("No microphone found")).to_be_hidden()
