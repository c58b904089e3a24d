"""Every tab can be used on a wide screen and on a phone, by day and by night."""

import re

import pytest
from playwright.sync_api import expect

from tests.full_workspace import NAMES
from tests.studio.conftest import WAIT_MS
from tests.studio.widgets import show, unfold

# The labels of what is typed in or pressed, and is squeezed or lies off the screen.
FIND_MISFITS = """() => [...document.querySelectorAll(
    "input[type=text], input[type=number], textarea, .setting, button.lg, button.md, audio, picture img"
)].filter(element => {
    const box = element.getBoundingClientRect();
    const scrolls = element.closest(".scrolls, table") !== null;
    const least = element.matches(".setting") ? 150 : 50;
    return box.width > 1 && !scrolls && (box.width < least || box.right > innerWidth + 1);
}).map(element => element.ariaLabel || element.innerText || element.outerHTML)"""


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_nothing_is_squeezed_cut_off_or_white_in_the_dark(browser, studio, home, width, scheme):
    screen = {"viewport": {"width": width, "height": 700}, "color_scheme": scheme, "reduced_motion": "reduce"}
    with browser.new_context(**screen) as context:
        context.set_default_timeout(WAIT_MS)
        page = context.new_page()
        page.goto(studio.url)
        expect(page.locator("#speak")).to_be_visible()
        assert page.evaluate(FIND_MISFITS) == []
        for kind, names in NAMES.items():
            show(page, kind, names[0])
            if kind == "run":
                unfold(page, "All settings")
                curves = page.locator("#curves img")
                assert curves.evaluate("image => image.decode().then(() => image.naturalWidth / image.width)") < 2.5
            assert page.evaluate(FIND_MISFITS) == [], kind
            assert not re.findall(r"(?<![\w.,])1\s+(speakers|clips|rows|votes|sentences)", page.inner_text("body"))
            assert page.evaluate("document.documentElement.scrollWidth") <= width, kind

        page.get_by_placeholder("Your name").fill("Ravi")
        page.get_by_role("button", name="Start listening").click()
        expect(page.locator("#trial audio")).to_have_count(3)
        page.evaluate("scrollTo(0, 0)")
        for widget in (*page.locator("#trial audio").all(), *page.locator("#votes button").all()):
            expect(widget).to_be_in_viewport(ratio=0.99)
        player_scheme = page.locator("#trial audio").first.evaluate("audio => getComputedStyle(audio).colorScheme")
        assert (player_scheme == "dark") == (scheme == "dark")
