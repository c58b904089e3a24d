import io
import re
import zipfile

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from engine.audio.io.decode import decode
from engine.text.pronunciations import delete_pronunciation
from tests.made_books import TITLE, write_epub
from tests.studio.widgets import choose, open_file, unfold

pytestmark = pytest.mark.slow


@pytest.fixture
def download(page, tmp_path):
    """Returns the finished files, once the page offers so many."""

    def fetch(count):
        links = page.locator("#chapter-files a[download]")
        expect(links).to_have_count(count)
        paths = [tmp_path / link.get_attribute("download") for link in links.all()]
        for path, link in zip(paths, links.all(), strict=True):
            path.write_bytes(page.request.get(link.get_attribute("href")).body())
        return paths

    page.get_by_role("tab", name="Books and dubs").click()
    return fetch


def read_it(page, name):
    page.locator("#start-chapter").click()
    expect(page.locator("#chapter-choice input")).to_have_value(re.compile(rf"{re.escape(name)} \("))
    expect(page.locator("#delete-chapter")).to_contain_text(name)


def test_a_script_is_read_retaken_acted_and_downloaded(page, download, tmp_path, hear, clip):
    script = tmp_path / "play.md"
    script.write_text("Asha: Good morning.\n[pause 1]\nRavi: I have 3 cats.", "utf-16")
    page.get_by_label("Script", exact=True).check()
    open_file(page, script)
    expect(page.get_by_label("Voice of Ravi")).to_be_visible()
    assert page.get_by_label("Voice of Ravi").input_value() != page.get_by_label("Voice of Asha").input_value()
    read_it(page, "play")
    expect(page.locator("#chapter-job")).to_contain_text("All 2 sentences are spoken")
    download(2)

    wording = page.locator("#wording textarea")
    expect(wording).to_have_value("Good morning.")
    wording.fill("Good evening, 2 friends.")
    page.get_by_role("button", name="Retake this sentence").click()
    expect(wording).to_have_value("Good evening, two friends.")
    expect(page.locator("#chapter-files")).to_be_hidden()

    choose(page, "Sentence", "I have 3 cats")
    expect(wording).to_have_value("I have three cats.")
    wording.fill(clip["text"])
    page.get_by_role("button", name="Act this sentence yourself").click()
    page.locator("#retake-performance input[type=file]").set_input_files(clip["path"])
    expect(page.locator("#retake-performance").get_by_label("Play", exact=True)).to_be_visible()
    page.get_by_role("button", name="Retake it as I acted it").click()
    expect(page.get_by_role("button", name="Retake it as I acted it")).to_be_disabled()
    expect(page.get_by_role("button", name="Retake it as I acted it")).to_be_enabled()
    page.get_by_role("button", name="Make the files").click()
    audio, subtitles = download(2)
    samples = decode(audio).samples
    assert hear(samples).startswith("good evening")
    assert "book" in hear(samples[len(samples) // 3 :])  # Whisper may stop at the pause between the speakers.
    assert "Good morning.\n\n2\n" in subtitles.read_text("utf-8")

    page.get_by_role("button", name="Retake it without my performance").click()
    expect(page.get_by_role("button", name="Retake it without my performance")).to_be_hidden()


def test_what_is_typed_right_after_choosing_a_sentence_stays(page, download, tmp_path):
    text = tmp_path / "two.txt"
    text.write_text("Good morning.\n\nGood night.", "utf-8")
    open_file(page, text)
    expect(page.locator("textarea:visible").first).to_have_value("Good morning.\n\nGood night.")
    read_it(page, "two")
    download(2)

    wording = page.locator("#wording textarea")
    for number, sentence in enumerate(["Good night", "Good morning"] * 4):
        before = wording.input_value()
        choose(page, "Sentence", sentence)
        page.wait_for_function("before => document.querySelector('#wording textarea').value != before", arg=before)
        wording.fill(f"Wording {number}")
        page.wait_for_timeout(500)  # For any late answer.
        assert wording.input_value() == f"Wording {number}"


def test_a_book_is_ticked_edited_read_and_corrected(page, download, tmp_path, hear):
    chapters = {"Rain": ["The wind rose."], "Snow": ["It was cold."], "Sun": ["Then Zorvath came."]}
    open_file(page, write_epub(tmp_path / "a.epub", chapters=chapters))
    page.get_by_label("2. Snow").uncheck()
    page.get_by_role("button", name="Read or edit a chapter").click()
    expect(page.locator("#book-text textarea")).to_have_value("Rain\n\nThe wind rose.")
    page.wait_for_timeout(500)  # Gradio sets a box's value again some 30 ms after its accordion first opens.
    page.locator("#book-text textarea").fill("Flood\n\nThe water rose.")
    choose(page, "Chapter to edit", "Sun")
    expect(page.locator("#book-text textarea")).to_have_value("Sun\n\nThen Zorvath came.")
    page.get_by_role("button", name="Names and rare words (1)").click()
    page.get_by_role("button", name="Hear it").click()
    expect(page.locator("#name-player")).to_be_visible()
    read_it(page, TITLE)
    download(1)

    page.get_by_label("Say it as").fill("Thomas")
    page.keyboard.press("Tab")
    page.get_by_role("button", name="Remake the 1 sentence").click()
    expect(page.locator("#chapter-job")).to_contain_text("This run made 1 take")
    delete_pronunciation("Zorvath")
    (book,) = download(1)
    with av.open(book) as container:
        assert [mark["metadata"]["title"] for mark in container.chapters()] == [
            "Flood",
            "Sun",
        ] and container.streams.video
    heard = hear(decode(book).samples)
    assert "water rose" in heard and "thomas came" in heard and "cold" not in heard

    choose(page, "Finished for", "ACX")
    expect(page.get_by_label("Format", exact=True)).to_have_value("MP3, a file a chapter")
    choose(page, "Subtitle file", "SRT")
    page.get_by_role("button", name="Make the files").click()
    expect(page.locator("#chapter-files")).to_contain_text("zip")
    assert zipfile.ZipFile(download(1)[0]).namelist() == ["01 Flood.mp3", "03 Sun.mp3", "01 Flood.srt", "03 Sun.srt"]


def test_what_a_book_leaves_out_is_shown_and_can_be_put_back(page, download, tmp_path, hear):
    (tmp_path / "noted.txt").write_text(
        "The wind rose.\n\n[Footnote: It was Tuesday.]\n\n[Illustration: A <b>boat]", "utf-8"
    )
    page.get_by_label("Book", exact=True).check()
    open_file(page, tmp_path / "noted.txt")
    unfold(page, "Left out: 7 words")
    expect(page.locator("#book-left-out")).to_contain_text("A <b>boat")
    page.locator("#book-left-out").get_by_label("note", exact=True).check()
    expect(page.locator("#source-notes")).to_contain_text("7 words")
    read_it(page, "noted")
    heard = hear(decode(download(1)[0]).samples)
    assert "tuesday" in heard and "boat" not in heard


def test_what_subtitles_leave_out_is_shown_and_can_be_put_back(page, download, tmp_path):
    (tmp_path / "door.srt").write_text("1\n00:00:01,000 --> 00:00:04,000\nMIRA: [door slams] Who is it?", "utf-8")
    open_file(page, tmp_path / "door.srt")
    unfold(page, "What will be said")
    expect(page.locator("#spoken-cues")).to_contain_text("MIRA: Who is it?")
    unfold(page, "Left out: 3 words")
    choose(page, "Put back single pieces", "[door slams]")
    expect(page.locator("#spoken-cues")).to_contain_text("MIRA: door slams, Who is it?")


def test_subtitles_and_a_video_become_a_dubbed_video(page, download, tmp_path, write_media, hear):
    (tmp_path / "film.vtt").write_text("WEBVTT\n\n00:00.500 --> 00:02.000\n<v Asha>Good morning.", "utf-8")
    open_file(page, tmp_path / "film.vtt")
    expect(page.get_by_label("Voice of Asha")).to_be_visible()
    video = write_media(np.zeros(48_000, np.float32), "film.mp4", "mp4", "aac", video=True)
    page.locator("#dub-video input[type=file]").set_input_files(video)
    expect(page.locator("#dub-video a[download]")).to_be_visible()
    read_it(page, "film")
    (dubbed,) = download(1)
    with av.open(dubbed) as container:
        assert container.streams.video[0].frames == 10
    assert hear(decode(dubbed).samples) == "good morning"
    expect(page.locator("#dub-video a[download]")).to_be_hidden()


def test_a_video_is_transcribed_and_dubbed_with_a_translation_that_is_marked_where_it_is_too_long(
    page, download, tmp_path, write_media, made
):
    first, second = made("woman")[:2]
    sound = np.concatenate(
        [decode(first["path"]).samples, np.zeros(24_000, np.float32), decode(second["path"]).samples]
    )
    open_file(page, write_media(sound, "talk.mp4", "mp4", "aac", video=True))
    cues = page.locator("#cues textarea")
    expect(cues).to_have_value(re.compile(r"1\n00:00:00,.*\n2\n00:00:0[2-9]", re.DOTALL))
    page.locator("#dub-video").get_by_label("Clear").click()
    cues.fill("One line only.")
    expect(page.locator("#source-notes")).to_contain_text("Give one line for each cue")
    cues.fill("This line goes on and on, " * 7 + "and on.\nशुभ रात्रि।")
    expect(page.locator("#source-notes")).to_contain_text("takes the times")
    read_it(page, "talk")
    expect(page.locator("#doubts")).to_contain_text(re.compile("Sentence 1, at 0:00.* too long"))
    expect(page.locator("#sentence input")).to_have_value(re.compile(r"1\. \(too long\)"))


def test_a_table_becomes_a_file_a_row_and_its_bad_rows_are_listed(page, download, tmp_path):
    (tmp_path / "menu.csv").write_text(
        "text;voice;file\nWelcome.;;hello.wav\n;;empty\nBye.;british-male;" + "\n;;more" * 30, "utf-8"
    )
    open_file(page, tmp_path / "menu.csv")
    expect(page.locator("#source-notes")).to_contain_text(re.compile("Line 3 will be left out.*Line 34 will"))
    read_it(page, "menu")
    (files,) = download(1)
    assert zipfile.ZipFile(io.BytesIO(files.read_bytes())).namelist() == ["hello.wav", "0003.mp3"]
    expect(page.locator("#doubts")).to_contain_text(re.compile("Line 3 was left out.*Line 34 was"))


def test_a_recording_is_transcribed_and_said_as_it_was_acted(page, download, clip, made, write_wav, hear):
    open_file(page, write_wav(np.pad(clip["samples"], (24_000, 0)), "my line.wav"))
    expect(page.locator("#acted-words textarea")).not_to_have_value("")
    choose(page, "Voice of the narrator", "american-male")
    read_it(page, "my line")
    audio, _ = download(2)
    assert hear(decode(audio).samples) == hear(clip["samples"])
    assert decode(audio).duration_s == pytest.approx(1 + len(clip["samples"]) / 24_000, abs=0.1)

    page.locator("#acted-words textarea").fill(clip["text"].upper())
    open_file(page, made("woman")[0]["path"])
    expect(page.locator("#acted-words textarea")).not_to_have_value(clip["text"].upper())
