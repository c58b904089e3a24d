"""Works the page's widgets as a person does."""

import re

from playwright.sync_api import expect

# The tab of each kind of thing, and the widget that lists them.
TABS = {
    "voice": ("Voices", "#voice-list"),
    "chapter": ("Books and dubs", "#chapter-choice"),
    "dataset": ("Dataset", "#dataset-choice"),
    "run": ("Train", "#run-list"),
    "comparison": ("Compare", "#comparison-choice"),
}


def choose(page, label, option):
    box = page.get_by_label(label, exact=True)
    box.click()
    page.locator(f"#{box.get_attribute('aria-controls')}").get_by_role("option", name=option).click()


def open_file(page, path):
    """Open a file in the Books and dubs tab."""
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open a text, book").click()
    chooser.value.set_files(path)


def open_tab(page, name):
    """Open one of the six tabs. On a phone, some are behind a menu."""
    expect(page.get_by_role("tab").first).to_be_visible()
    tab = page.get_by_role("tab", name=name, exact=True)
    if tab.is_visible():
        tab.click()
    else:
        page.locator(".overflow-menu > button").first.click()
        page.locator(".overflow-dropdown").first.get_by_text(name).click()


def show(page, kind, name):
    """Open the tab of a kind of thing, and choose one."""
    title, selector = TABS[kind]
    open_tab(page, title)
    chooser = page.locator(selector)
    if selector.endswith("-list"):
        chooser.get_by_text(name).click()
    else:
        expect(chooser.locator("input")).not_to_have_value("")
        chooser.locator("input").click()
        page.get_by_role("option", name=name).click()
    expect(page.locator(f"#delete-{kind}")).to_contain_text(f"“{name}”")
    if kind == "dataset":  # The table may be a moment behind.
        expect(page.locator("#to-train:visible", has_not_text=name)).to_have_count(0)


def unfold(page, title):
    page.get_by_role("button", name=title).click()
    page.wait_for_timeout(300)  # Gradio sets a box's value again some 30 ms after its accordion first opens.


def choose_preset(page, preset):
    """Choose a preset that no goal offers. It leaves All settings open."""
    unfold(page, "All settings")
    page.get_by_label("Offer every preset").check()
    expect(page.get_by_label("Preset", exact=True)).to_be_visible()
    choose(page, "Preset", preset)


def add_clip(page, path):
    """Upload a clip in the Speak tab, wait for it to be the voice, and give consent."""
    page.locator("#clips input[type=file]").first.set_input_files(path)
    expect(page.get_by_label("Voice", exact=True)).to_have_value("My new clip")
    page.locator("#consent input").check()


def speak(page, text):
    """Speak a text, and wait for it to be the newest result."""
    page.locator("#text textarea").fill(text)
    page.locator("#speak").click()
    expect(page.locator("#history input")).to_have_value(re.compile(re.escape(text[:40])))


def hear_a_side(page):
    """Play side A of a blind trial, so that a vote counts however soon it follows the last."""
    page.keyboard.press("1")
    page.wait_for_function("document.querySelector('#trial audio[aria-label=A]').currentTime > 0")


def reload(page):
    """Reload as soon as a person could. Gradio takes several turns of the page's event loop to report typing."""
    page.evaluate("async () => { for (let i = 0; i < 20; i++) await new Promise((go) => setTimeout(go)); }")
    page.reload()
