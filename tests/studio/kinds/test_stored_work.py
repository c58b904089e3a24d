"""Work outlives a reload, a lost connection and a restart, and takes are kept."""

import re

import gradio as gr
import pytest
from playwright.sync_api import expect

from engine.corpus.dataset import load_dataset
from engine.corpus.queries import read_clip
from engine.evaluation.comparison import load_comparison
from engine.evaluation.listening import votes_of
from engine.speech.chapters.store import chapter_folder, read_chapter
from engine.speech.results import list_results
from studio.demo import build_demo
from studio.page import build_page
from tests.full_workspace import EDITED
from tests.made_books import TITLE, write_epub
from tests.studio.conftest import WAIT_MS
from tests.studio.widgets import add_clip, choose, open_file, open_tab, reload, show, speak, unfold


@pytest.mark.parametrize("build", [build_demo, lambda: build_page(has_login=False)])
def test_the_server_holds_no_state_for_a_page_and_checks_no_choice_against_its_memory(workspace, build):
    page = build()
    assert [block for block in page.blocks.values() if isinstance(block, gr.State)] == []
    assert [event.name for event in page.fns.values() if event.fn and event.inputs and event.preprocess] == []


@pytest.mark.restarts
def test_every_tab_has_its_work_after_a_reload_and_goes_on_after_a_restart(page, studio, clip, tmp_path):
    typed = clip["text"].upper()
    add_clip(page, clip["path"])
    expect(page.get_by_label("What the clip says")).not_to_have_value("")
    page.get_by_label("What the clip says").fill(typed)
    page.locator("#text textarea").fill("Still here.")
    open_tab(page, "Books and dubs")
    open_file(page, write_epub(tmp_path / "a.epub", chapters={"Rain": ["It fell."], "Snow": ["It lay."]}))
    page.get_by_label("2. Snow").uncheck()
    unfold(page, "Read or edit a chapter")
    expect(page.locator("#book-text textarea")).to_have_value("Rain\n\nIt fell.")
    page.locator("#book-text textarea").fill("Rain\n\nIt poured.")
    choose(page, "Chapter to edit", "Snow")
    show(page, "dataset", "tales")
    page.locator("#clip-table").get_by_text(EDITED).last.click()
    expect(page.locator("#clip-text textarea")).to_have_value(EDITED)
    page.locator("#clip-text textarea").fill("Half typed")
    show(page, "run", "ft2")
    page.get_by_label("Run name").fill("Mine")
    show(page, "comparison", "First")
    page.get_by_placeholder("Your name").fill("Ravi")

    reload(page)
    expect(page.get_by_placeholder("Your name")).to_be_visible()
    open_tab(page, "Speak")
    expect(page.get_by_label("Voice", exact=True)).to_have_value("My new clip")
    expect(page.get_by_label("What the clip says")).to_have_value(typed)
    expect(page.locator("#clips")).to_contain_text(clip["path"].stem)
    open_tab(page, "Train")
    expect(page.get_by_label("Run name")).to_have_value("Mine")
    expect(page.locator("#delete-run")).to_contain_text("ft2")
    open_tab(page, "Dataset")
    expect(page.locator("#clip-text textarea")).to_have_value("Half typed")
    open_tab(page, "Compare")
    page.get_by_role("button", name="Start listening").click()
    expect(page.locator("#trial")).to_contain_text("Votes so far: 0.")

    studio.restart(page)
    expect(page.locator("#trial")).to_contain_text("Votes so far: 0.")
    page.locator("#vote-A").click()
    expect(page.locator("#trial")).to_contain_text("Votes so far: 1.")
    assert len(votes_of(load_comparison(1), "likeness", "Ravi")) == 1
    open_tab(page, "Dataset")
    page.get_by_role("button", name="Save as reviewed").click()
    expect(page.locator("#clip-table")).to_contain_text("Half typed")
    assert read_clip(load_dataset("tales"), 1)["text"] == "Half typed"
    open_tab(page, "Speak")
    page.locator("#speak").click()
    expect(page.locator("#history input")).to_have_value(re.compile(r"Still here\. \(clone"))
    open_tab(page, "Books and dubs")
    page.locator("#start-chapter").click()
    expect(page.locator("#chapter-choice input")).to_have_value(f"{TITLE} (book)")
    assert [line.chunk.written for line in read_chapter(chapter_folder(TITLE)).plan.lines] == ["Rain", "It poured."]
    expect(page.locator(".toast-body.warning, .toast-body.error")).to_have_count(0)


def test_a_new_browser_tab_starts_from_the_last_and_then_has_its_own_work(browser, studio, home):
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(WAIT_MS)
        first, second = context.new_page(), context.new_page()
        first.goto(studio.url)
        first.locator("#text textarea").fill("Mine.")
        choose(first, "Voice", "Binu")
        expect(first.get_by_label("Voice", exact=True)).to_have_value("Binu")
        second.goto(studio.url)
        expect(second.locator("#text textarea")).to_have_value("Mine.")
        expect(second.get_by_label("Voice", exact=True)).to_have_value("Binu")
        second.locator("#text textarea").fill("Yours.")
        reload(first)
        expect(first.locator("#text textarea")).to_have_value("Mine.")


def test_results_outlive_cancel_a_refusal_and_a_reload_and_can_be_heard_again(page):
    def result():
        return page.request.get(page.locator("#result a[download]").evaluate("link => link.href")).body()

    speak(page, "First.")
    speak(page, "The second one.")
    page.locator("#text textarea").fill("")
    page.locator("#speak").click()
    expect(page.get_by_text("nothing to speak")).to_be_visible()
    page.locator("#text textarea").fill(" ".join(f"This goes on, {number}." for number in range(200)))
    page.locator("#speak").click()
    expect(page.get_by_text("of 200")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Nothing was changed")).to_be_visible()
    second, first = list_results()
    assert result() == second.audio.read_bytes()

    choose(page, "History", "First.")
    page.get_by_role("button", name="Put its text in the box").click()
    expect(page.locator("#text textarea")).to_have_value("First.")
    page.reload()
    assert result() == first.audio.read_bytes()
    page.get_by_role("button", name="Delete this result").click()
    expect(page.locator("#history input")).to_have_value(re.compile("The second one"))
    assert list_results() == [second]


def test_a_page_whose_request_is_lost_takes_no_typing_until_it_has_loaded_again(page):
    page.locator("#text textarea").fill("Before.")
    page.route("**/gradio_api/**", lambda route: route.abort())
    page.locator("#speak").click()
    expect(page.locator("#no-connection:modal")).to_contain_text("Your work is kept")
    with page.expect_event("load"):
        page.unroute("**/gradio_api/**")
    expect(page.locator("#text textarea")).to_have_value("Before.")
    speak(page, "After.")
