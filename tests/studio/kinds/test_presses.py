"""One press is one act."""

import shutil

from playwright.sync_api import expect

from engine.corpus.dataset import load_dataset
from engine.corpus.queries import read_clip
from engine.evaluation.comparison import load_comparison
from engine.evaluation.listening import votes_of
from engine.training.runs.folder import load_run
from tests.full_workspace import EDITED, stored_names
from tests.studio.kinds.conftest import stop_workers
from tests.studio.widgets import choose_preset, open_tab, show, unfold


def expect_one_more(page, kind):
    """Wait for a third thing, and for a fourth that must not come."""
    for _ in range(600):
        if len(stored_names(kind)) > 2:
            break
        page.wait_for_timeout(200)
    page.wait_for_timeout(1500)
    assert len(stored_names(kind)) == 3, kind


def fill_chapter(page, one_speaker, tmp_path):
    open_tab(page, "Books and dubs")
    page.locator("#chapter-text textarea").fill("Hello.")
    expect(page.get_by_label("Voice of the narrator")).to_be_visible()
    return page.locator("#start-chapter")


def fill_dataset(page, one_speaker, tmp_path):
    show(page, "dataset", "docs")
    unfold(page, "Add a dataset")
    page.get_by_role("tab", name="Upload a dataset").click()
    archive = shutil.make_archive(tmp_path / "more", "zip", one_speaker)
    page.locator("#dataset-files input[type=file]").set_input_files(archive)
    expect(page.locator("#dataset-files a[download]")).to_be_visible()
    return page.get_by_role("button", name="Import these files")


def fill_run(page, one_speaker, tmp_path):
    show(page, "run", "ft1")
    choose_preset(page, "finetune-debug")
    expect(page.get_by_label("Minutes to train")).to_have_value("0")
    return page.locator("#start-run")


def fill_comparison(page, one_speaker, tmp_path):
    show(page, "comparison", "First")
    unfold(page, "New comparison")
    page.locator("#systems input").click()
    page.get_by_role("option", name="Asha").click()
    page.locator("#own-prompts textarea").fill("Hello.")
    page.get_by_label("Held-out prompts").fill("0")
    return page.get_by_role("button", name="Build the grid")


def fill_voice(page, one_speaker, tmp_path):
    show(page, "run", "ft1")
    page.locator("#checkpoint-consent input").check()
    return page.get_by_role("button", name="as a voice")


FORMS = {
    "chapter": fill_chapter,
    "dataset": fill_dataset,
    "run": fill_run,
    "comparison": fill_comparison,
    "voice": fill_voice,
}


def test_a_double_click_makes_one_thing(page, home, one_speaker, tmp_path):
    for kind, fill in FORMS.items():
        fill(page, one_speaker, tmp_path).dblclick(delay=40)
        expect_one_more(page, kind)
        stop_workers(home)


def test_a_double_click_excludes_pins_and_votes_once(page):
    show(page, "dataset", "docs")
    page.locator("#clip-table").get_by_text(EDITED).last.click()
    page.get_by_role("button", name="Exclude", exact=True).dblclick(delay=150)
    expect(page.get_by_role("button", name="Include again")).to_be_visible()

    show(page, "run", "ft1")
    page.get_by_role("button", name="Pin", exact=True).dblclick(delay=150)
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()

    show(page, "comparison", "First")
    page.get_by_placeholder("Your name").fill("Ravi")
    page.get_by_role("button", name="Start listening").click()
    page.locator("#vote-A").dblclick(delay=150)
    expect(page.locator("#trial")).to_contain_text("Votes so far: 1.")
    page.wait_for_timeout(1000)
    assert len(votes_of(load_comparison(1), "likeness", "Ravi")) == 1
    assert read_clip(load_dataset("docs"), 1)["excluded"]
    assert load_run("ft1").checkpoints.readable()[-1].is_pinned
