import dataclasses
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import swara
from engine.corpus.takes import check_take, keep_take, list_takes, takes_dataset, usable_s
from engine.jobs import refinements
from engine.jobs.scheduling import in_foreground
from engine.jobs.voice_jobs import MIN_TAKES_S
from engine.jobs.worker import work_here
from engine.runtime.progress import ignore_progress
from engine.text.prompts import choose_prompts
from engine.voices import library
from tests.studio.conftest import WAIT_MS
from tests.studio.widgets import choose

pytestmark = pytest.mark.slow

# Runs before the page's own scripts, so it sees what they ask the browser for.
SPY = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
    const stream = await open(wanted);
    window.microphone = stream.getAudioTracks()[0].getSettings();
    return stream;
};
"""


def test_reading_the_prompts_ends_in_a_closer_voice(launch, other_studio, campplus, write_wav, monkeypatch):
    studio = other_studio(SWARA_SPEAKER_JUDGE=str(campplus))
    monkeypatch.setenv("SWARA_HOME", str(studio.home))
    prompts = choose_prompts("en")

    def say(text):
        samples = swara.speak(text, "british-female").samples
        return write_wav(np.pad(samples, 9600), "microphone.wav", 48_000), len(samples) / 24 + 1300

    def read(recorder, text):
        _, duration_ms = say(text)
        page.locator(recorder).get_by_role("button", name="Record").click()
        expect(page.locator(recorder).get_by_role("button", name="Stop")).to_be_visible()
        page.wait_for_timeout(duration_ms)
        page.locator(recorder).get_by_role("button", name="Stop").click()

    def shares_in(selector):
        return [float(meter.get_attribute("value")) for meter in page.locator(f"{selector} meter").all()]

    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with launch(*flags, f"--use-file-for-fake-audio-capture={say('Hello.')[0]}%noloop") as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 1300})
        page.set_default_timeout(WAIT_MS)
        page.add_init_script(SPY)
        page.goto(studio.url)
        page.get_by_role("tab", name="Record").click()
        opening = page.locator("#passage p").inner_text().partition(" Last week")[0]
        read("#recording", opening)
        expect(page.get_by_label("What the clip says")).to_have_value(opening)
        settings = page.evaluate("window.microphone")
        assert not any(settings[name] for name in ("noiseSuppression", "autoGainControl", "echoCancellation"))
        page.get_by_label("I am the speaker").check()
        page.get_by_placeholder("Name it, to keep it").fill("Asha")
        page.get_by_role("button", name="Save voice").click()
        expect(page.locator("#closeness")).to_contain_text(re.compile(r"Closeness: \d+%.*Refine it", re.S))
        (instant,) = shares_in("#closeness")
        page.locator("#refining").get_by_role("button", name="Stop").click()

        page.get_by_role("button", name="Make it closer").click()
        expect(page.locator("#prompt")).to_contain_text(prompts[0].text)
        expect(page.get_by_role("button", name="Train on these takes")).to_be_disabled()
        read("#take", "This is something else.")
        expect(page.locator("#take-verdict")).to_contain_text("words do not seem")
        assert takes_dataset(library.load_voice("Asha")) is None
        read("#take", prompts[0].text)
        expect(page.locator("#prompt")).to_contain_text(prompts[1].text)
        dataset = takes_dataset(library.load_voice("Asha"))
        (first,) = list_takes(dataset)

        page.reload()
        expect(page.locator("#prompt")).to_contain_text(prompts[1].text)
        page.get_by_role("button", name="Previous").click()
        expect(page.locator("#prompt")).to_contain_text("Kept take")
        read("#take", prompts[0].text)
        expect(page.locator("#prompt")).to_contain_text(prompts[1].text)
        (retake,) = list_takes(dataset)
        assert retake.prompt == first.prompt and not first.path.exists()

        for prompt in prompts[2:]:  # These are not read in real time.
            if usable_s(dataset) < MIN_TAKES_S:
                keep_take(library.load_voice("Asha"), check_take(say(prompt.text)[0], prompt))
        read("#take", prompts[1].text)
        expect(page.locator("#take-verdict")).to_contain_text("That take is kept")
        offer = page.locator("#refining")
        with in_foreground():
            page.get_by_role("button", name="Train on these takes").click()
            expect(offer).to_contain_text("Refining Asha on its takes")
            offer.get_by_role("button", name="Stop").click()
            expect(offer.get_by_role("button", name="Resume")).to_be_visible()
        job = refinements.refinement_of("Asha").job  # Its worker gives way to other tests, so it is done here.
        state = work_here(job, job.stored_state(), ignore_progress, max_steps=15)
        assert state.status == "finished", state.message
        page.reload()
        expect(offer).to_contain_text("Asha is refined")
        expect(offer.locator("audio")).to_have_count(3)
        before, after = shares_in("#refining")
        assert before == instant < after

        offer.get_by_role("button", name="Keep refined").click()
        choose(page, "Voice", "Asha")
        expect(page.locator("#closeness")).to_contain_text("It is fine-tuned")
        assert shares_in("#closeness") == [after]
        expect(page.locator("#closer")).to_contain_text("read so far")


def test_the_page_goes_on_with_no_speaker_model_and_a_namesake_gets_no_takes(page, cloned):
    swara.save_voice(cloned, "Unscored")
    page.reload()
    choose(page, "Voice", "Unscored")
    expect(page.locator("#closeness")).to_contain_text(re.compile("Next step.*cannot be scored", re.S))
    page.get_by_role("button", name="Make it closer").click()
    page.locator("#prompts").get_by_label("हिंदी").check()
    expect(page.locator("#prompt")).to_contain_text(choose_prompts("hi")[0].text)

    recording = dataclasses.replace(cloned.reference, samples=cloned.reference.samples[::-1])
    swara.save_voice(dataclasses.replace(cloned, reference=recording), "Unscored", replace=True)
    page.locator("#prompts").get_by_role("button", name="Next").click()
    expect(page.locator(".toast-body")).to_contain_text("replaced by another voice")
    library.delete_voice("Unscored")
