"""With any one file cut or emptied, every tab opens, and the file's own tab names it and shows the rest."""

import random

from playwright.sync_api import expect

from tests.full_workspace import FILES, NAMES, copy_into, damage
from tests.studio.widgets import TABS, open_tab, show

SHOWN = {
    "voice": "#voice-about",
    "chapter": "#wording",
    "dataset": "#overview",
    "run": "#curves",
    "comparison": "#grid",
}


def test_every_tab_opens_names_the_damage_and_shows_the_rest(page, home, full_original):
    chance = random.Random(18)
    for pattern, (kind, words) in FILES.items():
        copy_into(full_original, home)
        how = chance.choice(["cut", "emptied"])
        damage(chance.choice(sorted(home.glob(pattern))), how, chance)
        print(f"{pattern} is {how}")
        for title, _ in TABS.values():
            open_tab(page, title)
        open_tab(page, "Speak")
        if kind == "words":
            expect(page.locator("#text-warnings")).to_contain_text(words)
            continue
        damaged, whole = reversed(NAMES[kind]) if kind == "voice" else NAMES[kind]
        show(page, kind, damaged)
        if words:
            expect(page.locator(f"#damage-{kind}, #doubts").filter(has_text=words, visible=True).first).to_be_visible()
        show(page, kind, whole)
        expect(page.locator(SHOWN[kind])).to_be_visible()
        expect(page.locator(".toast-body.error")).to_have_count(0)
        open_tab(page, "Speak")
