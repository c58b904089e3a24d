"""Typed work survives."""

import re

from playwright.sync_api import expect

from engine.corpus.dataset import load_dataset
from engine.corpus.queries import read_clip
from engine.text.pronunciations import load_pronunciations
from tests.full_workspace import EDITED
from tests.studio.widgets import choose, choose_preset, open_tab, show, unfold


def test_an_older_browser_tab_keeps_the_pronunciations_that_another_has_saved(open_page):
    pages = [open_page(), open_page()]
    for page in pages:
        page.bring_to_front()
        unfold(page, "Spoken form and pronunciations")
        expect(page.get_by_label("Pronunciation list")).to_have_value(re.compile("Siobhan"))
    typed = ["Siobhan = shivawn\nSQL = sequel\nNiamh = neev", "Siobhan = shivawn\nAoife = eefa"]
    for page, entries in zip(pages, typed, strict=True):
        page.bring_to_front()
        page.get_by_label("Pronunciation list").fill(entries)
        page.locator("#text textarea").click()
        expect(page.get_by_text("The pronunciation list is saved")).to_be_visible()
    assert load_pronunciations() == {"Siobhan": "shivawn", "Niamh": "neev", "Aoife": "eefa"}


def test_a_typo_in_a_script_or_a_renamed_voice_recasts_nobody(page):
    script = "Tom: Are you ready?\n[pause 2]\nAnn: Yes."
    text = page.locator("#chapter-text textarea")
    open_tab(page, "Books and dubs")
    page.locator("#kind").get_by_label("Script").check()
    text.fill(script)
    choose(page, "Voice of Tom", "Binu")
    choose(page, "Voice of Ann", "british-female")
    text.fill(script.replace("2]", "2 min]"))
    expect(page.locator("#source-notes")).to_contain_text("pause")
    text.fill("Ann: Yes.")
    expect(page.get_by_label("Voice of Tom")).to_be_hidden()
    text.fill(script)
    expect(page.get_by_label("Voice of Tom")).to_have_value("Binu")

    show(page, "voice", "Binu")
    page.get_by_placeholder("New name").fill("Zed")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("#voice-about")).to_contain_text("Zed")
    open_tab(page, "Books and dubs")
    expect(page.get_by_label("Voice of Tom")).to_have_value("Zed")
    expect(page.get_by_label("Voice of Ann")).to_have_value(re.compile("british-female"))


def test_a_typed_transcript_and_a_good_clip_outlive_a_second_clip_and_a_refused_one(page, clip, made, tmp_path):
    transcript = page.get_by_label("What the clip says")
    typed = clip["text"].replace(" ", "  ", 1).upper()
    page.locator("#clips input[type=file]").set_input_files(clip["path"])
    expect(transcript).to_have_value(re.compile("books", re.IGNORECASE))
    transcript.fill(typed)

    (tmp_path / "notes.wav").write_text("not a recording")
    page.locator("#clips input[type=file]").first.set_input_files(tmp_path / "notes.wav")
    expect(page.locator("#advice")).to_contain_text("notes.wav is not audio")
    expect(page.locator("#clips")).not_to_contain_text("notes")
    expect(page.locator("#clips")).to_contain_text(clip["path"].stem)
    expect(transcript).to_have_value(typed)

    page.locator("#clips input[type=file]").first.set_input_files(made("woman")[0]["path"])
    expect(transcript).to_have_value(re.compile(r"\s+".join(map(re.escape, typed.split())) + r" \w+"))


def test_a_transcript_that_is_not_saved_yet_outlives_exclude_and_another_clip(page):
    text = page.locator("#clip-text textarea")
    other = read_clip(load_dataset("docs"), 2)["text"]
    show(page, "dataset", "docs")
    page.locator("#clip-table").get_by_text(EDITED).last.click()
    expect(text).to_have_value(EDITED)
    text.fill("Half typed")
    page.get_by_role("button", name="Exclude", exact=True).click()
    expect(page.get_by_role("button", name="Include again")).to_be_visible()
    expect(text).to_have_value("Half typed")
    page.locator("#clip-table").get_by_text(other).last.click()
    expect(text).to_have_value(other)
    page.locator("#clip-table").get_by_text(EDITED).last.click()
    expect(text).to_have_value("Half typed")
    assert read_clip(load_dataset("docs"), 1)["text"] == EDITED


def test_an_edited_sentence_outlives_the_list_and_another_sentence(page):
    wording = page.locator("#wording textarea")
    show(page, "chapter", "Dawn")
    expect(wording).to_have_value("Dawn came.")
    wording.fill("Dorn came.")
    page.locator("#sentence input").click()
    page.keyboard.press("Escape")
    wording.click()
    choose(page, "Sentence", "Zorvath")
    expect(wording).to_have_value("Ask Zorvath.")
    choose(page, "Sentence", "Dawn came")
    expect(wording).to_have_value("Dorn came.")


def test_the_forms_of_train_and_compare_outlive_another_preset_another_tab_and_a_refusal(page):
    open_tab(page, "Train")
    page.get_by_label("Minutes to train").fill("7")
    page.get_by_label("Run name").fill("Mine")
    choose_preset(page, "finetune-debug")
    expect(page.locator("#form-command textarea")).to_have_value(re.compile("finetune-debug.*Mine.*max_minutes 7"))

    open_tab(page, "Compare")
    expect(page.locator("#comparison-choice input")).not_to_have_value("")
    unfold(page, "New comparison")
    page.locator("#own-prompts textarea").fill("My prompt.")
    page.get_by_role("button", name="Build the grid").click()
    expect(page.get_by_text("Choose at least one checkpoint")).to_be_visible()
    open_tab(page, "Train")
    expect(page.get_by_label("Minutes to train")).to_have_value("7")
    open_tab(page, "Compare")
    expect(page.locator("#own-prompts textarea")).to_have_value("My prompt.")
