import pytest
from playwright.sync_api import expect

from engine.audio.io.decode import decode

pytestmark = pytest.mark.slow


def test_a_script_is_read_retaken_and_downloaded(page, tmp_path, hear):
    script = tmp_path / "play.md"
    script.write_text("Asha: Good morning.\n[pause 1]\nRavi: I have 3 cats.", "utf-16")
    page.get_by_role("tab", name="Chapters").click()
    page.get_by_label("Script").check()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open a text or Markdown file").click()
    chooser.value.set_files(script)
    expect(page.get_by_label("Voice of Ravi")).to_be_visible()
    assert page.get_by_label("Voice of Ravi").input_value() != page.get_by_label("Voice of Asha").input_value()
    page.locator("#start-chapter").click()
    expect(page.locator("#chapter-job")).to_contain_text("All 2 sentences are spoken")

    wording = page.locator("#wording textarea")
    expect(wording).to_have_value("Good morning.")
    wording.fill("Good evening, 2 friends.")
    page.get_by_role("button", name="Retake this sentence").click()
    expect(wording).to_have_value("Good evening, two friends.")
    page.get_by_role("button", name="Make the audio and subtitles").click()
    links = page.locator("#chapter-files a[download]")
    expect(links).to_have_count(2)
    audio, subtitles = (page.request.get(link.get_attribute("href")).body() for link in links.all())
    (tmp_path / "a.mp3").write_bytes(audio)
    heard = hear(decode(tmp_path / "a.mp3").samples)
    assert "good evening" in heard and "3 cats" in heard
    assert b"Good morning.\n\n2\n" in subtitles and b"I have 3 cats." in subtitles
