import numpy as np
import pytest
from playwright.sync_api import expect

from engine.audio.io.decode import decode
from engine.audio.spec import to_samples
from engine.errors import SwaraError
from studio.tabs.speak.repair_panel import parse_time
from studio.widgets.players import format_time
from tests.studio.widgets import unfold


@pytest.mark.parametrize(("time_s", "text"), [(0, "0:00"), (10, "0:10"), (65.5, "1:05.5"), (59.99, "1:00")])
def test_a_time_is_written_as_a_player_does_and_read_back(time_s, text):
    assert format_time(time_s) == text
    assert parse_time(text, "start") == parse_time(str(round(time_s, 1)), "start")


@pytest.mark.parametrize("text", ["", "soon", "-3", "nan", "inf", "1:2:3"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(SwaraError, match="start of the stretch"):
        parse_time(text, "start")


@pytest.mark.slow
def test_cleaning_is_heard_and_turned_off_and_a_stretch_is_picked(page, clip, write_wav):
    speech = clip["samples"]
    noisy = speech + np.random.default_rng(0).normal(0, speech.std() / 4, len(speech))
    page.locator("#clips input[type=file]").set_input_files(write_wav(np.pad(noisy, (to_samples(30), 0))))
    expect(page.locator("#cleaning audio")).to_have_count(2)
    expect(page.locator("#stretch audio")).to_be_visible()

    def noise_in_reference():
        link = page.locator("#reference a[download]")
        with page.expect_download() as started:
            link.click()
        return np.quantile(np.abs(decode(started.value.path()).samples), 0.1)

    cleaned = noise_in_reference()
    unfold(page, "Waveform, spectrogram")
    picture = page.get_by_alt_text("Waveform, mel spectrogram and pitch")
    drawn = picture.get_attribute("src")
    page.get_by_label("Remove noise and music").uncheck()
    expect(picture).not_to_have_attribute("src", drawn)
    assert any(noise_in_reference() > 2 * cleaned for _ in range(5))  # The player may be a moment behind.
    expect(page.locator("#cleaning audio")).to_have_count(2)

    page.get_by_label("From", exact=True).fill("0")
    page.get_by_label("To", exact=True).fill("0:20")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The stretch from 0 to 20 s has only")).to_be_visible()
