"""A confirmation belongs to one named thing."""

import dataclasses

from playwright.sync_api import expect

from engine.jobs import refinements
from engine.models.voice import fingerprint
from engine.storage.bin import list_bin
from engine.training.runs.folder import load_run
from engine.voices import library
from tests.full_workspace import NAMES, stored_names
from tests.studio.widgets import add_clip, show, unfold


def test_a_tick_deletes_only_what_it_names_and_the_bin_gives_that_back(page):
    for kind, (first, second) in NAMES.items():
        panel = page.locator(f"#delete-{kind}")
        noun = kind.replace("chapter", "reading")
        show(page, kind, first)
        panel.get_by_role("checkbox").check()
        show(page, kind, second)
        expect(panel.get_by_role("checkbox")).not_to_be_checked()
        panel.get_by_role("button").click()
        expect(page.get_by_text(f"confirm that you want to delete this {noun}")).to_be_visible()
        assert stored_names(kind) == {first, second}

        panel.get_by_role("checkbox").check()
        panel.get_by_role("button").click()
        expect(panel).to_contain_text(f"“{first}”")
        expect(panel.get_by_role("checkbox")).not_to_be_checked()
        assert stored_names(kind) == {first}
        expect(page.locator(".toast-body.error")).to_have_count(0)

        unfold(page, "Bin (1)")
        page.locator(f"#bin-{kind}").get_by_role("button", name="Restore").click()
        expect(page.locator(f"#bin-{kind}")).to_be_hidden()
        assert stored_names(kind) == {first, second}


def test_a_tick_goes_with_its_thing_without_waiting_for_the_server(page):
    tick = page.locator("#delete-voice").get_by_role("checkbox")
    show(page, "voice", "Asha")
    tick.check()
    page.route("**/queue/join*", lambda _: None)  # No request is answered.
    page.locator("#voice-list").get_by_text("Binu").click()
    expect(tick).not_to_be_checked()


def test_what_depends_on_a_thing_is_said_before_it_is_deleted(page):
    show(page, "dataset", "docs")
    expect(page.locator("#delete-dataset")).to_contain_text("The runs ft1 and ft2 depend on it")
    show(page, "dataset", "tales")
    expect(page.locator("#delete-dataset")).not_to_contain_text("depend")
    show(page, "voice", "Binu")
    expect(page.locator("#delete-voice")).to_contain_text("Speech clients that ask for onyx")

    second = load_run("ft2")
    second.store(dataclasses.replace(second.config(), init_from=str(load_run("ft1").checkpoints.folders()[-1])))
    show(page, "run", "ft1")
    expect(page.locator("#delete-run")).to_contain_text("The run ft2 depends on its checkpoints")


def test_consent_does_not_pass_to_the_next_thing_and_each_winner_has_a_button_that_names_it(page):
    ticks = {
        "voice": page.get_by_label("Include the recording in the export"),
        "run": page.locator("#checkpoint-consent input"),
        "comparison": page.locator("#winner-consent input"),
    }
    for kind, tick in ticks.items():
        show(page, kind, NAMES[kind][0])
        tick.check()
        show(page, kind, NAMES[kind][1])
        expect(tick).not_to_be_checked()

    show(page, "comparison", "First")
    expect(page.get_by_role("button", name="The winner for likeness, “Binu”, is a voice already")).to_be_disabled()
    page.locator("#winner-consent input").check()
    page.get_by_placeholder("Name for the winner").fill("Kept")
    page.get_by_role("button", name="Save the winner for naturalness, “Instant clone”").click()
    expect(page.get_by_text("Instant clone is saved as the voice Kept")).to_be_visible()
    page.get_by_role("button", name="Next: speak as Kept").click()
    expect(page.get_by_label("Voice", exact=True)).to_have_value("Kept")
    expect(page.locator("#speak")).to_be_visible()


def test_a_voice_is_replaced_only_under_a_tick_that_names_it(page, clip):
    add_clip(page, clip["path"])
    replace_binu(page, "Name it, to keep it", "Save voice")
    refinements.discard(refinements.refinement_of("Binu").key)

    show(page, "run", "ft1")
    page.locator("#checkpoint-consent input").check()
    replace_binu(page, "Name for the voice", "as a voice")

    show(page, "comparison", "First")
    page.locator("#winner-consent input").check()
    replace_binu(page, "Name for the winner", "Save the winner for naturalness")
    assert [binned.name for binned in list_bin("voice")] == ["Binu"] * 3
    assert all("as it was until" in binned.describe() for binned in list_bin("voice"))


def replace_binu(page, placeholder, button):
    """Tick the box for Asha, and find that it replaces neither her nor Binu, who needs a tick of his own."""
    before = {voice: fingerprint(library.load_voice(voice)) for voice in NAMES["voice"]}
    name = page.get_by_placeholder(placeholder)
    name.fill("asha")
    page.get_by_role("checkbox", name="Replace the voice “Asha”").check()
    name.fill("Binu")
    tick = page.get_by_role("checkbox", name="Replace the voice “Binu”")
    expect(tick).not_to_be_checked()
    page.get_by_role("button", name=button).click()
    refusal = page.locator(".toast-body", has_text="tick the box under the name")
    refusal.locator(".toast-close").click()
    expect(refusal).to_have_count(0)

    tick.check()
    page.get_by_role("button", name=button).click()
    expect(name).to_have_value("")
    assert fingerprint(library.load_voice("Asha")) == before["Asha"]
    assert fingerprint(library.load_voice("Binu")) != before["Binu"]
