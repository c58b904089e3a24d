import itertools
import re

import pytest
from playwright.sync_api import expect

from engine.audio.analysis.measures import speech_level_db
from engine.audio.finishing import SPEECH_LEVEL_DB
from engine.audio.io.decode import decode
from engine.jobs.scheduling import wait_in_queue
from engine.models.voice import CONSENT_STATEMENT
from engine.runtime.progress import ignore_progress
from engine.voices.library import load_voice
from studio.server.main import main
from tests.studio.widgets import unfold


def download(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download WAV").click()
    return decode(started.value.path()).samples


def test_upload_clone_speak_download_and_save(page, clip, write_media, hear):
    page.locator("#clips input[type=file]").set_input_files(write_media(clip["samples"], "memo 1.m4a", "ipod", "aac"))
    transcript = page.get_by_label("What the clip says")
    expect(transcript).to_have_value(re.compile("books", re.IGNORECASE))
    unfold(page, "Waveform, spectrogram")
    expect(page.get_by_alt_text("Waveform, mel spectrogram and pitch")).to_be_visible()
    transcript.fill(clip["text"])
    page.locator("#text textarea").fill("The purple elephant is dancing in the kitchen.")

    page.locator("#speak").click()
    expect(page.get_by_text("Cloning needs the speaker's consent")).to_be_visible()
    page.get_by_label(CONSENT_STATEMENT).check()
    page.locator("#speak").click()
    samples = download(page)
    assert hear(samples) == "the purple elephant is dancing in the kitchen"
    assert speech_level_db(samples) == pytest.approx(SPEECH_LEVEL_DB, abs=0.5)

    expect(page.locator("#accent")).to_contain_text("Guessed: ")
    expect(page.locator("#cleaning")).to_be_hidden()
    expect(page.locator("#stretch")).to_be_hidden()

    page.get_by_placeholder("Name it, to keep it").fill("Mom’s voice")
    with wait_in_queue("cpu", ignore_progress):
        page.get_by_role("button", name="Save voice").click()
        expect(page.get_by_label("Voice", exact=True)).to_have_value("Mom’s voice")
        expect(page.locator("#refining")).to_contain_text("Refining Mom’s voice")
        page.get_by_role("button", name="Stop", exact=True).click()
        page.get_by_role("button", name="Discard").click()
        expect(page.locator("#refining")).to_be_hidden()
    voice = load_voice("Mom’s voice")
    assert voice.consent and voice.reference.transcript == clip["text"]


@pytest.mark.slow
def test_a_long_text_plays_at_once_is_cancelled_and_the_page_then_speaks_with_no_upload(page, hear):
    page.locator("#text textarea").fill(" ".join(f"This goes on, {number}." for number in range(950)))
    page.locator("#speak").click()
    expect(page.get_by_text("of 950")).to_be_visible()
    expect(page.get_by_role("button", name="Stop playing")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Nothing was changed")).to_be_visible()
    expect(page.get_by_role("button", name="Stop playing")).to_be_hidden()

    page.locator("#text textarea").fill("Good evening.")
    page.locator("#speak").click()
    assert hear(download(page)) == "good evening"


@pytest.mark.slow
def test_the_parts_that_are_played_are_the_whole_take_in_order(page):
    page.evaluate("""() => {
        window.played = [];
        const start = AudioBufferSourceNode.prototype.start;
        AudioBufferSourceNode.prototype.start = function (when) {
            window.played.push([when, this.buffer.duration]);
            start.call(this, when);
        };
    }""")
    page.locator("#text textarea").fill("Yes. It is late. Go home.")
    page.locator("#speak").click()
    duration_s = len(download(page)) / 24_000
    page.wait_for_function("window.played.length === 3")
    played = page.evaluate("window.played")
    assert sum(length for _, length in played) == pytest.approx(duration_s, abs=0.01)
    assert all(start + length <= after + 1e-6 for (start, length), (after, _) in itertools.pairwise(played))


@pytest.mark.slow
def test_a_bad_file_is_explained_and_markup_stays_text(page):
    upload = {"name": "notes.wav", "mimeType": "audio/wav", "buffer": b"not a recording"}
    page.locator("#clips input[type=file]").set_input_files(upload)
    expect(page.locator("#advice")).to_contain_text("notes.wav is not audio")

    unfold(page, "Spoken form and pronunciations")
    page.get_by_label("Pronunciation list").fill("<b>bold</b>")
    page.locator("#text textarea").click()
    expect(page.get_by_text("Line 1 has no '=': '<b>bold</b>'")).to_be_visible()


@pytest.mark.slow
def test_the_spoken_form_follows_the_text_and_the_pronunciation_list(page):
    unfold(page, "Spoken form and pronunciations")
    page.locator("#text textarea").fill("Siobhan has 2 cats 你好")
    expect(page.locator("#text-warnings")).to_contain_text("你好")
    page.get_by_label("Pronunciation list").fill("Siobhan = shivawn")
    page.locator("#text textarea").click()
    expect(page.get_by_label("What will be said")).to_have_value("shivawn has two cats")


def test_the_studio_refuses_to_leave_loopback_without_a_password(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["--host", "0.0.0.0"])
    assert "--auth" in capsys.readouterr().err


@pytest.mark.slow
def test_every_tab_is_still_there_after_each_has_been_opened(page):
    names = ["Speak", "Books and dubs", "Voices", "Dataset", "Train", "Compare"]
    tabs = page.get_by_role("tablist").first.get_by_role("tab")
    for name in names:
        tabs.get_by_text(name).click()
        expect(page.get_by_role("tab", name=name, exact=True)).to_have_attribute("aria-selected", "true")
    expect(tabs).to_have_text(names)
