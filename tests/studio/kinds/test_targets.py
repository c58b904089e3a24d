"""An act is on what was shown when it was asked for, and its answer changes nothing else."""

import re
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

from engine.audio.io.decode import decode
from engine.corpus.dataset import load_dataset
from engine.corpus.summary import summarise
from engine.evaluation.comparison import load_comparison
from engine.evaluation.listening import votes_of
from engine.jobs import refinements
from engine.jobs.scheduling import wait_in_queue
from engine.runtime.progress import ignore_progress
from engine.speech.chapters.store import chapter_folder, read_chapter
from engine.speech.results import list_results
from engine.text.pronunciations import load_pronunciations
from engine.training.runs.folder import load_run
from engine.voices import library
from tests.full_workspace import EDITED
from tests.studio.widgets import choose, show, unfold


@contextmanager
def pressed_slowly(page, name):
    """Press a button, and hold its request back until the block has ended."""
    held = []
    page.route("**/queue/join*", lambda route: held.append(route), times=1)
    page.get_by_role("button", name=name).click()
    while not held:
        page.wait_for_timeout(20)
    yield
    held[0].continue_()


def said(name):
    chapter = read_chapter(chapter_folder(name))
    return [chapter.take(number)[1].spoken for number in (0, 1)]


def test_a_retake_stays_with_its_sentence_and_can_be_undone(page):
    wording = page.locator("#wording textarea")
    retake = page.get_by_role("button", name="Retake this sentence")
    show(page, "chapter", "Dawn")
    expect(wording).to_have_value("Dawn came.")
    wording.fill("Day came.")
    page.wait_for_timeout(500)
    with pressed_slowly(page, "Retake this sentence"):
        choose(page, "Sentence", "Zorvath")
        expect(wording).to_have_value("Ask Zorvath.")
        wording.fill("Ask Tom.")
    expect(retake).to_be_enabled()
    page.wait_for_timeout(1000)
    expect(page.locator("#sentence input")).to_have_value("2. Ask Zorvath.")
    with pressed_slowly(page, "Retake this sentence"):
        show(page, "chapter", "Dusk")
        expect(wording).to_have_value("Dusk came.")
    expect(retake).to_be_enabled()
    assert (said("Dawn"), said("Dusk")) == (["Day came.", "Ask Tom."], ["Dusk came.", "Ask Zorvath."])
    expect(page.locator("#chapter-choice input")).to_have_value("Dusk (text)")

    show(page, "chapter", "Dawn")
    expect(page.locator("#earlier-takes input")).to_have_value(re.compile("Dawn came"))
    page.get_by_role("button", name="Go back to this take").click()
    expect(wording).to_have_value("Dawn came.")
    assert said("Dawn") == ["Dawn came.", "Ask Tom."]


def test_a_late_answer_draws_nothing_under_another_voice_dataset_or_run(page):
    show(page, "voice", "Asha")
    page.wait_for_timeout(1000)
    with pressed_slowly(page, "Preview"):
        show(page, "voice", "Binu")
    expect(page.get_by_role("button", name="Preview")).to_be_enabled()
    page.wait_for_timeout(1000)
    expect(page.locator("#preview a[download]")).not_to_be_attached()

    show(page, "dataset", "docs")
    page.get_by_label("Search").fill("shop opens")
    expect(page.locator("#position")).to_have_text("1 to 1 of 1")
    page.locator("#clip-table th", has_text="Text").last.hover()
    expect(page.locator("#clip-table .cell-menu-button:visible")).to_have_count(0)
    with pressed_slowly(page, "Exclude all matches"):
        show(page, "dataset", "tales")
        expect(page.get_by_label("Search")).to_have_value("")
    expect(page.get_by_text("Clips excluded: 1.")).to_be_visible()
    expect(page.locator("#clip-table")).to_contain_text(EDITED)
    assert [summarise(load_dataset(name)).num_excluded for name in ("docs", "tales")] == [1, 0]

    show(page, "run", "ft1")
    page.locator("#checkpoint-consent input").check()
    page.get_by_placeholder("Name for the voice").fill("")
    page.get_by_role("button", name="Use step 2 as a voice").click()
    expect(page.get_by_text("from ft1 step 2")).to_be_visible()
    assert library.saved_name("ft1 step 2") and not load_run("ft2").checkpoints.readable()[-1].is_pinned


def test_two_quick_keys_are_one_vote(page):
    show(page, "comparison", "First")
    page.get_by_placeholder("Your name").fill("Ravi")
    page.get_by_role("button", name="Start listening").click()
    expect(page.locator("#trial")).to_contain_text("Votes so far: 0.")
    page.evaluate("""async () => {
        for (const key of "ab") {
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
            await new Promise((resolve) => setTimeout(resolve, 400));
        }
    }""")
    expect(page.get_by_text("That vote was not counted")).to_be_visible()
    expect(page.locator("#trial")).to_contain_text("Votes so far: 1.")
    assert [vote["answer"] for vote in votes_of(load_comparison(1), "likeness", "Ravi")] == ["A"]


def test_from_and_to_the_accent_and_a_pronunciation_count_with_no_other_button(page, made, write_wav, hear):
    woman, man = (np.concatenate([decode(row["path"]).samples for row in made(who)]) for who in ("woman", "man"))
    start_s = len(woman) / 24_000 + 10
    page.locator("#clips input[type=file]").set_input_files(write_wav(np.r_[woman, np.zeros(240_000), man[:200_000]]))
    expect(page.locator("#stretch .timeline")).to_contain_text("Someone else")
    page.get_by_label("From", exact=True).fill(str(round(start_s - 1)))
    page.get_by_label("To", exact=True).fill(str(round(start_s + 8)))
    page.locator("#consent input").check()
    page.get_by_placeholder("Name it, to keep it").fill("Him")
    with wait_in_queue("cpu", ignore_progress):
        page.get_by_role("button", name="Save voice").click()
        expect(page.get_by_label("Voice", exact=True)).to_have_value("Him")
        refinements.discard(refinements.refinement_of("Him").key)
    assert library.load_voice("Him").fitted["pitch_hz"] < 160

    page.locator("#accent").get_by_label("Indian").check()
    expect(page.get_by_label("Voice", exact=True)).to_have_value("My new clip")
    page.locator("#clips input[type=file]").first.set_input_files(made("woman")[0]["path"])
    expect(page.locator("#clips")).to_contain_text(made("woman")[0]["path"].stem)
    expect(page.locator("#consent input")).not_to_be_checked()
    expect(page.get_by_label("From", exact=True)).to_have_value(str(round(start_s - 1)))

    choose(page, "Voice", "Binu")
    unfold(page, "Spoken form and pronunciations")
    page.locator("#text textarea").fill("Good Zorvath.")
    page.get_by_label("Pronunciation list").fill("Zorvath = morning")
    page.locator("#speak").click()
    expect(page.locator("#history input")).to_have_value(re.compile("Good Zorvath"))
    assert hear(decode(list_results()[0].audio).samples) == "good morning"
    assert load_pronunciations() == {"Zorvath": "morning"}
