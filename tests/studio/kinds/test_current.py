"""What is shown is what is current."""

from playwright.sync_api import expect

from engine.evaluation.comparison import load_comparison
from engine.evaluation.listening import votes_of
from engine.models.voice import read_voice
from engine.speech.chapters.store import chapter_folder, read_chapter
from engine.text.pronunciations import save_pronunciations
from tests.full_workspace import EDITED
from tests.studio.conftest import WAIT_MS, Studio
from tests.studio.widgets import choose, show


def offered(page, selector):
    """Return the address that an export's link serves."""
    address = page.locator(f"{selector} a[download]").evaluate("link => link.href")
    assert page.request.get(address).ok
    return address


def expect_withdrawn(page, selector, address):
    expect(page.locator(f"{selector} a[download]")).to_be_hidden()
    assert not page.request.get(address).ok


def test_an_export_goes_when_it_is_no_longer_of_what_the_page_shows(page, tmp_path):
    show(page, "voice", "Asha")
    expect(page.locator("#voice-reference time").last).not_to_have_text("0:00")  # Its player moves what is below.
    page.get_by_label("Include the recording in the export").check()
    page.get_by_role("button", name="Export", exact=True).click()
    address = offered(page, "#exported")
    (tmp_path / "voice.safetensors").write_bytes(page.request.get(address).body())
    assert read_voice(tmp_path / "voice.safetensors").reference is not None
    page.get_by_label("Include the recording in the export").uncheck()
    expect_withdrawn(page, "#exported", address)

    show(page, "dataset", "docs")
    page.locator("#clip-table").get_by_text(EDITED).last.click()
    for button, edit in (("Export metadata.csv", "Exclude"), ("Export with audio", "Include again")):
        page.get_by_role("button", name=button).click()
        address = offered(page, "#dataset-export")
        page.get_by_role("button", name=edit, exact=True).click()
        expect_withdrawn(page, "#dataset-export", address)
        expect(page.locator("#overview")).to_contain_text("1 excluded" if edit == "Exclude" else "0 excluded")

    show(page, "comparison", "First")
    page.get_by_role("button", name="Export the votes").click()
    address = offered(page, "#comparison-export")
    show(page, "comparison", "Second")
    expect_withdrawn(page, "#comparison-export", address)


def test_the_reference_follows_the_voice(page):
    choose(page, "Voice", "Asha")
    expect(page.locator("#reference a[download]")).to_be_attached()
    choose(page, "Voice", "Binu")
    expect(page.locator("#reference a[download]")).not_to_be_attached()


def test_a_retake_uses_a_pronunciation_that_was_just_added_and_outdates_the_files(page):
    show(page, "chapter", "Dawn")
    expect(page.locator("#chapter-files")).to_contain_text("Dawn")
    choose(page, "Sentence", "Zorvath")
    expect(page.locator("#wording textarea")).to_have_value("Ask Zorvath.")
    save_pronunciations({"Zorvath": "zore vat"})
    page.get_by_role("button", name="Retake this sentence").click()
    expect(page.locator("#chapter-files")).to_be_hidden()
    assert read_chapter(chapter_folder("Dawn")).take(1)[1].spoken == "Ask zore vat."


def test_a_recording_replaces_the_upload_and_once_cleared_cannot_be_saved(launch, studio, home, clip, write_wav):
    microphone = write_wav(clip["samples"], rate=48_000)
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with launch(*flags, f"--use-file-for-fake-audio-capture={microphone}") as recording:
        page = recording.new_page()
        page.set_default_timeout(WAIT_MS)
        page.goto(studio.url)
        page.locator("#clips input[type=file]").set_input_files(clip["path"])
        expect(page.get_by_role("button", name="Save voice")).to_be_visible()
        page.get_by_role("tab", name="Record").click()
        page.locator("#recording").get_by_role("button", name="Record").click()
        page.wait_for_timeout(5500)
        page.locator("#recording").get_by_role("button", name="Stop").click()
        expect(page.locator("#clips")).not_to_contain_text(clip["path"].stem)
        page.locator("#recording").get_by_label("Clear").click()
        expect(page.get_by_role("button", name="Save voice")).to_be_hidden()
        expect(page.get_by_label("Voice", exact=True)).to_have_value("Asha")


def test_a_log_in_has_a_name_and_an_end_which_a_vote_does_not_pass_over_in_silence(browser, home):
    guarded = Studio(home, "--auth", "me:secret")
    try:
        with browser.new_context(reduced_motion="reduce") as context:
            context.set_default_timeout(WAIT_MS)
            page = context.new_page()
            page.goto(guarded.url)
            expect(page.locator("body")).to_contain_text("Swara")
            log_in(page)
            show(page, "comparison", "First")
            page.get_by_placeholder("Your name").fill("Ravi")
            page.get_by_role("button", name="Start listening").click()
            expect(page.locator("#trial")).to_contain_text("Votes so far: 0.")

            page.request.get(page.get_by_role("link", name="Log out").evaluate("link => link.href"))
            page.locator("#vote-A").click()
            with context.expect_page() as opened:
                page.get_by_role("link", name="Log in again").click()
            log_in(opened.value)
            page.bring_to_front()
            page.keyboard.press("1")
            page.locator("#vote-A").click()
            expect(page.locator("#trial")).to_contain_text("Votes so far: 1.")
            expect(page.locator("#logged-out")).to_be_hidden()
            assert len(votes_of(load_comparison(1), "likeness", "Ravi")) == 1
    finally:
        guarded.stop()


def log_in(page):
    page.get_by_label("username").fill("me")
    page.get_by_label("password").fill("secret")
    page.get_by_role("button", name="Login").click()
    expect(page.locator("#speak")).to_be_visible()
