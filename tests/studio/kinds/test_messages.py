"""Messages are true, and call things what the page calls them."""

import re

from playwright.sync_api import expect

from engine.evaluation.comparison import list_comparisons, load_comparison
from tests.studio.widgets import show, unfold


def test_train_reads_its_form_as_it_is_shown(page):
    forecast = page.locator("#forecast")
    show(page, "run", "ft1")
    expect(page.locator("#train-dataset input")).to_have_value("docs")
    page.get_by_role("button", name="Check first").click()
    expect(forecast).to_contain_text("too little")

    unfold(page, "All settings")
    page.get_by_label("max_steps").fill("500")
    expect(page.get_by_label("Minutes to train")).to_have_value("0")
    expect(page.locator("#form-command textarea")).to_have_value(re.compile("dataset:docs.*--max_steps 500"))


def test_an_error_names_a_field_by_its_label(page):
    unfold(page, "Speed")
    page.get_by_label("Seed", exact=True).fill("-5")
    page.locator("#speak").click()
    expect(page.get_by_text("“Seed”")).to_be_visible()

    show(page, "run", "ft1")
    page.get_by_label("Minutes to train").fill("-1")
    page.locator("#start-run").click()
    expect(page.locator("#forecast")).to_contain_text("“Minutes to train”")
    expect(page.locator("#forecast")).not_to_contain_text("max_minutes")

    show(page, "comparison", "First")
    unfold(page, "New comparison")
    page.locator("#systems input").click()
    page.get_by_role("option", name="Asha").click()
    for label in ("Held-out prompts", "Seed of every take"):
        page.get_by_label(label).fill("-1")
        page.get_by_role("button", name="Build the grid").click()
        expect(page.get_by_text(f"“{label}”")).to_be_visible()


def test_compare_gives_the_prompts_that_were_asked_for_and_speaks_of_one_listeners_votes(page):
    show(page, "comparison", "First")
    page.get_by_placeholder("Your name").fill("Ravi")
    page.get_by_role("button", name="Start listening").click()
    expect(page.locator("#trial")).to_contain_text("Votes so far: 0.")
    expect(page.locator("#trial")).not_to_contain_text("finish")
    page.get_by_role("button", name="Finish, and see the verdict").click()

    expect(page.locator("#verdict")).to_contain_text("wins")
    unfold(page, "New comparison")
    page.locator("#systems input").click()
    page.get_by_role("option", name="ft1 step").first.click()
    page.get_by_label("Title", exact=True).last.fill("Third")
    page.locator("#own-prompts textarea").fill("Hello.\n?!")
    page.get_by_role("button", name="Build the grid").click()
    expect(page.locator(".toast-body", has_text="?!")).to_be_visible()
    expect(page.locator("#comparison-choice input")).to_have_value(re.compile("Third"))
    assert len(load_comparison(dict(list_comparisons())["Third"]).lines) == 1 + 5
